//! The course of a recording: its start and end, secondaries, render passes and labels.

use ash::vk::{self, CommandBuffer};

use crate::{
    commands::{self, with_recorder},
    ffi::{array, text},
};

hooks! {
    with_recorder(|recorder| recorder.device.next.recording), next, forward;

    c"vkBeginCommandBuffer" =>
    fn begin(commands: CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result {
        recorder.begin((*info).flags);
        forward()
    }

    c"vkEndCommandBuffer" =>
    fn end(commands: CommandBuffer) -> vk::Result {
        recorder.end();
        forward()
    }

    c"vkResetCommandBuffer" =>
    fn reset(commands: CommandBuffer, flags: vk::CommandBufferResetFlags) -> vk::Result {
        recorder.reset();
        forward()
    }

    c"vkCmdExecuteCommands" =>
    fn execute_commands(primary: CommandBuffer, count: u32, secondaries: *const CommandBuffer) {
        let secondaries = array(secondaries, count).iter();
        recorder.execute(secondaries.filter_map(|&secondary| commands::executable(secondary)));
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
