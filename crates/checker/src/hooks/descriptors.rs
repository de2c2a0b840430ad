//! The commands that bind descriptors. Each invalidates all state of the other [`Mode`].

use std::{ffi::c_void, ptr};

use ash::vk::{self, CommandBuffer, PipelineBindPoint, PipelineLayout};

use crate::{
    command_buffers::with_recorder,
    ffi::{array, newer},
    state::{Mode, Point, updates},
};

hooks! {
    Descriptors, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdBindResourceHeapEXT" =>
    fn bind_resource_heap(commands: CommandBuffer, info: *const newer::BindHeapInfo) {
        forward();
        recorder.bind_heap(false, (&*info).into());
    }

    c"vkCmdBindSamplerHeapEXT" =>
    fn bind_sampler_heap(commands: CommandBuffer, info: *const newer::BindHeapInfo) {
        forward();
        recorder.bind_heap(true, (&*info).into());
    }

    c"vkCmdBindDescriptorSets" =>
    fn bind_descriptor_sets(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32, count: u32,
        sets: *const vk::DescriptorSet, offset_count: u32, offsets: *const u32,
    ) {
        forward();
        recorder.bind_sets(Point::of(point), first, array(sets, count), array(offsets, offset_count));
    }

    c"vkCmdBindDescriptorSets2KHR" | c"vkCmdBindDescriptorSets2" =>
    fn bind_descriptor_sets2(commands: CommandBuffer, info: *const vk::BindDescriptorSetsInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::BindDescriptorSetsInfoKHR { p_next, ..info })
        });
        let sets = array(info.p_descriptor_sets, info.descriptor_set_count);
        for point in Point::of_stages(info.stage_flags) {
            recorder.bind_sets(point, info.first_set, sets, array(info.p_dynamic_offsets, info.dynamic_offset_count));
        }
    }

    c"vkCmdPushDescriptorSetKHR" | c"vkCmdPushDescriptorSet" =>
    fn push_descriptor_set(
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, set: u32, count: u32,
        writes: *const vk::WriteDescriptorSet<'_>,
    ) {
        forward();
        let set = recorder.pushed_set(Point::of(point), (layout, ptr::null()), set)?;
        updates::write_all(&device.state.objects, &set, array(writes, count));
    }

    c"vkCmdPushDescriptorSet2KHR" | c"vkCmdPushDescriptorSet2" =>
    fn push_descriptor_set2(commands: CommandBuffer, info: *const vk::PushDescriptorSetInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::PushDescriptorSetInfoKHR { p_next, ..info })
        });
        for point in Point::of_stages(info.stage_flags) {
            let set = recorder.pushed_set(point, (info.layout, info.p_next), info.set)?;
            updates::write_all(&device.state.objects, &set, array(info.p_descriptor_writes, info.descriptor_write_count));
        }
    }

    c"vkCmdPushDescriptorSetWithTemplateKHR" | c"vkCmdPushDescriptorSetWithTemplate" =>
    fn push_with_template(
        commands: CommandBuffer, template: vk::DescriptorUpdateTemplate, layout: PipelineLayout, set: u32,
        data: *const c_void,
    ) {
        forward();
        let template = device.state.layouts.templates.get(template)?;
        let set = recorder.pushed_set(Point::of(template.point), (layout, ptr::null()), set)?;
        template.apply(&device.state.objects, &set, data);
    }

    c"vkCmdPushDescriptorSetWithTemplate2KHR" | c"vkCmdPushDescriptorSetWithTemplate2" =>
    fn push_with_template2(commands: CommandBuffer, info: *const vk::PushDescriptorSetWithTemplateInfoKHR<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::PushDescriptorSetWithTemplateInfoKHR { p_next, ..info })
        });
        let template = device.state.layouts.templates.get(info.descriptor_update_template)?;
        let set = recorder.pushed_set(Point::of(template.point), (info.layout, info.p_next), info.set)?;
        template.apply(&device.state.objects, &set, info.p_data);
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
        commands: CommandBuffer, point: PipelineBindPoint, layout: PipelineLayout, first: u32, count: u32,
        buffers: *const u32, offsets: *const u64,
    ) {
        forward();
        recorder.set_descriptor_buffer_offsets(Point::of(point), first, array(buffers, count), array(offsets, count));
    }

    c"vkCmdSetDescriptorBufferOffsets2EXT" =>
    fn set_descriptor_buffer_offsets2(commands: CommandBuffer, info: *const vk::SetDescriptorBufferOffsetsInfoEXT<'_>) {
        let info = *info;
        device.state.context.with_full_range(info.layout, info.p_next, |p_next| {
            next(commands, &vk::SetDescriptorBufferOffsetsInfoEXT { p_next, ..info })
        });
        let (buffers, offsets) = (array(info.p_buffer_indices, info.set_count), array(info.p_offsets, info.set_count));
        for point in Point::of_stages(info.stage_flags) {
            recorder.set_descriptor_buffer_offsets(point, info.first_set, buffers, offsets);
        }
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
