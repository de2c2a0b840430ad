//! The course of a recording: its start and end, secondaries and labels.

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
        // A primary command buffer's inheritance is ignored, and may dangle.
        let inherited = (recorder.level == vk::CommandBufferLevel::SECONDARY).then(|| (*info).p_inheritance_info.as_ref());
        let inherited = inherited.flatten().map_or(std::ptr::null(), |inherited| inherited.p_next);
        let condition = chain::find::<vk::CommandBufferInheritanceConditionalRenderingInfoEXT<'_>>(inherited);
        recorder.begin((*info).flags, condition.is_some_and(|condition| condition.conditional_rendering_enable != 0));
        if let Some(heaps) = chain::find::<newer::InheritedHeaps>(inherited) {
            recorder.bound.enter(Mode::Heaps);
            for (samplers, heap) in [(false, heaps.resources), (true, heaps.samplers)] {
                heap.as_ref().inspect(|&heap| recorder.bind_heap(samplers, heap.into()));
            }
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
        forward();
        let secondaries = array(secondaries, count).iter();
        recorder.execute(secondaries.filter_map(|&secondary| command_buffers::executable(secondary)));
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
