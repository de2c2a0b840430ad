//! Pipelines, which all have one set of three storage buffers and 32 bytes of push constants.

use anyhow::Result;
use ash::vk;

use crate::gpu::{Buffer, Gpu};

pub const TARGET_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;
const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::VERTEX.as_raw()
        | vk::ShaderStageFlags::FRAGMENT.as_raw()
        | vk::ShaderStageFlags::COMPUTE.as_raw(),
);

pub struct Layout<'g> {
    gpu: &'g Gpu,
    set: vk::DescriptorSetLayout,
    pub handle: vk::PipelineLayout,
}

impl<'g> Layout<'g> {
    /// `table` is a second set.
    pub fn new(gpu: &'g Gpu, table: Option<vk::DescriptorSetLayout>) -> Result<Self> {
        let storage = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let bindings = [0, 1, 2].map(|binding| {
            storage
                .binding(binding)
                .descriptor_count(1)
                .stage_flags(STAGES)
        });
        let constants = [vk::PushConstantRange::default()
            .stage_flags(STAGES)
            .size(32)];
        // SAFETY: the create infos outlive the calls.
        unsafe {
            let set = gpu.device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?;
            let sets = Vec::from_iter([set].into_iter().chain(table));
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&constants);
            Ok(Self {
                gpu,
                set,
                handle: gpu.device.create_pipeline_layout(&info, None)?,
            })
        }
    }

    pub fn set(&self, buffers: [Buffer; 3]) -> Result<vk::DescriptorSet> {
        let (device, ty) = (&self.gpu.device, vk::DescriptorType::STORAGE_BUFFER);
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count: 3,
        }];
        let ranges = buffers.map(|buffer| {
            vk::DescriptorBufferInfo::default()
                .buffer(buffer.handle)
                .range(vk::WHOLE_SIZE)
        });
        // SAFETY: the pool has room for the set, whose three bindings are alike.
        unsafe {
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default()
                    .max_sets(1)
                    .pool_sizes(&sizes),
                None,
            )?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(std::slice::from_ref(&self.set));
            let set = device.allocate_descriptor_sets(&info)?[0];
            device.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .descriptor_type(ty)
                    .buffer_info(&ranges)],
                &[],
            );
            Ok(set)
        }
    }

    /// Records up to eight words of push constants.
    pub fn push(&self, commands: vk::CommandBuffer, words: &[u32]) {
        // SAFETY: the command buffer is recording, and the words fit the layout's range.
        unsafe {
            self.gpu.device.cmd_push_constants(
                commands,
                self.handle,
                STAGES,
                0,
                bytemuck::cast_slice(words),
            )
        }
    }

    /// A kernel whose specialization constant 0 is `variant`.
    pub fn compute(&self, shader: &str, variant: u32) -> Result<vk::Pipeline> {
        let entries = [vk::SpecializationMapEntry::default().size(4)];
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::bytes_of(&variant));
        let stage = self
            .stage(shader, vk::ShaderStageFlags::COMPUTE)?
            .specialization_info(&constants);
        let info = [vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(self.handle)];
        // SAFETY: the shaders keep to this layout.
        let made = unsafe {
            self.gpu
                .device
                .create_compute_pipelines(Default::default(), &info, None)
        };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    /// Triangles of 2D positions, added to a square target of `side` pixels.
    pub fn graphics(&self, fragment: &str, side: u32, tests_depth: bool) -> Result<vk::Pipeline> {
        let stages = [
            self.stage("draw.vert", vk::ShaderStageFlags::VERTEX)?,
            self.stage(fragment, vk::ShaderStageFlags::FRAGMENT)?,
        ];
        let bindings = [vk::VertexInputBindingDescription::default().stride(8)];
        let attributes =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32_SFLOAT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports = [vk::Viewport::default()
            .width(side as f32)
            .height(side as f32)
            .max_depth(1.0)];
        let scissors = [vk::Extent2D {
            width: side,
            height: side,
        }
        .into()];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let added = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&added);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(tests_depth)
            .depth_write_enable(tests_depth)
            .depth_compare_op(vk::CompareOp::LESS);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&[TARGET_FORMAT])
            .depth_attachment_format(if tests_depth {
                DEPTH_FORMAT
            } else {
                vk::Format::UNDEFINED
            });
        let info = [vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(self.handle)
            .push_next(&mut rendering)];
        // SAFETY: the shaders keep to this layout, and every state outlives the call.
        let made = unsafe {
            self.gpu
                .device
                .create_graphics_pipelines(Default::default(), &info, None)
        };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    fn stage(
        &self,
        shader: &str,
        stage: vk::ShaderStageFlags,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let words = ash::util::read_spv(&mut std::fs::File::open(
            self.gpu.shaders.join(format!("{shader}.spv")),
        )?)?;
        // SAFETY: glslang compiled the words.
        let module = unsafe {
            self.gpu
                .device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        }?;
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main"))
    }
}
