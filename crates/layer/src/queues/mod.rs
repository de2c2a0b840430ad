//! Reads results where the application learns that work is done. The layer never waits in the
//! application's calls, which would deadlock work that is submitted before what it waits for. The
//! watcher reads what the application does not ask about.

mod fences;
mod timeline;
mod watcher;

use std::sync::Arc;

use ash::vk;
use parking_lot::{Mutex, RwLock};
use spv_instrument_report::{Gap, Gaps, Notice};
use spv_instrument_runtime::Error;
pub use timeline::Signal;
use timeline::{Conclusion, Fact, Timeline};
pub use watcher::Watcher;

use crate::{
    commands::{self, LabelStack},
    device::Device,
    ffi::{array, chain},
    reporter::Results,
};

/// One `VkSubmitInfo` or `VkSubmitInfo2`.
pub struct Batch {
    waits: Vec<Signal>,
    commands: Vec<vk::CommandBuffer>,
    signals: Vec<Signal>,
}

impl Batch {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(info: &vk::SubmitInfo<'_>) -> Self {
        let pair = |semaphores: &[vk::Semaphore], values: &[u64]| {
            let values = values.iter().copied().chain(std::iter::repeat(0));
            let pairs = semaphores.iter().zip(values);
            pairs
                .map(|(&semaphore, value)| Signal {
                    semaphore,
                    value,
                    whole: true,
                })
                .collect()
        };
        // SAFETY: the caller's promise.
        unsafe {
            let values: vk::TimelineSemaphoreSubmitInfo<'_> =
                chain::find(info.p_next).copied().unwrap_or_default();
            Self {
                waits: pair(
                    array(info.p_wait_semaphores, info.wait_semaphore_count),
                    array(
                        values.p_wait_semaphore_values,
                        values.wait_semaphore_value_count,
                    ),
                ),
                commands: array(info.p_command_buffers, info.command_buffer_count).to_vec(),
                signals: pair(
                    array(info.p_signal_semaphores, info.signal_semaphore_count),
                    array(
                        values.p_signal_semaphore_values,
                        values.signal_semaphore_value_count,
                    ),
                ),
            }
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn new2(info: &vk::SubmitInfo2<'_>) -> Self {
        let every_stage =
            vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::BOTTOM_OF_PIPE;
        let signal = |info: &vk::SemaphoreSubmitInfo<'_>| Signal {
            semaphore: info.semaphore,
            value: info.value,
            whole: info.stage_mask.intersects(every_stage),
        };
        // SAFETY: the caller's promise.
        unsafe {
            let commands = array(info.p_command_buffer_infos, info.command_buffer_info_count);
            Self {
                waits: array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)
                    .iter()
                    .map(signal)
                    .collect(),
                commands: commands.iter().map(|info| info.command_buffer).collect(),
                signals: array(
                    info.p_signal_semaphore_infos,
                    info.signal_semaphore_info_count,
                )
                .iter()
                .map(signal)
                .collect(),
            }
        }
    }
}

#[derive(Default)]
pub struct Queues {
    timeline: Mutex<Timeline>,
    /// The watcher holds this alone while it reads, so that no call of the application's returns
    /// before the findings that the watcher took from it are written.
    reading: RwLock<()>,
}

impl Queues {
    /// Notes the batches and then submits them by `forward`, as another thread may see them done
    /// before that returns. `forward` gets a fence of the layer's if the application gave none.
    ///
    /// # Safety
    /// The batches are valid.
    pub unsafe fn submit(
        &self,
        device: &Arc<Device>,
        queue: vk::Queue,
        batches: impl Iterator<Item = Batch>,
        fence: vk::Fence,
        forward: impl FnOnce(vk::Fence) -> vk::Result,
    ) -> vk::Result {
        let mut has_checks = false;
        for batch in batches {
            // SAFETY: each batch is valid, so its command buffers are executable.
            has_checks |= unsafe { self.add_batch(device, queue, &batch) };
        }
        let watched = self
            .timeline
            .lock()
            .add_fence(device, queue, fence, has_checks);
        refresh_addresses(device);
        let result = forward(watched.map_or(fence, |watched| watched.fence));
        if result != vk::Result::SUCCESS {
            self.timeline.lock().remove_fence(fence, watched);
        } else if let Some(watched) = watched {
            self.timeline.lock().queue(queue).watched.push_back(watched);
        }
        if has_checks {
            device.watcher.start(device);
        }
        self.observe(device, result, || {})
    }

    /// Says whether it has results to read.
    ///
    /// # Safety
    /// The batch is valid.
    unsafe fn add_batch(&self, device: &Device, queue: vk::Queue, batch: &Batch) -> bool {
        // SAFETY: the caller's promise.
        let executables = batch
            .commands
            .iter()
            .filter_map(|&handle| unsafe { commands::executable(handle) });
        let executables: Vec<_> = executables.collect();
        if !executables.is_empty() {
            self.read(device, |earlier| {
                for executable in &executables {
                    executable.settle_for_submit(device, earlier);
                }
            });
        }

        let follows_addresses = executables
            .iter()
            .any(|executable| executable.follows_addresses);
        let pin = device
            .runtime
            .as_ref()
            .ok()
            .filter(|_| follows_addresses)
            .map(|runtime| {
                let (pin, published) = runtime.addresses().pin();
                report_failure(device, published);
                pin
            });

        let mut timeline = self.timeline.lock();
        let (state, mut runs) = (timeline.queue(queue), Vec::new());
        for executable in &executables {
            let outer = LabelStack([&state.labels.0[..], &state.open_labels.0].concat());
            executable.start(&outer, &mut runs);
            state.open_labels.apply(&executable.label_change);
        }
        let executions = runs.len();
        timeline.submit(queue, &batch.waits, runs, pin, &batch.signals);
        drop(timeline);

        let gaps = executables.iter().flat_map(|executable| &executable.gaps);
        let gaps: Gaps = gaps
            .copied()
            .filter(|_| !device.settings().asks_nothing())
            .collect();
        device.reporter().start(executions, gaps);
        executions > 0
    }

    /// Delivers the results that `read` gives, on a thread of the application's.
    pub fn read(&self, device: &Device, read: impl FnOnce(&mut Results)) {
        let (shared, mut results) = (self.reading.read(), Results::default());
        read(&mut results);
        device.reporter().write_results(results);
        drop(shared);
        device.reporter().flush();
    }

    /// Passes on the result of a call that may tell of finished work, after `on_success` if it
    /// does. What a lost device wrote may say why it was lost.
    pub fn observe(
        &self,
        device: &Device,
        result: vk::Result,
        on_success: impl FnOnce(),
    ) -> vk::Result {
        match result {
            vk::Result::SUCCESS => on_success(),
            vk::Result::ERROR_DEVICE_LOST => self.lose_device(device),
            _ => {}
        }
        result
    }

    fn lose_device(&self, device: &Device) {
        let oldest = self.timeline.lock().unread().into_iter().next();
        let submission = oldest.map(|oldest| oldest.describe());
        self.all_done(device);
        if let Some(submission) = submission {
            let message = format!("the device was lost before {submission} was seen to end");
            device
                .reporter()
                .notice(Notice::of_gap(Gap::ResultsUnread, message));
        }
    }

    /// Call it before the device is destroyed, once the watcher has stopped.
    pub fn destroy_fences(&self, device: &Device) {
        self.timeline.lock().destroy_fences(device);
    }

    pub fn all_done(&self, device: &Device) {
        self.learn(device, |timeline| timeline.everything(true));
    }

    /// An event or a query tells that some commands are done, but not which.
    pub fn some_done(&self, device: &Device) {
        self.learn(device, |timeline| timeline.everything(false));
    }

    pub fn queue_done(&self, device: &Device, queue: vk::Queue) {
        self.learn(device, |timeline| {
            vec![Fact::Reached(timeline.end_of(queue))]
        });
    }

    pub fn fences_done(&self, device: &Device, fences: &[vk::Fence]) {
        self.learn(device, |timeline| {
            let marks = fences
                .iter()
                .filter_map(|fence| timeline.fences.remove(fence));
            marks.map(Fact::Reached).collect()
        });
    }

    pub fn semaphore_reached(&self, device: &Device, semaphore: vk::Semaphore, value: u64) {
        self.learn(device, |_| vec![Fact::Value(semaphore, value)]);
    }

    pub fn add_semaphore(&self, semaphore: vk::Semaphore, ty: vk::SemaphoreType) {
        self.timeline.lock().add_semaphore(semaphore, ty);
    }

    pub fn remove_semaphore(&self, semaphore: vk::Semaphore) {
        self.timeline.lock().remove_semaphore(semaphore);
    }

    pub fn change_labels(&self, queue: vk::Queue, change: impl FnOnce(&mut LabelStack)) {
        change(&mut self.timeline.lock().queue(queue).labels);
    }

    fn learn(&self, device: &Device, facts: impl FnOnce(&mut Timeline) -> Vec<Fact>) {
        self.read(device, |results| self.conclude(device, facts, results));
    }

    /// Writes the results of each submission that `facts` prove done, and gives those so far of
    /// the work that they show to have advanced.
    fn conclude(
        &self,
        device: &Device,
        facts: impl FnOnce(&mut Timeline) -> Vec<Fact>,
        so_far: &mut Results,
    ) {
        let Conclusion { finished, advanced } = {
            let mut timeline = self.timeline.lock();
            let facts = facts(&mut timeline);
            timeline.conclude(facts)
        };
        for submission in finished {
            let mut results = Results::default();
            submission
                .runs
                .into_iter()
                .for_each(|run| run.finish(device, &mut results));
            device.reporter().write_results(results);
        }
        advanced.iter().for_each(|run| run.peek(device, so_far));
    }
}

/// Call it before whatever can let submitted work start.
pub fn refresh_addresses(device: &Device) {
    if let Ok(runtime) = &device.runtime {
        report_failure(device, runtime.addresses().refresh());
    }
}

fn report_failure(device: &Device, published: Result<(), Error>) {
    if let Err(error) = published {
        device
            .reporter()
            .notice(Notice::of_gap(Gap::CheckOff, error.to_string()));
    }
}
