//! Follows submissions, and reads their results where the application learns that they are done.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::vk;
use parking_lot::{Mutex, RwLock};
use spv_instrument_report::{Gap, Notice};

use super::{
    batch::Batch,
    timeline::{Conclusion, Fact, Signal, Timeline, Unread},
};
use crate::{
    checks::{
        device_address::{Blockers, Value},
        shadow::{Call, Shadow, Ticket, Witness},
    },
    commands::{Executable, Run},
    host::{Results, SubmissionId},
    state::{LabelStack, Log, State},
};

pub struct Queues {
    timeline: Mutex<Timeline>,
    blockers: Mutex<Blockers<Vec<Run>>>,
    /// Whether another process or API can let work start, which the checker does not see.
    has_shared_semaphores: AtomicBool,
    /// The watcher holds this alone while it reads, so that no call of the application's returns
    /// before the findings that the watcher took from it are written.
    reading: RwLock<()>,
    pub shadow: Option<Shadow>,
    pub(super) state: Arc<State>,
}

impl Queues {
    pub fn new(state: &Arc<State>) -> Self {
        Self {
            timeline: Mutex::default(),
            blockers: Mutex::default(),
            has_shared_semaphores: AtomicBool::new(false),
            reading: RwLock::default(),
            shadow: Shadow::new(&state.context),
            state: Arc::clone(state),
        }
    }

    /// Notes a batch before it is submitted, as another thread may see it done before that call
    /// returns. Says whether it has results to read.
    pub fn add_batch(
        &self,
        queue: vk::Queue,
        batch: &Batch,
        executables: &[Arc<Executable>],
    ) -> bool {
        let (state, mut runs) = (&*self.state, Vec::new());
        if !executables.is_empty() {
            self.read(|earlier| {
                executables
                    .iter()
                    .for_each(|executable| executable.settle_for_submit(state, earlier))
            });
        }
        self.shadow_resubmission(executables);
        let (submission, mut traced) = (
            SubmissionId::unique(),
            self.shadow
                .as_ref()
                .map(|shadow| (shadow, Ticket::default(), Vec::new())),
        );
        for executable in executables {
            let outer = {
                let mut timeline = self.timeline.lock();
                let queue = timeline.queue(queue);
                let outer = LabelStack([&queue.labels.0[..], &queue.open_labels.0].concat());
                queue.open_labels.apply(&executable.label_change);
                outer
            };
            executable.start(state, submission, &outer, &mut runs);
            if let Some((shadow, ticket, executions)) = &mut traced {
                executions.push(executable.trace(state, shadow, ticket, outer));
            }
        }
        if let Some((_, ticket, executions)) = traced {
            self.shadow_batch(queue, batch, (submission, ticket), executions);
            // Transfers alone have no results to wait for.
            self.read(|_| {});
        }
        self.follow_signals(queue, batch, &runs);
        let executions = runs.len();
        self.timeline
            .lock()
            .submit(queue, &batch.waits, runs, &batch.signals);
        let gaps = executables.iter().flat_map(|executable| &executable.gaps);
        let gaps = gaps
            .copied()
            .filter(|_| !state.context.settings.asks_nothing());
        state.context.observer.start(executions, gaps.collect());
        executions > 0
    }

    /// Gives the address table as it stands to the earlier work that `batch` lets start.
    pub fn follow_signals(&self, queue: vk::Queue, batch: &Batch, runs: &[Run]) {
        let values = |signals: &[Signal]| {
            signals
                .iter()
                .map(|signal| (signal.semaphore, signal.value))
                .collect()
        };
        let mut blockers = self.blockers.lock();
        self.refresh(
            blockers.submit(queue, values(&batch.waits), values(&batch.signals), || {
                runs.to_vec()
            }),
        );
    }

    /// The same, before the host signals a timeline.
    pub fn signal(&self, value: Value) {
        self.note(Call::Signal(value.0, value.1));
        let mut blockers = self.blockers.lock();
        self.refresh(blockers.signal(&[value]));
    }

    /// Gives that table to all pending work, where it is not known which may start.
    pub fn refresh_all(&self) {
        let unread = self.timeline.lock().unread();
        self.refresh(unread.into_iter().map(|unread| unread.runs).collect());
    }

    /// Call it once a buffer has its address.
    pub fn buffer_added(&self) {
        if self.has_shared_semaphores.load(Relaxed) {
            self.refresh_all();
        }
    }

    fn refresh(&self, submissions: Vec<Vec<Run>>) {
        submissions
            .iter()
            .flatten()
            .for_each(|run| run.refresh(&self.state));
    }

    /// Submits the batches that were just added, by `forward`. That gets a fence of our own if the
    /// application gave none and `is_watched`.
    pub fn submit(
        &self,
        queue: vk::Queue,
        fence: vk::Fence,
        is_watched: bool,
        forward: impl FnOnce(vk::Fence) -> vk::Result,
    ) -> vk::Result {
        self.shadow
            .iter()
            .filter(|_| fence != vk::Fence::null())
            .for_each(|shadow| shadow.add_witness(Witness::Fence(fence), queue));
        let watched =
            self.timeline
                .lock()
                .add_fence(&self.state.context.ash, queue, fence, is_watched);
        let result = forward(watched.map_or(fence, |watched| watched.fence));
        if result != vk::Result::SUCCESS {
            self.timeline.lock().remove_fence(fence, watched);
        } else if let Some(watched) = watched {
            self.timeline.lock().queue(queue).watched.push_back(watched);
        }
        self.observe(result, || {})
    }

    /// Reads what a command buffer has left, as it is reset or freed.
    pub fn retire(&self, executable: &Executable) -> Log {
        self.shadow_reuse(executable);
        if !executable.is_pending() {
            return executable.retire(&self.state, &mut Results::default());
        }
        let mut log = Log::default();
        self.read(|results| log = executable.retire(&self.state, results));
        log
    }

    /// Delivers the results that `read` gives, on a thread of the application's.
    fn read(&self, read: impl FnOnce(&mut Results)) {
        self.deliver(|| {
            let mut results = Results::default();
            read(&mut results);
            self.write(results);
        });
    }

    /// Has `write` give results while the watcher does not read, and then calls the messengers.
    fn deliver(&self, write: impl FnOnce()) {
        let shared = self.reading.read();
        write();
        drop(shared);
        self.state.context.observer.flush();
    }

    /// Passes on the result of a call that may tell of finished work, after `on_success` if it
    /// does. What a lost device wrote may say why it was lost.
    pub fn observe(&self, result: vk::Result, on_success: impl FnOnce()) -> vk::Result {
        match result {
            vk::Result::SUCCESS => on_success(),
            vk::Result::ERROR_DEVICE_LOST => self.lose_device(),
            _ => {}
        }
        result
    }

    fn lose_device(&self) {
        let oldest = self.timeline.lock().unread().into_iter().next();
        let submission = oldest.map(|oldest| oldest.describe());
        self.all_done();
        if let Some(submission) = submission {
            let message = format!("the device was lost before {submission} was seen to end");
            self.state
                .context
                .observer
                .notice(Notice::of_gap(Gap::ResultsUnread, message));
            self.state.context.observer.flush();
        }
    }

    /// Call it before the device is destroyed, once the watcher has stopped.
    pub fn destroy_fences(&self) {
        self.timeline.lock().destroy_fences(&self.state.context.ash);
    }

    pub fn all_done(&self) {
        self.shadow.iter().for_each(Shadow::learn_everything);
        self.learn(|timeline| timeline.everything(true));
    }

    /// An event or a query tells that some commands are done, but not which.
    pub fn some_done(&self) {
        self.shadow.iter().for_each(Shadow::learn_everything);
        self.learn(|timeline| timeline.everything(false));
    }

    pub fn queue_done(&self, queue: vk::Queue) {
        self.shadow
            .iter()
            .for_each(|shadow| shadow.learn(Witness::Queue(queue)));
        self.learn(|timeline| vec![Fact::Reached(timeline.end_of(queue))]);
    }

    pub fn fences_done(&self, fences: &[vk::Fence]) {
        if let Some(shadow) = &self.shadow {
            fences
                .iter()
                .for_each(|&fence| shadow.learn(Witness::Fence(fence)));
        }
        self.learn(|timeline| {
            let marks = fences
                .iter()
                .filter_map(|fence| timeline.fences.remove(fence));
            marks.map(Fact::Reached).collect()
        });
    }

    pub fn semaphore_reached(&self, semaphore: vk::Semaphore, value: u64) {
        self.note(Call::Reached(semaphore, value));
        self.learn(|_| vec![Fact::Value(semaphore, value)]);
    }

    pub fn add_semaphore(&self, semaphore: vk::Semaphore, info: &vk::SemaphoreTypeCreateInfo<'_>) {
        self.note(Call::CreateSemaphore(
            semaphore,
            (info.semaphore_type == vk::SemaphoreType::TIMELINE).then_some(info.initial_value),
        ));
        self.timeline
            .lock()
            .add_semaphore(semaphore, info.semaphore_type);
        if info.semaphore_type == vk::SemaphoreType::TIMELINE {
            self.blockers
                .lock()
                .add_timeline((semaphore, info.initial_value));
        }
    }

    /// Notes that a semaphore can be signalled from outside the device.
    pub fn share_semaphore(&self, semaphore: vk::Semaphore) {
        self.has_shared_semaphores.store(true, Relaxed);
        self.note(Call::ShareSemaphore(semaphore));
        let mut blockers = self.blockers.lock();
        self.refresh(blockers.remove_timeline(semaphore));
    }

    pub fn remove_semaphore(&self, semaphore: vk::Semaphore) {
        self.note(Call::DestroySemaphore(semaphore));
        self.timeline.lock().remove_semaphore(semaphore);
        self.blockers.lock().remove_timeline(semaphore);
    }

    pub fn change_labels(&self, queue: vk::Queue, change: impl FnOnce(&mut LabelStack)) {
        change(&mut self.timeline.lock().queue(queue).labels);
    }

    /// For the watcher: writes the results of finished work, and those so far of slow work. Gives
    /// the oldest submission that is left.
    pub(super) fn look(&self, is_last_chance: bool) -> Option<Unread> {
        let state = &*self.state;
        let facts = self.timeline.lock().poll_fences(&state.context.ash);
        let _alone = self.reading.write();
        self.conclude(|_| facts);
        let unread = self.timeline.lock().unread();
        let runs = unread.iter().flat_map(|submission| &submission.runs);
        for results in runs.filter_map(|run| run.watch(state, is_last_chance)) {
            self.hand_over(results);
        }
        unread.into_iter().next()
    }

    fn learn(&self, facts: impl FnOnce(&mut Timeline) -> Vec<Fact>) {
        self.deliver(|| self.conclude(facts));
    }

    /// Writes the results of each submission that `facts` prove done, and those so far of
    /// the work that they show to have advanced.
    fn conclude(&self, facts: impl FnOnce(&mut Timeline) -> Vec<Fact>) {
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
                .for_each(|run| run.finish(&self.state, &mut results));
            self.write(results);
        }
        for results in advanced.iter().filter_map(|run| run.peek(&self.state)) {
            self.hand_over(results);
        }
    }
}
