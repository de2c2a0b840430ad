//! Follows the application's calls in the order in which it made them. Each submission is judged once its
//! log is read, and after all that it waits for. So no result depends on when the device ran what.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{Arc, OnceLock},
};

use ash::vk;
use rustc_hash::FxHashMap;

use super::{
    judge::Judge,
    order::{Clock, Lanes, Stages},
    region::Space,
    script::Execution,
};
use crate::host::{Results, SubmissionId};

/// Older signals of a timeline count as the oldest of these.
const SIGNALS_KEPT: usize = 256;

/// What is over once a submission is. It is set when that is judged.
pub type Ticket = Arc<OnceLock<Clock>>;

pub struct Submission {
    pub id: SubmissionId,
    pub queue: vk::Queue,
    pub waits: Vec<(vk::Semaphore, u64, Stages)>,
    pub executions: Vec<Execution>,
    pub signals: Vec<(vk::Semaphore, u64)>,
    pub ticket: Ticket,
}

pub enum Call {
    Submit(Submission),
    /// The host has learned that a submission is over, or that a timeline has a value.
    Over(Ticket),
    Reached(vk::Semaphore, u64),
    Signal(vk::Semaphore, u64),
    /// With its initial value, if it is a timeline.
    CreateSemaphore(vk::Semaphore, Option<u64>),
    ShareSemaphore(vk::Semaphore),
    DestroySemaphore(vk::Semaphore),
    Allocate(Space, u64),
    Write(Space, Range<u64>),
}

#[derive(Default)]
struct Semaphore {
    is_timeline: bool,
    /// Whether another process or API can signal it, or wait for it.
    is_shared: bool,
    /// By rising value. A binary semaphore has only its last.
    signals: VecDeque<(u64, Clock)>,
}

pub struct Replay {
    judge: Judge,
    calls: VecDeque<Call>,
    /// By the judge's number for the queue: its submissions that wait for a signal which is still to come.
    queues: Vec<(vk::Queue, VecDeque<Submission>)>,
    semaphores: FxHashMap<vk::Semaphore, Semaphore>,
}

impl Replay {
    pub fn new(judge: Judge) -> Self {
        Self {
            judge,
            calls: VecDeque::new(),
            queues: Vec::new(),
            semaphores: FxHashMap::default(),
        }
    }

    pub fn push(&mut self, call: Call) {
        self.calls.push_back(call);
    }

    /// Goes on as far as logs have been read, and gives what each submission has to report.
    pub fn advance(&mut self) -> Vec<Results> {
        let mut all = Vec::new();
        loop {
            let can_start = |submission: &Submission| {
                submission
                    .waits
                    .iter()
                    .all(|&(semaphore, value, _)| self.signal_for(semaphore, value).is_ok())
            };
            let ready = self
                .queues
                .iter()
                .position(|(_, waiting)| waiting.front().is_some_and(can_start));
            match ready {
                Some(queue)
                    if self.queues[queue].1[0]
                        .executions
                        .iter()
                        .all(Execution::is_known) =>
                {
                    let results = self.queues[queue]
                        .1
                        .pop_front()
                        .map(|submission| self.submit(queue, submission));
                    all.extend(results.filter(|results| {
                        !results.findings.is_empty() || !results.notices.is_empty()
                    }));
                }
                Some(_) => return all,
                None => match self.calls.pop_front() {
                    Some(call) => self.follow(call),
                    None => return all,
                },
            }
        }
    }

    /// What is over once `semaphore` has `value`, where that is known. The error is a signal still to come.
    fn signal_for(&self, semaphore: vk::Semaphore, value: u64) -> Result<Option<&Clock>, ()> {
        let Some(known) = self.semaphores.get(&semaphore) else {
            return Ok(None);
        };
        match known
            .signals
            .iter()
            .find(|(signalled, _)| !known.is_timeline || *signalled >= value)
        {
            None if known.is_timeline && !known.is_shared => Err(()),
            signal => Ok(signal.map(|(_, clock)| clock)),
        }
    }

    fn follow(&mut self, call: Call) {
        match call {
            Call::Submit(submission) => {
                let known = self
                    .queues
                    .iter()
                    .position(|(queue, _)| *queue == submission.queue);
                let queue = known.unwrap_or_else(|| {
                    self.queues.push((submission.queue, VecDeque::new()));
                    self.judge.queues.push(Lanes::default());
                    self.queues.len() - 1
                });
                self.queues[queue].1.push_back(submission);
            }
            Call::Over(ticket) => _ = ticket.get().inspect(|clock| self.learn(clock)),
            Call::Reached(semaphore, value) => {
                _ = self
                    .signal_for(semaphore, value)
                    .ok()
                    .flatten()
                    .cloned()
                    .inspect(|clock| self.learn(clock))
            }
            Call::Signal(semaphore, value) => {
                self.signal(semaphore, value, self.judge.over.clone())
            }
            Call::CreateSemaphore(semaphore, initial) => {
                let signals = initial
                    .map(|value| (value, Clock::default()))
                    .into_iter()
                    .collect();
                self.semaphores.insert(
                    semaphore,
                    Semaphore {
                        is_timeline: initial.is_some(),
                        is_shared: false,
                        signals,
                    },
                );
            }
            Call::ShareSemaphore(semaphore) => {
                self.semaphores.entry(semaphore).or_default().is_shared = true
            }
            Call::DestroySemaphore(semaphore) => _ = self.semaphores.remove(&semaphore),
            Call::Allocate(space, bytes) => self.judge.written.allocate(space, bytes),
            Call::Write(space, range) => self.judge.written.write(space, [range]),
        }
    }

    fn learn(&mut self, clock: &Clock) {
        self.judge.over.join(clock);
        self.judge.history.visible.join(clock);
    }

    fn signal(&mut self, semaphore: vk::Semaphore, value: u64, mut clock: Clock) {
        let Some(known) = self.semaphores.get_mut(&semaphore) else {
            return;
        };
        if !known.is_timeline {
            known.signals.clear();
        } else if known.signals.len() == SIGNALS_KEPT {
            known.signals.pop_front();
        }
        let place = known
            .signals
            .partition_point(|&(earlier, _)| earlier <= value);
        place
            .checked_sub(1)
            .inspect(|&before| clock.join(&known.signals[before].1));
        known.signals.insert(place, (value, clock.clone()));
        // Whoever waits for it out of sight may then tell the application.
        if known.is_shared {
            self.learn(&clock);
        }
    }

    fn submit(&mut self, queue: usize, submission: Submission) -> Results {
        let (mut results, mut end) = (
            Results {
                submission: submission.id,
                ..Results::default()
            },
            Clock::default(),
        );
        for &(semaphore, value, stages) in &submission.waits {
            if let Some(clock) = self.signal_for(semaphore, value).ok().flatten().cloned() {
                self.judge.queues[queue].wait(stages, &clock);
                self.judge.history.visible.join(&clock);
                end.join(&clock);
            }
        }
        let judge = &mut self.judge;
        judge.submission += 1;
        judge.queues[queue].wait(Stages::ALL, &judge.over);
        judge.tidy(&mut results);
        submission
            .executions
            .iter()
            .for_each(|execution| judge.run(queue, execution, &mut results));
        end.join(&judge.queues[queue].first_scope(queue, Stages::ALL, judge.position));
        for (semaphore, value) in submission.signals {
            self.signal(semaphore, value, end.clone());
        }
        submission.ticket.get_or_init(|| end);
        results
    }
}
