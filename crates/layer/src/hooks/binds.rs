//! The commands that bind shaders, descriptors and vertex buffers.

use std::{ffi::c_void, iter, ptr};

use ash::vk::{self, CommandBuffer, PipelineBindPoint, PipelineLayout};

use crate::{
    commands::{Content, Point, Push, with_recorder},
    ffi::array,
};

fn set_contents(sets: &[vk::DescriptorSet]) -> impl Iterator<Item = Content> {
    let null = vk::DescriptorSet::null();
    sets.iter().map(move |&set| {
        if set == null {
            Content::Nothing
        } else {
            Content::Set(set)
        }
    })
}

fn offset_contents(buffers: &[u32], offsets: &[u64]) -> impl Iterator<Item = Content> {
    iter::zip(buffers, offsets).map(|(&buffer, &offset)| Content::BufferOffset(buffer, offset))
}

hooks! {
    with_recorder(|recorder| recorder.device.next.binds), next, forward;

    c"vkCmdBindPipeline" =>
    fn bind_pipeline(commands: CommandBuffer, point: PipelineBindPoint, pipeline: vk::Pipeline) {
        forward();
        let program = recorder.device.pipelines.get(pipeline);
        recorder.bind_program(Point::of(point)?, vk::ShaderStageFlags::ALL, program);
    }

    c"vkCmdBindPipelineShaderGroupNV" =>
    fn bind_shader_group(
        commands: CommandBuffer, point: PipelineBindPoint, pipeline: vk::Pipeline, group: u32,
    ) {
        forward();
        let program = recorder.device.pipelines.get(pipeline);
        recorder.bind_program(Point::of(point)?, vk::ShaderStageFlags::ALL, program);
    }

    c"vkCmdBindShadersEXT" =>
    fn bind_shaders(
        commands: CommandBuffer, count: u32, stages: *const vk::ShaderStageFlags,
        shaders: *const vk::ShaderEXT,
    ) {
        forward();
        for (index, &stage) in array(stages, count).iter().enumerate() {
            let shader = array(shaders, count).get(index);
            let program = shader.and_then(|&shader| recorder.device.pipelines.shader_objects.get(shader));
            if let Some(point) = Point::of_stages(stage).next() {
                recorder.bind_program(point, stage, program);
            }
        }
    }

    c"vkCmdBindDescriptorSets" =>
    fn bind_descriptor_sets(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32,
        count: u32, sets: *const vk::DescriptorSet, offset_count: u32, offsets: *const u32,
    ) {
        forward();
        let (sets, offsets) = (set_contents(array(sets, count)), array(offsets, offset_count));
        recorder.bind_sets(Point::of(point)?, (layout, ptr::null()), first, sets, offsets);
    }

    c"vkCmdBindDescriptorSets2KHR" | c"vkCmdBindDescriptorSets2" =>
    fn bind_descriptor_sets2(commands: CommandBuffer, info: *const vk::BindDescriptorSetsInfoKHR<'_>) {
        forward();
        let info = &*info;
        let offsets = array(info.p_dynamic_offsets, info.dynamic_offset_count);
        for point in Point::of_stages(info.stage_flags) {
            let sets = set_contents(array(info.p_descriptor_sets, info.descriptor_set_count));
            recorder.bind_sets(point, (info.layout, info.p_next), info.first_set, sets, offsets);
        }
    }

    c"vkCmdPushDescriptorSetKHR" | c"vkCmdPushDescriptorSet" =>
    fn push_descriptor_set(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, set: u32,
        count: u32, writes: *const vk::WriteDescriptorSet<'_>,
    ) {
        forward();
        let push = Push::Writes(array(writes, count));
        recorder.push_set(Point::of(point)?, (layout, ptr::null()), set, push);
    }

    c"vkCmdPushDescriptorSet2KHR" | c"vkCmdPushDescriptorSet2" =>
    fn push_descriptor_set2(commands: CommandBuffer, info: *const vk::PushDescriptorSetInfoKHR<'_>) {
        forward();
        let info = &*info;
        let push = Push::Writes(array(info.p_descriptor_writes, info.descriptor_write_count));
        for point in Point::of_stages(info.stage_flags) {
            recorder.push_set(point, (info.layout, info.p_next), info.set, push);
        }
    }

    c"vkCmdPushDescriptorSetWithTemplateKHR" | c"vkCmdPushDescriptorSetWithTemplate" =>
    fn push_with_template(
        commands: CommandBuffer, template: vk::DescriptorUpdateTemplate, layout: PipelineLayout,
        set: u32, data: *const c_void,
    ) {
        forward();
        let template = recorder.device.layouts.templates.get(template)?;
        let push = Push::Template(&template.entries, data);
        recorder.push_set(Point::of(template.point)?, (layout, ptr::null()), set, push);
    }

    c"vkCmdPushDescriptorSetWithTemplate2KHR" | c"vkCmdPushDescriptorSetWithTemplate2" =>
    fn push_with_template2(
        commands: CommandBuffer, info: *const vk::PushDescriptorSetWithTemplateInfoKHR<'_>,
    ) {
        forward();
        let info = &*info;
        let template = recorder.device.layouts.templates.get(info.descriptor_update_template)?;
        let push = Push::Template(&template.entries, info.p_data);
        recorder.push_set(Point::of(template.point)?, (info.layout, info.p_next), info.set, push);
    }

    c"vkCmdBindDescriptorBuffersEXT" =>
    fn bind_descriptor_buffers(
        commands: CommandBuffer, count: u32, infos: *const vk::DescriptorBufferBindingInfoEXT<'_>,
    ) {
        forward();
        recorder.bind_descriptor_buffers(array(infos, count));
    }

    c"vkCmdSetDescriptorBufferOffsetsEXT" =>
    fn set_descriptor_buffer_offsets(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32,
        count: u32, buffers: *const u32, offsets: *const u64,
    ) {
        recorder.restore_descriptor_buffers();
        forward();
        let contents = offset_contents(array(buffers, count), array(offsets, count));
        recorder.bind_sets(Point::of(point)?, (layout, ptr::null()), first, contents, &[]);
    }

    c"vkCmdSetDescriptorBufferOffsets2EXT" =>
    fn set_descriptor_buffer_offsets2(
        commands: CommandBuffer, info: *const vk::SetDescriptorBufferOffsetsInfoEXT<'_>,
    ) {
        recorder.restore_descriptor_buffers();
        forward();
        let (info, count) = (&*info, (*info).set_count);
        for point in Point::of_stages(info.stage_flags) {
            let contents = offset_contents(array(info.p_buffer_indices, count), array(info.p_offsets, count));
            recorder.bind_sets(point, (info.layout, info.p_next), info.first_set, contents, &[]);
        }
    }

    c"vkCmdBindDescriptorBufferEmbeddedSamplersEXT" =>
    fn bind_embedded_samplers(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, set: u32,
    ) {
        forward();
        let contents = iter::once(Content::EmbeddedSamplers);
        recorder.bind_sets(Point::of(point)?, (layout, ptr::null()), set, contents, &[]);
    }

    c"vkCmdBindDescriptorBufferEmbeddedSamplers2EXT" =>
    fn bind_embedded_samplers2(
        commands: CommandBuffer, info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT<'_>,
    ) {
        forward();
        let info = &*info;
        for point in Point::of_stages(info.stage_flags) {
            let contents = iter::once(Content::EmbeddedSamplers);
            recorder.bind_sets(point, (info.layout, info.p_next), info.set, contents, &[]);
        }
    }

    c"vkCmdBindVertexBuffers" =>
    fn bind_vertex_buffers(
        commands: CommandBuffer, first: u32, count: u32, buffers: *const vk::Buffer,
        offsets: *const u64,
    ) {
        forward();
        recorder.bind_vertex_buffers(first, array(buffers, count), array(offsets, count), &[], &[]);
    }

    c"vkCmdBindVertexBuffers2EXT" | c"vkCmdBindVertexBuffers2" =>
    fn bind_vertex_buffers2(
        commands: CommandBuffer, first: u32, count: u32, buffers: *const vk::Buffer,
        offsets: *const u64, sizes: *const u64, strides: *const u64,
    ) {
        forward();
        let [offsets, sizes, strides] = [offsets, sizes, strides].map(|first| array(first, count));
        recorder.bind_vertex_buffers(first, array(buffers, count), offsets, sizes, strides);
    }

    c"vkCmdSetVertexInputEXT" =>
    fn set_vertex_input(
        commands: CommandBuffer,
        binding_count: u32, bindings: *const vk::VertexInputBindingDescription2EXT<'_>,
        attribute_count: u32, attributes: *const vk::VertexInputAttributeDescription2EXT<'_>,
    ) {
        forward();
        let (bindings, attributes) = (array(bindings, binding_count), array(attributes, attribute_count));
        recorder.vertex_state().set_input(bindings, attributes);
    }
}
