//! Submissions, and every call by which the application learns that one is done.

use std::ffi::c_void;

use ash::vk;

use super::{Allocator, on_success, with_device};
use crate::{
    commands::LabelStack,
    ffi::{array, chain, text},
    queues::{Batch, refresh_addresses},
};

hooks! {
    with_device(|device| device.next.waits), next, forward;

    c"vkQueueSubmit" =>
    fn submit(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo<'_>, fence: vk::Fence,
    ) -> vk::Result {
        let batches = array(infos, count).iter().map(|info| Batch::new(info));
        device.queues.submit(device, queue, batches, fence, |fence| next(queue, count, infos, fence))
    }

    c"vkQueueSubmit2KHR" | c"vkQueueSubmit2" =>
    fn submit2(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo2<'_>, fence: vk::Fence,
    ) -> vk::Result {
        let batches = array(infos, count).iter().map(|info| Batch::new2(info));
        device.queues.submit(device, queue, batches, fence, |fence| next(queue, count, infos, fence))
    }

    c"vkQueueBindSparse" =>
    fn bind_sparse(
        queue: vk::Queue, count: u32, infos: *const vk::BindSparseInfo<'_>, fence: vk::Fence,
    ) -> vk::Result {
        refresh_addresses(device);
        device.queues.observe(device, forward(), || {})
    }

    c"vkQueuePresentKHR" =>
    fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
        device.queues.observe(device, forward(), || {})
    }

    c"vkQueueBeginDebugUtilsLabelEXT" =>
    fn begin_queue_label(queue: vk::Queue, label: *const vk::DebugUtilsLabelEXT<'_>) {
        device.queues.change_labels(queue, |labels| labels.begin(&text((*label).p_label_name)));
        forward();
    }

    c"vkQueueEndDebugUtilsLabelEXT" =>
    fn end_queue_label(queue: vk::Queue) {
        device.queues.change_labels(queue, LabelStack::end);
        forward();
    }

    c"vkQueueWaitIdle" =>
    fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
        device.queues.observe(device, forward(), || device.queues.queue_done(device, queue))
    }

    c"vkDeviceWaitIdle" =>
    fn device_wait_idle(handle: vk::Device) -> vk::Result {
        device.queues.observe(device, forward(), || device.queues.all_done(device))
    }

    c"vkWaitForFences" =>
    fn wait_for_fences(
        handle: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64,
    ) -> vk::Result {
        device.queues.observe(device, forward(), || {
            let mut signalled = array(fences, count).to_vec();
            if all == vk::FALSE && count > 1 {
                signalled.retain(|&fence| device.ash.get_fence_status(fence) == Ok(true));
            }
            device.queues.fences_done(device, &signalled);
        })
    }

    c"vkGetFenceStatus" =>
    fn get_fence_status(handle: vk::Device, fence: vk::Fence) -> vk::Result {
        device.queues.observe(device, forward(), || device.queues.fences_done(device, &[fence]))
    }

    // A fence can be reset or destroyed only once its work is done.
    c"vkResetFences" =>
    fn reset_fences(handle: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
        device.queues.fences_done(device, array(fences, count));
        forward()
    }

    c"vkDestroyFence" =>
    fn destroy_fence(handle: vk::Device, fence: vk::Fence, allocator: Allocator<'_>) {
        device.queues.fences_done(device, &[fence]);
        forward();
    }

    c"vkCreateSemaphore" =>
    fn create_semaphore(
        handle: vk::Device, info: *const vk::SemaphoreCreateInfo<'_>, allocator: Allocator<'_>,
        created: *mut vk::Semaphore,
    ) -> vk::Result {
        let typed = chain::find::<vk::SemaphoreTypeCreateInfo<'_>>((*info).p_next);
        let ty = typed.map_or(vk::SemaphoreType::BINARY, |typed| typed.semaphore_type);
        on_success(forward(), || device.queues.add_semaphore(*created, ty))
    }

    c"vkDestroySemaphore" =>
    fn destroy_semaphore(handle: vk::Device, semaphore: vk::Semaphore, allocator: Allocator<'_>) {
        device.queues.remove_semaphore(semaphore);
        forward();
    }

    c"vkWaitSemaphoresKHR" | c"vkWaitSemaphores" =>
    fn wait_semaphores(
        handle: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, timeout: u64,
    ) -> vk::Result {
        let (info, query) = (&*info, device.next.waits.get_semaphore_value?);
        let semaphores = array(info.p_semaphores, info.semaphore_count).iter();
        device.queues.observe(device, forward(), || {
            for (&semaphore, &value) in semaphores.zip(array(info.p_values, info.semaphore_count)) {
                let mut reached = value;
                let is_sure = !info.flags.contains(vk::SemaphoreWaitFlags::ANY);
                if is_sure || query(handle, semaphore, &mut reached) == vk::Result::SUCCESS {
                    device.queues.semaphore_reached(device, semaphore, reached);
                }
            }
        })
    }

    c"vkGetSemaphoreCounterValueKHR" | c"vkGetSemaphoreCounterValue" =>
    fn get_semaphore_value(handle: vk::Device, semaphore: vk::Semaphore, value: *mut u64) -> vk::Result {
        let queues = &device.queues;
        queues.observe(device, forward(), || queues.semaphore_reached(device, semaphore, *value))
    }

    c"vkSignalSemaphoreKHR" | c"vkSignalSemaphore" =>
    fn signal_semaphore(handle: vk::Device, info: *const vk::SemaphoreSignalInfo<'_>) -> vk::Result {
        refresh_addresses(device);
        forward()
    }

    c"vkSetEvent" =>
    fn set_event(handle: vk::Device, event: vk::Event) -> vk::Result {
        refresh_addresses(device);
        forward()
    }

    c"vkGetEventStatus" =>
    fn get_event_status(handle: vk::Device, event: vk::Event) -> vk::Result {
        let result = forward();
        if result == vk::Result::EVENT_SET {
            device.queues.some_done(device);
        }
        device.queues.observe(device, result, || {})
    }

    c"vkGetQueryPoolResults" =>
    fn get_query_results(
        handle: vk::Device, pool: vk::QueryPool, first: u32, count: u32, size: usize,
        data: *mut c_void, stride: u64, flags: vk::QueryResultFlags,
    ) -> vk::Result {
        let waited = flags.contains(vk::QueryResultFlags::WAIT);
        device.queues.observe(device, forward(), || if waited { device.queues.some_done(device) })
    }
}
