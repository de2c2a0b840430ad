//! The commands that decide how indirect arguments are judged, and where they can be copied.

use std::ffi::c_void;

use ash::vk::{self, Buffer, CommandBuffer, ConditionalRenderingFlagsEXT as ConditionFlags};

use crate::{
    command_buffers::with_recorder,
    commands::{Recorder, targets_of},
    ffi::newer,
    state::{IndexBuffer, Place},
};

/// # Safety
/// `info` is valid, and its pass is about to begin.
unsafe fn begin_subpasses(recorder: &mut Recorder, info: &vk::RenderPassBeginInfo<'_>) {
    // SAFETY: a valid `info` has so many values, each of four words.
    unsafe {
        let clears = crate::ffi::array(info.p_clear_values.cast(), info.clear_value_count);
        recorder.capture_before_pass(|state| {
            state
                .render_passes
                .get(info.render_pass)?
                .targets(0, clears)
        });
    }
    recorder.begin_subpasses(info.render_pass);
}

hooks! {
    Arguments, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdBindIndexBuffer" => fn bind_index_buffer(commands: CommandBuffer, buffer: Buffer, offset: u64, ty: vk::IndexType) {
        forward();
        recorder.bind_index_buffer(buffer, offset, vk::WHOLE_SIZE, ty);
    }

    c"vkCmdBindIndexBuffer2KHR" | c"vkCmdBindIndexBuffer2"
    => fn bind_index_buffer2(commands: CommandBuffer, buffer: Buffer, offset: u64, size: u64, ty: vk::IndexType) {
        forward();
        recorder.bind_index_buffer(buffer, offset, size, ty);
    }

    c"vkCmdBindIndexBuffer3KHR" => fn bind_index_buffer3(commands: CommandBuffer, info: *const newer::BindIndexBufferInfo) {
        forward();
        let info = *info;
        recorder.bound.indices = IndexBuffer::new(Place::Address(info.address), info.size, info.ty).filter(|_| info.address != 0);
    }

    c"vkCmdBeginConditionalRenderingEXT"
    => fn begin_condition(commands: CommandBuffer, info: *const vk::ConditionalRenderingBeginInfoEXT<'_>) {
        forward();
        let info = *info;
        recorder.set_condition(Some((Place::Buffer(info.buffer, info.offset), info.flags.contains(ConditionFlags::INVERTED))));
    }

    c"vkCmdBeginConditionalRendering2EXT" => fn begin_condition2(commands: CommandBuffer, info: *const newer::ConditionInfo) {
        forward();
        recorder.set_condition(Some((Place::Address((*info).address), (*info).flags.contains(ConditionFlags::INVERTED))));
    }

    c"vkCmdEndConditionalRenderingEXT" => fn end_condition(commands: CommandBuffer) {
        forward();
        recorder.set_condition(None);
    }

    c"vkCmdBeginRenderingKHR" | c"vkCmdBeginRendering" => fn begin_rendering(commands: CommandBuffer, info: *const vk::RenderingInfo<'_>) {
        recorder.capture_before_pass(|state| targets_of(state, &*info));
        recorder.begin_pass((*info).flags);
        forward();
    }

    c"vkCmdBeginRenderPass" => fn begin_pass(commands: CommandBuffer, info: *const vk::RenderPassBeginInfo<'_>, contents: vk::SubpassContents) {
        begin_subpasses(recorder, &*info);
        recorder.begin_pass(vk::RenderingFlags::empty());
        forward();
    }

    c"vkCmdBeginRenderPass2KHR" | c"vkCmdBeginRenderPass2" => fn begin_pass2(commands: CommandBuffer, info: *const vk::RenderPassBeginInfo<'_>, subpass: *const c_void) {
        begin_subpasses(recorder, &*info);
        recorder.begin_pass(vk::RenderingFlags::empty());
        forward();
    }

    c"vkCmdEndRenderingKHR" | c"vkCmdEndRendering" => fn end_rendering(commands: CommandBuffer) {
        forward();
        recorder.end_pass();
    }

    c"vkCmdEndRendering2EXT" | c"vkCmdEndRendering2KHR" => fn end_rendering2(commands: CommandBuffer, info: *const c_void) {
        forward();
        recorder.end_pass();
    }

    c"vkCmdEndRenderPass" => fn end_pass(commands: CommandBuffer) {
        recorder.enter_subpass(|_| vk::SUBPASS_EXTERNAL);
        forward();
        recorder.end_pass();
    }

    c"vkCmdEndRenderPass2KHR" | c"vkCmdEndRenderPass2" => fn end_pass2(commands: CommandBuffer, info: *const c_void) {
        recorder.enter_subpass(|_| vk::SUBPASS_EXTERNAL);
        forward();
        recorder.end_pass();
    }
}
