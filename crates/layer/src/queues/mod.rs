//! Reads results where the application learns that work is done. The layer itself never waits,
//! which would deadlock work that is submitted before what it waits for.

mod timeline;

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::Notice;
use spv_instrument_runtime::Error;
pub use timeline::Signal;
use timeline::{Fact, Timeline};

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
pub struct Queues(Mutex<Timeline>);

impl Queues {
    /// Notes the batches and then submits them by `forward`, as another thread may see them done
    /// before that returns.
    ///
    /// # Safety
    /// The batches are valid.
    pub unsafe fn submit(
        &self,
        device: &Device,
        queue: vk::Queue,
        batches: impl Iterator<Item = Batch>,
        fence: vk::Fence,
        forward: impl FnOnce() -> vk::Result,
    ) -> vk::Result {
        // SAFETY: the caller's promise.
        batches.for_each(|batch| unsafe { self.add_batch(device, queue, &batch) });
        if fence != vk::Fence::null() {
            let mut timeline = self.0.lock();
            let end = timeline.end_of(queue);
            timeline.fences.insert(fence, end);
        }
        refresh_addresses(device);
        let result = forward();
        if result != vk::Result::SUCCESS {
            self.0.lock().fences.remove(&fence);
        }
        self.observe(device, result, || {})
    }

    /// # Safety
    /// The batch is valid.
    unsafe fn add_batch(&self, device: &Device, queue: vk::Queue, batch: &Batch) {
        // SAFETY: the caller's promise.
        let executables = batch
            .commands
            .iter()
            .filter_map(|&handle| unsafe { commands::executable(handle) });
        let executables: Vec<_> = executables.collect();
        let mut earlier = Results::default();
        executables
            .iter()
            .for_each(|executable| executable.settle_for_submit(device, &mut earlier));
        device.reporter().results(earlier);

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

        let mut timeline = self.0.lock();
        let (state, mut runs) = (timeline.queue(queue), Vec::new());
        for executable in &executables {
            let outer = LabelStack([&state.labels.0[..], &state.open_labels.0].concat());
            executable.start(&outer, &mut runs);
            state.open_labels.apply(&executable.label_change);
        }
        timeline.submit(queue, &batch.waits, runs, pin, &batch.signals);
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
            vk::Result::ERROR_DEVICE_LOST => self.all_done(device),
            _ => {}
        }
        result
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
        self.0.lock().add_semaphore(semaphore, ty);
    }

    pub fn remove_semaphore(&self, semaphore: vk::Semaphore) {
        self.0.lock().remove_semaphore(semaphore);
    }

    pub fn change_labels(&self, queue: vk::Queue, change: impl FnOnce(&mut LabelStack)) {
        change(&mut self.0.lock().queue(queue).labels);
    }

    fn learn(&self, device: &Device, facts: impl FnOnce(&mut Timeline) -> Vec<Fact>) {
        let conclusion = {
            let mut timeline = self.0.lock();
            let facts = facts(&mut timeline);
            timeline.conclude(facts)
        };
        for submission in conclusion.finished {
            let mut results = Results::default();
            submission
                .runs
                .into_iter()
                .for_each(|run| run.finish(device, &mut results));
            device.reporter().results(results);
        }
        let mut results = Results::default();
        conclusion
            .advanced
            .iter()
            .for_each(|run| run.glimpse(device, &mut results));
        device.reporter().results(results);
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
        device.reporter().notice(Notice::new(error.to_string()));
    }
}
