//! The course of a recording: its start and end, secondaries, render passes and labels.

use ash::vk::{self, CommandBuffer};

use crate::{
    command_buffers::{self, with_recorder},
    ffi::{array, chain, newer, text},
    state::Mode,
};

hooks! {
    Recording, with_recorder(|device, recorder|), report_panic, next, forward, own;

    c"vkBeginCommandBuffer" =>
    fn begin(commands: CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result {
        recorder.reset(|old| device.queues.retire(old));
        recorder.begin((*info).flags);
        if recorder.level == vk::CommandBufferLevel::SECONDARY
            && let Some(inherited) = (*info).p_inheritance_info.as_ref()
            && let Some(heaps) = chain::find::<newer::InheritedHeaps>(inherited.p_next)
        {
            recorder.bound.enter(Mode::Heaps);
            recorder.bound.heap_sizes = [heaps.resources, heaps.samplers].map(|heap| Some(heap.as_ref()?.size));
        }
        forward()
    }

    c"vkEndCommandBuffer" =>
    fn end(commands: CommandBuffer) -> vk::Result {
        let ended = recorder.end();
        forward().result().and(ended).err().unwrap_or(vk::Result::SUCCESS)
    }

    c"vkResetCommandBuffer" =>
    fn reset(commands: CommandBuffer, flags: vk::CommandBufferResetFlags) -> vk::Result {
        recorder.reset(|old| device.queues.retire(old));
        forward()
    }

    c"vkCmdExecuteCommands" =>
    fn execute_commands(primary: CommandBuffer, count: u32, secondaries: *const CommandBuffer) {
        let secondaries = array(secondaries, count).iter();
        recorder.execute(secondaries.filter_map(|&secondary| command_buffers::executable(secondary)));
        forward();
    }

    c"vkCmdBeginRenderingKHR" | c"vkCmdBeginRendering" =>
    fn begin_rendering(commands: CommandBuffer, info: *const vk::RenderingInfo<'_>) {
        recorder.begin_rendering((*info).flags);
        forward();
    }

    c"vkCmdBeginDebugUtilsLabelEXT" =>
    fn begin_label(commands: CommandBuffer, label: *const vk::DebugUtilsLabelEXT<'_>) {
        recorder.begin_label(&text((*label).p_label_name));
        forward();
    }

    c"vkCmdEndDebugUtilsLabelEXT" =>
    fn end_label(commands: CommandBuffer) {
        recorder.end_label();
        forward();
    }
}
