//! Submissions, and every call by which the application learns that one is done.

use std::{ffi::c_void, sync::atomic::Ordering::Relaxed};

use ash::vk;

use super::declare::{Allocator, look_up, on_success, with_device};
use crate::{
    checks::shadow::{Shadow, Witness},
    command_buffers,
    commands::epilogues,
    device::Device,
    exit,
    ffi::{array, chain, resolve, text},
    queues::Batch,
    state::{LabelStack, State},
};

/// # Safety
/// The batches are valid, and `forward` submits them to `queue` with a fence.
unsafe fn submit_batches(
    device: &Device,
    queue: vk::Queue,
    batches: impl Iterator<Item = Batch>,
    fence: vk::Fence,
    forward: impl FnOnce(vk::Fence) -> vk::Result,
) -> vk::Result {
    let mut has_checks = false;
    for batch in batches {
        // SAFETY: a valid batch's command buffers are executable.
        let executables = batch
            .commands
            .iter()
            .filter_map(|&handle| unsafe { command_buffers::executable(handle) });
        has_checks |= device
            .queues
            .add_batch(queue, &batch, &Vec::from_iter(executables));
    }
    let is_watched = has_checks && device.state.context.settings.watches;
    let result = device.queues.submit(queue, fence, is_watched, forward);
    if is_watched {
        exit::finish_work_at_exit();
        device.watcher.start(&device.queues);
    }
    result
}

/// What `extend` gives for each batch, or nothing where no batch can need an epilogue.
fn extended<I, T>(state: &State, infos: &[I], extend: impl Fn(&I) -> Vec<T>) -> Vec<Vec<T>> {
    let may_need = state.has_epilogues.load(Relaxed);
    infos.iter().filter(|_| may_need).map(extend).collect()
}

/// A batch's list of command buffers, with the epilogues that must follow some of them.
///
/// # Safety
/// The command buffers are executable.
unsafe fn with_epilogues<T: Copy>(
    state: &State,
    own: &[T],
    handle: impl Fn(&T) -> vk::CommandBuffer,
    wrap: impl Fn(vk::CommandBuffer) -> T,
    can_insert: bool,
) -> Vec<T> {
    // SAFETY: each is executable.
    let executables = own
        .iter()
        .map(|own| unsafe { command_buffers::executable(handle(own)) });
    let (mut added, mut all) = (
        epilogues(&state.context, executables, can_insert)
            .into_iter()
            .peekable(),
        Vec::new(),
    );
    for (index, &own) in own.iter().enumerate() {
        all.push(own);
        all.extend(
            std::iter::from_fn(|| added.next_if(|&(after, _)| after == index))
                .map(|(_, commands)| wrap(commands)),
        );
    }
    all
}

fn acquired(device: &Device, result: vk::Result, image: impl FnOnce() -> Witness) -> vk::Result {
    if let (Some(shadow), vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) =
        (&device.queues.shadow, result)
    {
        shadow.learn(image());
    }
    result
}

hooks! {
    Waits, with_device(|device, state|), report_panic, next, forward, own;

    c"vkQueueSubmit" =>
    fn submit(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo<'_>, fence: vk::Fence,
    ) -> vk::Result {
        let batches = array(infos, count).iter().map(|info| Batch::new(info));
        submit_batches(device, queue, batches, fence, |fence| {
            let extend = |info: &vk::SubmitInfo<'_>| {
                let has_masks = chain::find::<vk::DeviceGroupSubmitInfo<'_>>(info.p_next).is_some();
                with_epilogues(state, array(info.p_command_buffers, info.command_buffer_count), |&own| own, |added| added, !has_masks)
            };
            let lists = extended(state, array(infos, count), extend);
            let edited = Vec::from_iter(array(infos, count).iter().zip(&lists).map(|(&info, list)| info.command_buffers(list)));
            next(queue, count, if edited.is_empty() { infos } else { edited.as_ptr() }, fence)
        })
    }

    c"vkQueueSubmit2KHR" | c"vkQueueSubmit2" =>
    fn submit2(
        queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo2<'static>, fence: vk::Fence,
    ) -> vk::Result {
        let batches = array(infos, count).iter().map(|info| Batch::new2(info));
        submit_batches(device, queue, batches, fence, |fence| {
            let extend = |info: &vk::SubmitInfo2<'static>| {
                let (own, wrap) = (array(info.p_command_buffer_infos, info.command_buffer_info_count), vk::CommandBufferSubmitInfo::default());
                with_epilogues(state, own, |own| own.command_buffer, |added| wrap.command_buffer(added), true)
            };
            let lists = extended(state, array(infos, count), extend);
            let edited = Vec::from_iter(array(infos, count).iter().zip(&lists).map(|(&info, list)| {
                vk::SubmitInfo2 { command_buffer_info_count: list.len() as u32, p_command_buffer_infos: list.as_ptr(), ..info }
            }));
            next(queue, count, if edited.is_empty() { infos } else { edited.as_ptr() }, fence)
        })
    }

    c"vkQueueBindSparse" =>
    fn bind_sparse(
        queue: vk::Queue, count: u32, infos: *const vk::BindSparseInfo<'_>, fence: vk::Fence,
    ) -> vk::Result {
        for info in array(infos, count) {
            let batch = Batch::of_sparse(info);
            device.queues.follow_signals(queue, &batch, &[]);
            device.queues.shadow_batch(queue, &batch, Default::default(), Vec::new());
        }
        device.queues.shadow.iter().for_each(|shadow| shadow.add_witness(Witness::Fence(fence), queue));
        device.queues.observe(forward(), || {})
    }

    c"vkQueuePresentKHR" =>
    fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
        if let Some(shadow) = &device.queues.shadow {
            let (info, count) = (&*info, (*info).swapchain_count);
            device.queues.shadow_batch(queue, &Batch::of_present(info), Default::default(), Vec::new());
            for (&swapchain, &image) in array(info.p_swapchains, count).iter().zip(array(info.p_image_indices, count)) {
                shadow.add_witness(Witness::Image(swapchain, image), queue);
            }
        }
        device.queues.observe(forward(), || {})
    }

    c"vkAcquireNextImageKHR" => fn acquire(handle: vk::Device, swapchain: vk::SwapchainKHR, timeout: u64, semaphore: vk::Semaphore, fence: vk::Fence, image: *mut u32) -> vk::Result {
        acquired(device, forward(), || Witness::Image(swapchain, *image))
    }

    c"vkAcquireNextImage2KHR" => fn acquire2(handle: vk::Device, info: *const vk::AcquireNextImageInfoKHR<'_>, image: *mut u32) -> vk::Result {
        acquired(device, forward(), || Witness::Image((*info).swapchain, *image))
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
        device.queues.observe(forward(), || device.queues.queue_done(queue))
    }

    c"vkDeviceWaitIdle" =>
    fn device_wait_idle(handle: vk::Device) -> vk::Result {
        device.queues.observe(forward(), || device.queues.all_done())
    }

    c"vkWaitForFences" =>
    fn wait_for_fences(
        handle: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64,
    ) -> vk::Result {
        device.queues.observe(forward(), || {
            let mut signalled = array(fences, count).to_vec();
            if all == vk::FALSE && count > 1 {
                signalled.retain(|&fence| state.context.ash.get_fence_status(fence) == Ok(true));
            }
            device.queues.fences_done(&signalled);
        })
    }

    c"vkGetFenceStatus" =>
    fn get_fence_status(handle: vk::Device, fence: vk::Fence) -> vk::Result {
        device.queues.observe(forward(), || device.queues.fences_done(&[fence]))
    }

    // A fence can be reset or destroyed only once its work is done.
    c"vkResetFences" =>
    fn reset_fences(handle: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
        device.queues.fences_done(array(fences, count));
        forward()
    }

    c"vkDestroyFence" =>
    fn destroy_fence(handle: vk::Device, fence: vk::Fence, allocator: Allocator<'_>) {
        device.queues.fences_done(&[fence]);
        forward();
    }

    c"vkCreateSemaphore" =>
    fn create_semaphore(
        handle: vk::Device, info: *const vk::SemaphoreCreateInfo<'_>, allocator: Allocator<'_>,
        created: *mut vk::Semaphore,
    ) -> vk::Result {
        let typed = chain::find::<vk::SemaphoreTypeCreateInfo<'_>>((*info).p_next);
        let exported = chain::find::<vk::ExportSemaphoreCreateInfo<'_>>((*info).p_next);
        on_success(forward(), || {
            device.queues.add_semaphore(*created, &typed.copied().unwrap_or_default());
            if exported.is_some_and(|exported| !exported.handle_types.is_empty()) {
                device.queues.share_semaphore(*created);
            }
        })
    }

    c"vkImportSemaphoreFdKHR" =>
    fn import_semaphore_fd(handle: vk::Device, info: *const vk::ImportSemaphoreFdInfoKHR<'_>) -> vk::Result {
        on_success(forward(), || device.queues.share_semaphore((*info).semaphore))
    }

    c"vkImportSemaphoreWin32HandleKHR" =>
    fn import_semaphore_handle(handle: vk::Device, info: *const vk::ImportSemaphoreWin32HandleInfoKHR<'_>) -> vk::Result {
        on_success(forward(), || device.queues.share_semaphore((*info).semaphore))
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
        let info = &*info;
        let query = |semaphore, reached: &mut u64| {
            let names = [c"vkGetSemaphoreCounterValueKHR", c"vkGetSemaphoreCounterValue"];
            let query: vk::PFN_vkGetSemaphoreCounterValue = resolve(&|name| look_up(device, &[name]), &names)?;
            query(handle, semaphore, reached).result().ok()
        };
        let semaphores = array(info.p_semaphores, info.semaphore_count).iter();
        device.queues.observe(forward(), || {
            for (&semaphore, &value) in semaphores.zip(array(info.p_values, info.semaphore_count)) {
                let mut reached = value;
                let is_sure = !info.flags.contains(vk::SemaphoreWaitFlags::ANY);
                if is_sure || query(semaphore, &mut reached).is_some() {
                    device.queues.semaphore_reached(semaphore, reached);
                }
            }
        })
    }

    c"vkGetSemaphoreCounterValueKHR" | c"vkGetSemaphoreCounterValue" =>
    fn get_semaphore_value(handle: vk::Device, semaphore: vk::Semaphore, value: *mut u64) -> vk::Result {
        let queues = &device.queues;
        queues.observe(forward(), || queues.semaphore_reached(semaphore, *value))
    }

    c"vkSignalSemaphoreKHR" | c"vkSignalSemaphore" =>
    fn signal_semaphore(handle: vk::Device, info: *const vk::SemaphoreSignalInfo<'_>) -> vk::Result {
        device.queues.signal(((*info).semaphore, (*info).value));
        forward()
    }

    // Pending work may no longer wait for the host to set an event, but older programs do that.
    c"vkSetEvent" =>
    fn set_event(handle: vk::Device, event: vk::Event) -> vk::Result {
        device.queues.refresh_all();
        forward()
    }

    c"vkGetEventStatus" =>
    fn get_event_status(handle: vk::Device, event: vk::Event) -> vk::Result {
        let result = forward();
        if result == vk::Result::EVENT_SET {
            device.queues.some_done();
        }
        device.queues.observe(result, || {})
    }

    c"vkGetQueryPoolResults" =>
    fn get_query_results(
        handle: vk::Device, pool: vk::QueryPool, first: u32, count: u32, size: usize,
        data: *mut c_void, stride: u64, flags: vk::QueryResultFlags,
    ) -> vk::Result {
        let waited = flags.contains(vk::QueryResultFlags::WAIT);
        device.queues.observe(forward(), || match waited {
            true => device.queues.some_done(),
            false => device.queues.shadow.iter().for_each(Shadow::learn_everything),
        })
    }
}
