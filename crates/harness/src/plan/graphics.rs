//! Checks a draw against its shaders and the device, and supplies the targets that it leaves out.

use ash::vk::{self, FormatFeatureFlags as Features, PrimitiveTopology as Topology};
use spv_instrument_ir::StageVariable;
use spv_instrument_report::{Format, Stage};

use super::{Planner, Shader, StepPlan};
use crate::error::{Place, Result, Stop, ensure};
use crate::scalar::{Class, class_of};
use crate::scenario::{ColorTarget, Draw, RGBA8, Raster, Step, Target, VertexBuffer, Vertices};

impl Planner<'_> {
    pub(super) fn targets(
        &mut self,
        raster: &mut Raster,
        shaders: &[Shader],
        place: Place,
    ) -> Result<()> {
        let limits = self.adapter.limits;
        let fragment = shaders
            .iter()
            .find(|shader| shader.stage == Stage::Fragment);
        let outputs = fragment.map_or(&[][..], |shader| &shader.interface.outputs);
        let written = outputs
            .iter()
            .map(|output| output.locations.end)
            .max()
            .unwrap_or(0);
        let count = written.max(raster.colors.len() as u32);
        let fits = raster.size[0] <= limits.max_framebuffer_width
            && raster.size[1] <= limits.max_framebuffer_height;
        if !self.adapter.draws || count > limits.max_color_attachments || !fits {
            return Err(Stop::Lacks(format!(
                "draws into {count} colour target(s) of {:?} pixels",
                raster.size
            )));
        }
        for location in raster.colors.len() as u32..written {
            let image = self.objects.add_image(raster.unnamed_image(
                "color",
                default_format(class_at(outputs, location)),
                place,
            )?);
            self.image_usage.push(Default::default());
            let target = Target {
                clear: raster.clear,
                ..Target::whole(image, place, raster.layers)
            };
            raster.colors.push(ColorTarget {
                target,
                blend: raster.blend,
                resolve: None,
            });
        }
        for (location, color) in (0..).zip(&mut raster.colors) {
            let texel = &self.objects[color.target.range.image].texel;
            let Some(class) = class_at(outputs, location) else {
                // What a shader does not write would be undefined.
                color.blend.color_write_mask = Default::default();
                continue;
            };
            ensure!(
                class == texel.class(),
                color.target.place,
                "output {location} of the fragment shader does not suit {}; {} would",
                texel.format,
                default_format(Some(class))
            );
            let blends = self
                .adapter
                .format_properties(texel.vk())
                .optimal_tiling_features
                .contains(Features::COLOR_ATTACHMENT_BLEND);
            if color.blend.blend_enable != vk::FALSE && !blends {
                return Err(Stop::Lacks(format!("blending into {}", texel.format)));
            }
        }
        for target in raster
            .colors
            .iter()
            .flat_map(|color| color.resolve.into_iter().chain([color.target]))
        {
            self.image_usage[target.range.image.0] |= vk::ImageUsageFlags::COLOR_ATTACHMENT;
        }
        if let Some(depth) = raster.depth {
            self.image_usage[depth.target.range.image.0] |=
                vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        }
        self.needs
            .add_if(raster.colors.len() > 1, "independentBlend");
        Ok(())
    }

    pub(super) fn check_draw(
        &mut self,
        step: &Step,
        draw: &Draw,
        planned: &StepPlan,
    ) -> Result<()> {
        let topology = planned.topology(draw);
        let tessellates = planned.has(Stage::TessellationControl);
        ensure!(
            tessellates == (topology == Topology::PATCH_LIST),
            step.place,
            "patch-list is the topology of tessellation, and of nothing else"
        );
        let most = self.adapter.limits.max_tessellation_patch_size;
        if tessellates && draw.patch_points > most && self.adapter.support.has("tessellationShader")
        {
            return Err(Stop::Lacks(format!("patches of more than {most} points")));
        }
        let is_list = [
            Topology::POINT_LIST,
            Topology::LINE_LIST,
            Topology::TRIANGLE_LIST,
            Topology::LINE_LIST_WITH_ADJACENCY,
            Topology::TRIANGLE_LIST_WITH_ADJACENCY,
        ]
        .contains(&topology);
        self.needs.add_if(
            draw.primitive_restart && is_list,
            "primitiveTopologyListRestart",
        );
        self.needs.add_if(
            draw.primitive_restart && tessellates,
            "primitiveTopologyPatchListRestart",
        );
        self.needs.add_if(
            draw.indices.is_some_and(|indices| indices.width == 1),
            "indexTypeUint8",
        );
        if let Vertices::Indirect(indirect) = draw.vertices {
            self.needs
                .add_if(indirect.draw_count > 1, "multiDrawIndirect");
            self.needs
                .add_if(indirect.count_buffer.is_some(), "drawIndirectCount");
        }
        step.vertex_buffers
            .iter()
            .try_for_each(|buffer| self.check_vertex_buffer(buffer, planned))?;
        check_inputs_are_fed(step, planned)
    }

    fn check_vertex_buffer(&mut self, buffer: &VertexBuffer, planned: &StepPlan) -> Result<()> {
        self.needs
            .add_if(buffer.divisor() != 1, "vertexAttributeInstanceRateDivisor");
        self.needs.add_if(
            buffer.divisor() == 0,
            "vertexAttributeInstanceRateZeroDivisor",
        );
        let (limits, binding) = (&self.adapter.limits, buffer.binding);
        if binding.binding >= limits.max_vertex_input_bindings
            || binding.stride > limits.max_vertex_input_binding_stride
        {
            return Err(Stop::Lacks(format!(
                "vertex binding {} with a stride of {}",
                binding.binding, binding.stride
            )));
        }
        for attribute in planned.fetched(buffer) {
            let features = self
                .adapter
                .format_properties(buffer.describe(attribute).format)
                .buffer_features;
            let fits = attribute.offset <= limits.max_vertex_input_attribute_offset
                && attribute.location < limits.max_vertex_input_attributes;
            if !features.contains(Features::VERTEX_BUFFER) || !fits {
                return Err(Stop::Lacks(format!(
                    "{} attributes at location {} and offset {}",
                    attribute.format, attribute.location, attribute.offset
                )));
            }
        }
        Ok(())
    }
}

fn check_inputs_are_fed(step: &Step, planned: &StepPlan) -> Result<()> {
    let attributes = || {
        step.vertex_buffers
            .iter()
            .flat_map(|buffer| &buffer.attributes)
    };
    for input in planned.vertex_inputs() {
        // A 64-bit vector of three or four takes two locations with one attribute.
        let is_wide = input
            .components
            .is_some_and(|(scalar, count)| scalar.width() == 64 && count > 2);
        let mut locations = input.locations.clone().step_by(if is_wide { 2 } else { 1 });
        if let Some(location) =
            locations.find(|&location| attributes().all(|attribute| attribute.location != location))
        {
            let name = input
                .name
                .as_ref()
                .map(|name| format!(" (`{name}`)"))
                .unwrap_or_default();
            return Err(step.place.mistake(format!("the vertex shader reads location {location}{name}, but `vertex_buffers` has no attribute there")));
        }
    }
    Ok(())
}

fn class_at(outputs: &[StageVariable], location: u32) -> Option<Class> {
    let output = outputs
        .iter()
        .find(|output| output.locations.contains(&location))?;
    Some(
        output
            .components
            .map_or(Class::Float, |(scalar, _)| class_of(scalar)),
    )
}

pub(crate) fn default_format(class: Option<Class>) -> Format {
    match class {
        Some(Class::Unsigned) => Format(vk::Format::R32G32B32A32_UINT.as_raw() as u32),
        Some(Class::Signed) => Format(vk::Format::R32G32B32A32_SINT.as_raw() as u32),
        _ => RGBA8,
    }
}
