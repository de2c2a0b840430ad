//! A device with every feature that it offers but robustness, and the pipelines that it makes.

use std::{ffi::CStr, mem::ManuallyDrop};

use anyhow::{Context, Result};
use ash::{ext, khr, vk};

use crate::shaders::{self, Shader};

const EXTENSIONS: [&CStr; 5] = [
    khr::pipeline_executable_properties::NAME,
    khr::cooperative_matrix::NAME,
    khr::shader_non_semantic_info::NAME,
    ext::mesh_shader::NAME,
    ext::shader_object::NAME,
];

pub struct Compiler {
    pub instance: ash::Instance,
    pub device: ash::Device,
}

impl Compiler {
    pub fn open() -> Result<Self> {
        // SAFETY: each call gets live handles and create infos that outlive it, and the loader is
        // never unloaded.
        unsafe {
            let entry = ManuallyDrop::new(ash::Entry::load()?);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical = *instance
                .enumerate_physical_devices()?
                .first()
                .context("no device")?;
            let offered = instance.enumerate_device_extension_properties(physical)?;
            let is_offered = |name: &&CStr| {
                offered
                    .iter()
                    .any(|one| one.extension_name_as_c_str() == Ok(name))
            };
            let names = Vec::from_iter(EXTENSIONS.into_iter().filter(is_offered).map(CStr::as_ptr));

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut statistics =
                vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
            let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
            let mut meshes = vk::PhysicalDeviceMeshShaderFeaturesEXT::default();
            let mut objects = vk::PhysicalDeviceShaderObjectFeaturesEXT::default();
            let mut all = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut v13)
                .push_next(&mut statistics)
                .push_next(&mut matrices)
                .push_next(&mut meshes)
                .push_next(&mut objects);
            instance.get_physical_device_features2(physical, &mut all);
            all.features.robust_buffer_access = vk::FALSE;

            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&names)
                .push_next(&mut all);
            let device = instance.create_device(physical, &info, None)?;
            Ok(Self { instance, device })
        }
    }

    /// A lone graphics stage becomes a shader object, which has no statistics, and gives `None`.
    pub fn compile(&self, shaders: &[Shader], assembly: bool) -> Result<Option<vk::Pipeline>> {
        let mut flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        if assembly {
            flags |= vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        }
        let bytes = shaders
            .iter()
            .map(|shader| shader.interface.push_constant_bytes);
        let pushed = bytes.max().filter(|&bytes| bytes > 0).map(|bytes| {
            vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::ALL)
                .size(bytes.next_multiple_of(4))
        });
        let constants = Vec::from_iter(shaders.iter().map(Shader::specialization));
        // SAFETY: the layout comes from the shaders, and every create info outlives its call.
        unsafe {
            let sets = shaders::sets(shaders).into_iter().map(|bindings| {
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
                self.device.create_descriptor_set_layout(&info, None)
            });
            let sets = sets.collect::<Result<Vec<_>, _>>()?;
            if let [shader] = shaders
                && shader.stage != vk::ShaderStageFlags::COMPUTE
            {
                let info = vk::ShaderCreateInfoEXT::default()
                    .stage(shader.stage)
                    .code_type(vk::ShaderCodeTypeEXT::SPIRV)
                    .code(bytemuck::cast_slice(&shader.words))
                    .name(&shader.name)
                    .set_layouts(&sets)
                    .push_constant_ranges(pushed.as_slice());
                let objects = ext::shader_object::Device::new(&self.instance, &self.device);
                let made = objects
                    .create_shaders(&[info], None)
                    .map_err(|(_, error)| error)?;
                objects.destroy_shader(made[0], None);
                return Ok(None);
            }

            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(pushed.as_slice());
            let layout = self.device.create_pipeline_layout(&info, None)?;
            let stages = shaders.iter().zip(&constants).map(|(shader, constants)| {
                let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
                Ok(vk::PipelineShaderStageCreateInfo::default()
                    .stage(shader.stage)
                    .module(self.device.create_shader_module(&info, None)?)
                    .name(&shader.name)
                    .specialization_info(constants))
            });
            let stages = stages.collect::<Result<Vec<_>>>()?;
            let pipeline = vk::GraphicsPipelineCreateInfo::default()
                .flags(flags)
                .layout(layout);
            let made = match shaders {
                [vertex, fragment] => self.graphics(pipeline.stages(&stages), vertex, fragment),
                _ => {
                    let info = vk::ComputePipelineCreateInfo::default()
                        .flags(flags)
                        .stage(*stages.first().context("no shader")?)
                        .layout(layout);
                    self.device
                        .create_compute_pipelines(Default::default(), &[info], None)
                }
            };
            Ok(Some(made.map_err(|(_, error)| error)?[0]))
        }
    }

    /// # Safety
    /// `info` has the two shaders and their layout.
    unsafe fn graphics(
        &self,
        info: vk::GraphicsPipelineCreateInfo<'_>,
        vertex: &Shader,
        fragment: &Shader,
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let (attributes, formats) = (vertex.attributes(), fragment.attachments());
        let bindings = [vk::VertexInputBindingDescription::default().stride(512)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let written = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let written = vec![written; formats.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&written);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(vk::Format::D32_SFLOAT);
        let info = info
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .push_next(&mut rendering);
        // SAFETY: the state comes from the shaders, and outlives the call.
        unsafe {
            self.device
                .create_graphics_pipelines(Default::default(), &[info], None)
        }
    }
}
