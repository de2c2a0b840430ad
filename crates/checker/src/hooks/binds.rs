//! The commands that bind shaders and vertex buffers, and that push constants.

use std::ffi::c_void;

use ash::vk::{self, CommandBuffer, PipelineBindPoint, ShaderStageFlags as Stages};

use super::unknown::cover_unseen_commands;
use crate::{
    command_buffers::with_recorder,
    commands::Recorder,
    ffi::{array, chain, newer},
    state::{Mode, Point, VertexBuffer},
};

/// Notes a push for the bind points of `stages`, unless it goes to a bank that no address shares.
///
/// # Safety
/// `chain` is valid, and `bytes` points at `size` of them.
#[inline]
unsafe fn note_push(
    recorder: &mut Recorder,
    (mode, stages): (Mode, Stages),
    chain: *const c_void,
    offset: u32,
    (bytes, size): (*const c_void, u32),
) {
    recorder.bound.enter(mode);
    // SAFETY: the chain and the bytes are valid.
    unsafe {
        if chain::find::<newer::PushConstantBank>(chain).is_none_or(|given| given.bank == 0) {
            recorder.bound.constants.push(
                Point::of_stages(stages),
                offset,
                array(bytes.cast(), size),
            );
        }
    }
}

hooks! {
    Binds, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdBindPipeline" =>
    fn bind_pipeline(commands: CommandBuffer, point: PipelineBindPoint, pipeline: vk::Pipeline) {
        forward();
        recorder.bind_shaders(Point::of(point), Stages::ALL, device.state.pipelines.get(pipeline));
        cover_unseen_commands(device, recorder, Point::of(point).stages());
    }

    c"vkCmdBindPipelineShaderGroupNV" =>
    fn bind_shader_group(commands: CommandBuffer, point: PipelineBindPoint, pipeline: vk::Pipeline, group: u32) {
        forward();
        recorder.bind_shaders(Point::of(point), Stages::ALL, device.state.pipelines.get(pipeline));
        cover_unseen_commands(device, recorder, Point::of(point).stages());
    }

    c"vkCmdBindShadersEXT" =>
    fn bind_shaders(commands: CommandBuffer, count: u32, stages: *const Stages, shaders: *const vk::ShaderEXT) {
        forward();
        for (index, &stage) in array(stages, count).iter().enumerate() {
            let shader = array(shaders, count).get(index).and_then(|&shader| device.state.shader_objects.get(shader));
            recorder.bind_shaders(Point::of_stages(stage).next().unwrap_or(Point::Other), stage, shader);
            cover_unseen_commands(device, recorder, stage);
        }
    }

    c"vkCmdPushConstants" =>
    fn push_constants(
        commands: CommandBuffer, layout: vk::PipelineLayout, stages: Stages, offset: u32, size: u32, bytes: *const c_void,
    ) {
        next(commands, layout, device.state.context.push_stages(stages), offset, size, bytes);
        note_push(recorder, (Mode::Sets, stages), std::ptr::null(), offset, (bytes, size));
        cover_unseen_commands(device, recorder, stages);
    }

    c"vkCmdPushConstants2KHR" | c"vkCmdPushConstants2" =>
    fn push_constants2(commands: CommandBuffer, info: *const vk::PushConstantsInfoKHR<'_>) {
        let (info, context) = (*info, &device.state.context);
        let stage_flags = context.push_stages(info.stage_flags);
        context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::PushConstantsInfoKHR { p_next, stage_flags, ..info })
        });
        note_push(recorder, (Mode::Sets, info.stage_flags), info.p_next, info.offset, (info.p_values, info.size));
        cover_unseen_commands(device, recorder, info.stage_flags);
    }

    c"vkCmdPushDataEXT" =>
    fn push_data(commands: CommandBuffer, info: *const newer::PushDataInfo) {
        forward();
        let info = &*info;
        note_push(recorder, (Mode::Heaps, Stages::ALL), info.p_next, info.offset, (info.data, info.size as u32));
        cover_unseen_commands(device, recorder, Stages::ALL);
    }

    c"vkCmdBindVertexBuffers" =>
    fn bind_vertex_buffers(commands: CommandBuffer, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
        forward();
        recorder.bind_vertex_buffers(first, array(buffers, count), array(offsets, count), &[], &[]);
    }

    c"vkCmdBindVertexBuffers2EXT" | c"vkCmdBindVertexBuffers2" =>
    fn bind_vertex_buffers2(
        commands: CommandBuffer, first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64,
        sizes: *const u64, strides: *const u64,
    ) {
        forward();
        let [offsets, sizes, strides] = [offsets, sizes, strides].map(|first| array(first, count));
        recorder.bind_vertex_buffers(first, array(buffers, count), offsets, sizes, strides);
    }

    c"vkCmdBindVertexBuffers3KHR" =>
    fn bind_vertex_buffers3(commands: CommandBuffer, first: u32, count: u32, infos: *const newer::BindVertexBufferInfo) {
        forward();
        for (index, info) in (0..).zip(array(infos, count)) {
            let (size, stride) = ((info.address != 0).then_some(info.size), (info.set_stride != 0).then_some(info.stride));
            recorder.bind_vertex_buffer(first.wrapping_add(index), (VertexBuffer::Address(info.address), 0), size, stride);
        }
    }

    c"vkCmdSetVertexInputEXT" =>
    fn set_vertex_input(
        commands: CommandBuffer, binding_count: u32, bindings: *const vk::VertexInputBindingDescription2EXT<'_>,
        attribute_count: u32, attributes: *const vk::VertexInputAttributeDescription2EXT<'_>,
    ) {
        forward();
        recorder.bound.vertex.set_input(array(bindings, binding_count), array(attributes, attribute_count));
    }
}
