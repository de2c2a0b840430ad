//! Compute, graphics and ray-tracing pipelines.

use ash::vk;
use spv_instrument_report::Stage;

use super::device::c_string;
use super::rays::{self, Tables};
use super::vertices::VertexState;
use super::{Resources, Scope};
use crate::error::Result;
use crate::plan::StepPlan;
use crate::scenario::{Action, Launch, Raster, Step, Target};
use crate::stages;

pub(super) struct Pipeline {
    pub handle: vk::Pipeline,
    pub point: vk::PipelineBindPoint,
    /// Empty unless it traces rays.
    pub tables: Tables,
}

/// What a pipeline is made from.
pub(super) struct Recipe<'a> {
    pub resources: &'a Resources<'a>,
    pub step: &'a Step,
    pub planned: &'a StepPlan,
    pub vertices: &'a VertexState,
    pub layout: vk::PipelineLayout,
}

pub(super) type Made = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

impl Recipe<'_> {
    pub fn make(&self, scope: &Scope<'_>) -> Result<Pipeline> {
        let (device, planned) = (scope.device, self.planned);
        let shaders = &planned.shaders;
        let entries: Vec<_> = shaders
            .iter()
            .map(|shader| c_string(&shader.entry))
            .collect();
        let constants: Vec<_> = (shaders.iter())
            .map(|shader| {
                vk::SpecializationInfo::default()
                    .map_entries(&shader.constants.entries)
                    .data(&shader.constants.data)
            })
            .collect();
        let mut stages = Vec::new();
        for ((shader, entry), constants) in shaders.iter().zip(&entries).zip(&constants) {
            // The checker needs the debug info, and does this itself to what it instruments.
            let runs_as_it_is = shader.stored_manifest().is_some() || !shader.is_checked();
            let quirks = device.adapter.target.quirks;
            let rewritten = runs_as_it_is
                .then(|| quirks.bearable(&shader.words))
                .flatten();
            let info = vk::ShaderModuleCreateInfo::default()
                .code(rewritten.as_deref().unwrap_or(&shader.words));
            // SAFETY: drivers trust SPIR-V to be valid, which is why scenarios run in a process of their own.
            let module = unsafe {
                scope.own(
                    device.create_shader_module(&info, None)?,
                    ash::Device::destroy_shader_module,
                )
            };
            device.name(module, &shader.name)?;
            if let Some((checking, manifest)) =
                device.checking.as_ref().zip(shader.stored_manifest())
            {
                checking.checker.adopt(module, manifest);
            }
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stages::names(shader.stage).flag);
            stages.push(
                stage
                    .module(module)
                    .name(entry)
                    .specialization_info(constants),
            );
        }
        let (point, made) = match (&self.step.raster, &self.step.action) {
            (Some(raster), _) => (
                vk::PipelineBindPoint::GRAPHICS,
                self.graphics(raster, &stages),
            ),
            (_, Action::Launch(Launch::Rays, _)) => (
                vk::PipelineBindPoint::RAY_TRACING_KHR,
                rays::pipeline(device, planned, &stages, self.layout),
            ),
            _ => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stages[0])
                    .layout(self.layout);
                // SAFETY: the layout was made from this shader's interface.
                (vk::PipelineBindPoint::COMPUTE, unsafe {
                    device.create_compute_pipelines(Default::default(), &[info], None)
                })
            }
        };
        // SAFETY: the pipeline was just made.
        let handle = unsafe {
            scope.own(
                made.map_err(|(_, error)| error)?[0],
                ash::Device::destroy_pipeline,
            )
        };
        device.name(handle, &planned.name)?;
        let traces = point == vk::PipelineBindPoint::RAY_TRACING_KHR;
        let tables = if traces {
            rays::tables(scope, handle, planned)?
        } else {
            Tables::default()
        };
        Ok(Pipeline {
            handle,
            point,
            tables,
        })
    }

    fn graphics(&self, raster: &Raster, stages: &[vk::PipelineShaderStageCreateInfo<'_>]) -> Made {
        let format = |target: Target| self.resources.images[target.range.image.0].spec.texel.vk();
        let formats: Vec<_> = raster
            .colors
            .iter()
            .map(|color| format(color.target))
            .collect();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(
                raster
                    .depth
                    .map(|depth| format(depth.target))
                    .unwrap_or_default(),
            );
        if raster.stencil.is_some() {
            rendering.stencil_attachment_format = rendering.depth_attachment_format;
        }
        let [width, height] = raster.size;
        let viewports = [raster.viewport.unwrap_or(
            vk::Viewport::default()
                .width(width as f32)
                .height(height as f32)
                .max_depth(1.0),
        )];
        let mut scissors = [raster
            .scissor
            .unwrap_or(vk::Extent2D { width, height }.into())];
        // Nothing may be drawn outside the render area.
        let vk::Rect2D { offset, extent } = &mut scissors[0];
        extent.width = extent.width.min(width.saturating_sub(offset.x as u32));
        extent.height = extent.height.min(height.saturating_sub(offset.y as u32));
        let [front, back] = raster.stencil.unwrap_or_default();
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .cull_mode(raster.cull)
            .front_face(raster.front_face)
            .line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(raster.samples));
        let depth = raster.depth.map_or_else(Default::default, |depth| {
            vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(true)
                .depth_write_enable(depth.write)
                .depth_compare_op(depth.compare)
                .stencil_test_enable(raster.stencil.is_some())
                .front(front)
                .back(back)
        });
        let blends: Vec<_> = raster.colors.iter().map(|color| color.blend).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .layout(self.layout)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .push_next(&mut rendering);

        let input = self.vertices;
        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
            .vertex_binding_divisors(&input.divisors);
        let mut vertex = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&input.bindings)
            .vertex_attribute_descriptions(&input.attributes);
        if !input.divisors.is_empty() {
            vertex = vertex.push_next(&mut divisors);
        }
        let (assembly, tessellation);
        if let Action::Draw(draw) = &self.step.action {
            assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(self.planned.topology(draw))
                .primitive_restart_enable(draw.primitive_restart);
            tessellation = vk::PipelineTessellationStateCreateInfo::default()
                .patch_control_points(draw.patch_points);
            info = info
                .vertex_input_state(&vertex)
                .input_assembly_state(&assembly);
            if self.planned.has(Stage::TessellationControl) {
                info = info.tessellation_state(&tessellation);
            }
        }
        // SAFETY: the plan checked this state against the shaders and the device.
        unsafe {
            self.resources
                .device
                .create_graphics_pipelines(Default::default(), &[info], None)
        }
    }
}
