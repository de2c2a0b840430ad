//! A shader that reads through one set, and the textures to put in it.

use ash::vk::{
    self, CommandBuffer, DescriptorBindingFlags as Flags, DescriptorType as Type,
    PipelineBindPoint, ShaderStageFlags as Stages,
};

use super::{Buffer, Gpu};

/// A kernel that stores an expression of the push constant `i` in word `i` of a buffer. The
/// expression's resources are in set 1.
pub struct Probe {
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub pool: vk::DescriptorPool,
    pub out: Buffer,
    pipeline: vk::Pipeline,
    out_set: vk::DescriptorSet,
}

impl Probe {
    /// Its bindings, each given by number, type and count, are partially bound and can be updated after bind.
    pub unsafe fn new(
        gpu: &Gpu,
        bindings: &[(u32, Type, u32)],
        declarations: &str,
        expression: &str,
    ) -> Self {
        let flags = vec![Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND; bindings.len()];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let bindings = Vec::from_iter(
            bindings
                .iter()
                .map(|&(number, ty, count)| Self::binding(number, ty, count)),
        );
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
        Self::of(
            gpu,
            &info.bindings(&bindings).push_next(&mut flags),
            declarations,
            expression,
        )
    }

    pub fn binding(number: u32, ty: Type, count: u32) -> vk::DescriptorSetLayoutBinding<'static> {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(ty)
            .descriptor_count(count)
            .stage_flags(Stages::COMPUTE)
    }

    pub unsafe fn of(
        gpu: &Gpu,
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
        declarations: &str,
        expression: &str,
    ) -> Self {
        let (out_layout, set_layout) = (
            gpu.set_layout(Default::default(), &[Type::STORAGE_BUFFER]),
            gpu.set_layout_of(info),
        );
        let (layout, out) = (gpu.layout(&[out_layout, set_layout]), gpu.buffer(&[0; 16]));
        let source = format!(
            "#extension GL_EXT_nonuniform_qualifier : require
            layout(push_constant) uniform Push {{ uint i; }};
            layout(binding = 0) buffer Out {{ uint results[]; }};
            {declarations}
            void main() {{ results[i] = {expression}; }}"
        );
        let bindings = std::slice::from_raw_parts(info.p_bindings, info.binding_count as usize);
        let sizes = Vec::from_iter(bindings.iter().map(|binding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type,
            descriptor_count: 64,
        }));
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(4);
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND
            | vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET;
        let info = vk::DescriptorPoolCreateInfo::default()
            .flags(flags)
            .max_sets(4)
            .pool_sizes(&sizes)
            .push_next(&mut inline);
        let pool = gpu.create_descriptor_pool(&info, None).unwrap();
        gpu.defer(move |gpu| gpu.destroy_descriptor_pool(pool, None));
        Self {
            pipeline: gpu.compute(layout, gpu.stage(Stages::COMPUTE, &source)),
            out_set: gpu.set(out_layout, Type::STORAGE_BUFFER, &out.range(64)),
            set_layout,
            layout,
            pool,
            out,
        }
    }

    pub unsafe fn allocate(&self, gpu: &Gpu) -> vk::DescriptorSet {
        let layouts = [self.set_layout];
        gpu.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.pool)
                .set_layouts(&layouts),
        )
        .unwrap()[0]
    }

    pub unsafe fn bind(
        &self,
        gpu: &Gpu,
        commands: CommandBuffer,
        set: vk::DescriptorSet,
        offsets: &[u32],
    ) {
        gpu.cmd_bind_descriptor_sets(
            commands,
            PipelineBindPoint::COMPUTE,
            self.layout,
            1,
            &[set],
            offsets,
        );
    }

    pub unsafe fn dispatch(
        &self,
        gpu: &Gpu,
        commands: CommandBuffer,
        indices: impl IntoIterator<Item = u32>,
    ) {
        gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, self.pipeline);
        gpu.cmd_bind_descriptor_sets(
            commands,
            PipelineBindPoint::COMPUTE,
            self.layout,
            0,
            &[self.out_set],
            &[],
        );
        for i in indices {
            gpu.push(commands, self.layout, i);
            gpu.cmd_dispatch(commands, 1, 1, 1);
            gpu.barrier(commands);
        }
    }

    /// Runs it for each `i` below `count`, and gives the results.
    pub unsafe fn read(&self, gpu: &Gpu, set: vk::DescriptorSet, count: u32) -> Vec<u32> {
        gpu.run(|commands| {
            self.bind(gpu, commands, set, &[]);
            self.dispatch(gpu, commands, 0..count);
        });
        self.out.words()[..count as usize].to_vec()
    }
}

/// One `R32_UINT` texel of 7. The caller destroys each part.
#[derive(Clone, Copy)]
pub struct Texture {
    pub memory: vk::DeviceMemory,
    pub image: vk::Image,
    pub view: vk::ImageView,
    pub sampler: vk::Sampler,
}

impl Texture {
    /// Its image is called `name`.
    pub unsafe fn new(gpu: &Gpu, name: &str) -> Self {
        let (format, extent) = (
            vk::Format::R32_UINT,
            vk::Extent3D {
                width: 1,
                height: 1,
                depth: 1,
            },
        );
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1);
        let image = gpu
            .create_image(
                &info.usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST),
                None,
            )
            .unwrap();
        let needs = gpu.get_image_memory_requirements(image);
        let allocation = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = gpu.allocate_memory(&allocation, None).unwrap();
        gpu.bind_image_memory(image, memory, 0).unwrap();
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(1);
        gpu.run(|commands| {
            let barrier = vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(whole)
                .new_layout(vk::ImageLayout::GENERAL)
                .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            gpu.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]);
            gpu.cmd_clear_color_image(
                commands,
                image,
                vk::ImageLayout::GENERAL,
                &vk::ClearColorValue { uint32: [7; 4] },
                &[whole],
            );
            gpu.barrier(commands);
        });
        let view = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(whole);
        Self {
            memory,
            image: gpu.name(image, name),
            view: gpu.create_image_view(&view, None).unwrap(),
            sampler: gpu.create_sampler(&Default::default(), None).unwrap(),
        }
    }

    pub const fn info(self) -> vk::DescriptorImageInfo {
        vk::DescriptorImageInfo {
            sampler: self.sampler,
            image_view: self.view,
            image_layout: vk::ImageLayout::GENERAL,
        }
    }

    /// Destroys the parts that are not null.
    pub unsafe fn destroy(self, gpu: &Gpu) {
        gpu.destroy_sampler(self.sampler, None);
        gpu.destroy_image_view(self.view, None);
        gpu.destroy_image(self.image, None);
        gpu.free_memory(self.memory, None);
    }
}
