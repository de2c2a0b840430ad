//! Vulkan objects in one line each. They are destroyed with their [`Gpu`].

use ash::vk::{self, BufferUsageFlags as Usage, ShaderStageFlags as Stages};
use spv_instrument_tests::{GLSL_DEBUG_BREAK, Project, Target};

use super::Gpu;

pub type Stage = vk::PipelineShaderStageCreateInfo<'static>;

/// Every layout has one word of push constants.
pub const PUSH_CONSTANTS: [vk::PushConstantRange; 1] = [vk::PushConstantRange {
    stage_flags: Stages::ALL,
    offset: 0,
    size: 4,
}];

/// A mapped buffer of any usage.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    mapped: usize,
    words: usize,
}

impl Buffer {
    pub unsafe fn words<'a>(self) -> &'a mut [u32] {
        std::slice::from_raw_parts_mut(self.mapped as *mut u32, self.words)
    }

    pub fn range(self, bytes: u64) -> [vk::DescriptorBufferInfo; 1] {
        [vk::DescriptorBufferInfo::default()
            .buffer(self.handle)
            .range(bytes)]
    }
}

impl Gpu {
    /// Compiles GLSL that may call `debugBreak()`.
    pub fn compile(&self, stage: Stages, source: &str) -> Vec<u32> {
        let extension = match stage {
            Stages::VERTEX => "vert",
            Stages::FRAGMENT => "frag",
            Stages::MESH_EXT => "mesh",
            Stages::RAYGEN_KHR => "rgen",
            Stages::CALLABLE_KHR => "rcall",
            _ => "comp",
        };
        let project = Project::targeting(Target::ALL[self.config.version.min(2) as usize]);
        let source = format!("#version 460\n{GLSL_DEBUG_BREAK}\n{source}");
        project.glsl(&format!("test.{extension}"), &source).words()
    }

    pub unsafe fn stage(&self, stage: Stages, source: &str) -> Stage {
        self.stage_of(stage, &self.compile(stage, source))
    }

    pub unsafe fn stage_of(&self, stage: Stages, words: &[u32]) -> Stage {
        let module = self
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)
            .unwrap();
        self.defer(move |gpu| gpu.destroy_shader_module(module, None));
        Stage::default().stage(stage).module(module).name(c"main")
    }

    pub unsafe fn buffer(&self, words: &[u32]) -> Buffer {
        let buffer = self.loose_buffer(words, Usage::empty());
        self.defer(move |gpu| gpu.destroy(buffer));
        buffer
    }

    /// A buffer that the caller destroys.
    pub unsafe fn loose_buffer(&self, words: &[u32], more: Usage) -> Buffer {
        let mut usage = more
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_DST
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::INDIRECT_BUFFER;
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut allocation = vk::MemoryAllocateInfo::default();
        if self.config.version >= 3 {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
            allocation = allocation.push_next(&mut flags);
        }
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words) as u64)
            .usage(usage);
        let handle = self.create_buffer(&info, None).unwrap();
        let types = self
            .instance
            .get_physical_device_memory_properties(self.physical)
            .memory_types;
        let needs = self.get_buffer_memory_requirements(handle);
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 != 0
                && types[index as usize]
                    .property_flags
                    .contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        allocation.memory_type_index = (0..32).find(fits).unwrap();
        allocation.allocation_size = needs.size;
        let memory = self.allocate_memory(&allocation, None).unwrap();
        self.bind_buffer_memory(handle, memory, 0).unwrap();
        let mapped = self
            .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
            .unwrap() as usize;
        let buffer = Buffer {
            handle,
            memory,
            mapped,
            words: words.len(),
        };
        buffer.words().copy_from_slice(words);
        buffer
    }

    pub unsafe fn destroy(&self, buffer: Buffer) {
        self.destroy_buffer(buffer.handle, None);
        self.free_memory(buffer.memory, None);
    }

    pub unsafe fn address(&self, buffer: Buffer) -> u64 {
        self.get_buffer_device_address(
            &vk::BufferDeviceAddressInfo::default().buffer(buffer.handle),
        )
    }

    /// A layout with one descriptor of each of `types`.
    pub unsafe fn set_layout(
        &self,
        flags: vk::DescriptorSetLayoutCreateFlags,
        types: &[vk::DescriptorType],
    ) -> vk::DescriptorSetLayout {
        let bindings = (0..).zip(types).map(|(number, &ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(Stages::ALL)
        });
        self.set_layout_of(
            &vk::DescriptorSetLayoutCreateInfo::default()
                .flags(flags)
                .bindings(&Vec::from_iter(bindings)),
        )
    }

    pub unsafe fn set_layout_of(
        &self,
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    ) -> vk::DescriptorSetLayout {
        let layout = self.create_descriptor_set_layout(info, None).unwrap();
        self.defer(move |gpu| gpu.destroy_descriptor_set_layout(layout, None));
        layout
    }

    /// A set whose binding 0 holds `ranges`, and is as long as that if its length is variable.
    pub unsafe fn set(
        &self,
        layout: vk::DescriptorSetLayout,
        ty: vk::DescriptorType,
        ranges: &[vk::DescriptorBufferInfo],
    ) -> vk::DescriptorSet {
        let set = self.empty_set(layout, ty, ranges.len() as u32);
        self.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(ty)
                .buffer_info(ranges)],
            &[],
        );
        set
    }

    /// A set with nothing written, whose binding 0 has `count` descriptors if its length is variable.
    pub unsafe fn empty_set(
        &self,
        layout: vk::DescriptorSetLayout,
        ty: vk::DescriptorType,
        count: u32,
    ) -> vk::DescriptorSet {
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count: 16,
        }];
        let pool = self
            .create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default()
                    .max_sets(1)
                    .pool_sizes(&sizes),
                None,
            )
            .unwrap();
        self.defer(move |gpu| gpu.destroy_descriptor_pool(pool, None));
        let (layouts, counts) = ([layout], [count]);
        let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default()
            .descriptor_counts(&counts);
        let mut info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        if count > 1 {
            info = info.push_next(&mut counts);
        }
        self.allocate_descriptor_sets(&info).unwrap()[0]
    }

    pub unsafe fn layout(&self, sets: &[vk::DescriptorSetLayout]) -> vk::PipelineLayout {
        self.layout_with(Default::default(), sets)
    }

    pub unsafe fn layout_with(
        &self,
        flags: vk::PipelineLayoutCreateFlags,
        sets: &[vk::DescriptorSetLayout],
    ) -> vk::PipelineLayout {
        let info = vk::PipelineLayoutCreateInfo::default()
            .flags(flags)
            .set_layouts(sets)
            .push_constant_ranges(&PUSH_CONSTANTS);
        let layout = self.create_pipeline_layout(&info, None).unwrap();
        self.defer(move |gpu| gpu.destroy_pipeline_layout(layout, None));
        layout
    }

    /// Takes the outcome of a call that makes one pipeline.
    pub unsafe fn own(
        &self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> vk::Pipeline {
        let pipeline = created.unwrap()[0];
        self.defer(move |gpu| gpu.destroy_pipeline(pipeline, None));
        pipeline
    }

    pub unsafe fn compute(
        &self,
        layout: vk::PipelineLayout,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
    ) -> vk::Pipeline {
        self.compute_of(
            vk::ComputePipelineCreateInfo::default()
                .layout(layout)
                .stage(stage),
        )
    }

    pub unsafe fn compute_of(&self, info: vk::ComputePipelineCreateInfo<'_>) -> vk::Pipeline {
        self.own(self.create_compute_pipelines(Default::default(), &[info], None))
    }

    pub unsafe fn fence(&self) -> vk::Fence {
        let fence = self.create_fence(&Default::default(), None).unwrap();
        self.defer(move |gpu| gpu.destroy_fence(fence, None));
        fence
    }

    pub unsafe fn timeline(&self) -> vk::Semaphore {
        let mut ty =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let semaphore = self
            .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut ty), None)
            .unwrap();
        self.defer(move |gpu| gpu.destroy_semaphore(semaphore, None));
        semaphore
    }

    /// A command buffer in a pool of its own.
    pub unsafe fn commands(
        &self,
        level: vk::CommandBufferLevel,
    ) -> (vk::CommandPool, vk::CommandBuffer) {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        let pool = self.create_command_pool(&info, None).unwrap();
        self.defer(move |gpu| gpu.destroy_command_pool(pool, None));
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(level)
            .command_buffer_count(1);
        (pool, self.allocate_command_buffers(&info).unwrap()[0])
    }
}
