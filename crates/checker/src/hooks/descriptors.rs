//! The commands that bind descriptors. Each invalidates all state of the other [`Mode`].

use std::ffi::c_void;

use ash::vk::{self, CommandBuffer, PipelineBindPoint, PipelineLayout};

use crate::{
    command_buffers::with_recorder,
    ffi::{array, newer},
    state::{Mode, Point},
};

hooks! {
    Descriptors, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdBindResourceHeapEXT" =>
    fn bind_resource_heap(commands: CommandBuffer, info: *const newer::BindHeapInfo) {
        forward();
        recorder.bound.enter(Mode::Heaps);
        recorder.bound.heap_sizes[0] = Some((*info).size);
    }

    c"vkCmdBindSamplerHeapEXT" =>
    fn bind_sampler_heap(commands: CommandBuffer, info: *const newer::BindHeapInfo) {
        forward();
        recorder.bound.enter(Mode::Heaps);
        recorder.bound.heap_sizes[1] = Some((*info).size);
    }

    c"vkCmdBindDescriptorSets" =>
    fn bind_descriptor_sets(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32, count: u32,
        sets: *const vk::DescriptorSet, offset_count: u32, offsets: *const u32,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
        recorder.bound.points[Point::of(point) as usize].bind_sets(first, array(sets, count));
    }

    c"vkCmdBindDescriptorSets2KHR" | c"vkCmdBindDescriptorSets2" =>
    fn bind_descriptor_sets2(commands: CommandBuffer, info: *const vk::BindDescriptorSetsInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::BindDescriptorSetsInfoKHR { p_next, ..info })
        });
        recorder.bound.enter(Mode::Sets);
        let sets = array(info.p_descriptor_sets, info.descriptor_set_count);
        for point in Point::of_stages(info.stage_flags) {
            recorder.bound.points[point as usize].bind_sets(info.first_set, sets);
        }
    }

    c"vkCmdPushDescriptorSetKHR" | c"vkCmdPushDescriptorSet" =>
    fn push_descriptor_set(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, set: u32, count: u32,
        writes: *const vk::WriteDescriptorSet<'_>,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdPushDescriptorSet2KHR" | c"vkCmdPushDescriptorSet2" =>
    fn push_descriptor_set2(commands: CommandBuffer, info: *const vk::PushDescriptorSetInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::PushDescriptorSetInfoKHR { p_next, ..info })
        });
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdPushDescriptorSetWithTemplateKHR" | c"vkCmdPushDescriptorSetWithTemplate" =>
    fn push_with_template(
        commands: CommandBuffer, template: vk::DescriptorUpdateTemplate, layout: PipelineLayout, set: u32,
        data: *const c_void,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdPushDescriptorSetWithTemplate2KHR" | c"vkCmdPushDescriptorSetWithTemplate2" =>
    fn push_with_template2(commands: CommandBuffer, info: *const vk::PushDescriptorSetWithTemplateInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::PushDescriptorSetWithTemplateInfoKHR { p_next, ..info })
        });
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdBindDescriptorBuffersEXT" =>
    fn bind_descriptor_buffers(
        commands: CommandBuffer, count: u32, infos: *const vk::DescriptorBufferBindingInfoEXT<'_>,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdSetDescriptorBufferOffsetsEXT" =>
    fn set_descriptor_buffer_offsets(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32, count: u32,
        buffers: *const u32, offsets: *const u64,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdSetDescriptorBufferOffsets2EXT" =>
    fn set_descriptor_buffer_offsets2(commands: CommandBuffer, info: *const vk::SetDescriptorBufferOffsetsInfoEXT<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::SetDescriptorBufferOffsetsInfoEXT { p_next, ..info })
        });
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdBindDescriptorBufferEmbeddedSamplersEXT" =>
    fn bind_embedded_samplers(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, set: u32,
    ) {
        forward();
        recorder.bound.enter(Mode::Sets);
    }

    c"vkCmdBindDescriptorBufferEmbeddedSamplers2EXT" =>
    fn bind_embedded_samplers2(commands: CommandBuffer, info: *const vk::BindDescriptorBufferEmbeddedSamplersInfoEXT<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::BindDescriptorBufferEmbeddedSamplersInfoEXT { p_next, ..info })
        });
        recorder.bound.enter(Mode::Sets);
    }
}
