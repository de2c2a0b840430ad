//! Which submissions the application knows to be done, from what it has waited for.

use std::{collections::VecDeque, time::Instant};

use ash::vk;
use rustc_hash::FxHashMap;

use crate::{commands::Run, state::LabelStack};

/// Past this many, a queue's submissions are dropped once their results were read by other means.
const MOST_KEPT: usize = 1024;

/// A submission, and so every earlier one on its queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    queue: vk::Queue,
    serial: u64,
    /// False for a signal that covers only some pipeline stages.
    whole: bool,
}

/// A fence that signals once a queue has come to `mark`.
#[derive(Clone, Copy)]
pub struct Watched {
    pub fence: vk::Fence,
    pub mark: Mark,
    pub is_own: bool,
}

/// A semaphore with the value, for a timeline, that is waited for or signalled.
#[derive(Clone, Copy)]
pub struct Signal {
    pub semaphore: vk::Semaphore,
    pub value: u64,
    /// The stages that wait for it.
    pub stages: vk::PipelineStageFlags2,
    /// Whether it covers every pipeline stage.
    pub whole: bool,
}

/// Something that the application can learn.
#[derive(Clone, Copy)]
pub enum Fact {
    Reached(Mark),
    Value(vk::Semaphore, u64),
}

enum Semaphore {
    Binary(Option<Mark>),
    /// The signals not known to have happened, by value.
    Timeline(VecDeque<(u64, Mark)>),
}

pub struct Submission {
    pub runs: Vec<Run>,
    /// What must have happened before it could finish.
    implies: Vec<Fact>,
    submitted: Instant,
}

/// A submission whose results are still to be read.
pub struct Unread {
    pub runs: Vec<Run>,
    pub submitted: Instant,
    /// Its place on its queue, from 0.
    number: u64,
}

impl Unread {
    /// What it runs, in the application's terms.
    pub fn describe(&self) -> String {
        const LISTED: usize = 3;
        let mut runs: Vec<_> = self.runs.iter().take(LISTED).map(Run::describe).collect();
        runs.extend(
            (self.runs.len() > LISTED).then(|| format!("{} more", self.runs.len() - LISTED)),
        );
        format!("submission #{} ({})", self.number, runs.join("; "))
    }
}

#[derive(Default)]
pub struct Queue {
    /// The regions that queue commands opened.
    pub labels: LabelStack,
    /// Those that command buffers left open.
    pub open_labels: LabelStack,
    /// The fences that tell the watcher how far it has come, oldest first.
    pub watched: VecDeque<Watched>,
    pending: VecDeque<Submission>,
    /// How many submissions came before those.
    done: u64,
}

/// What follows from some facts.
#[derive(Default)]
pub struct Conclusion {
    pub finished: Vec<Submission>,
    /// Work of which only a part is known to be done.
    pub advanced: Vec<Run>,
}

#[derive(Default)]
pub struct Timeline {
    pub queues: FxHashMap<vk::Queue, Queue>,
    semaphores: FxHashMap<vk::Semaphore, Semaphore>,
    /// The application's fences that are not known to be signalled.
    pub fences: FxHashMap<vk::Fence, Mark>,
    /// Our own fences that are not in use.
    pub spare_fences: Vec<vk::Fence>,
}

impl Timeline {
    pub fn queue(&mut self, queue: vk::Queue) -> &mut Queue {
        self.queues.entry(queue).or_default()
    }

    /// Everything submitted to `queue` so far.
    pub fn end_of(&mut self, queue: vk::Queue) -> Mark {
        let state = self.queue(queue);
        Mark {
            queue,
            serial: state.done + state.pending.len() as u64,
            whole: true,
        }
    }

    /// That everything so far is done, or with `whole` false that some of it is.
    pub fn everything(&mut self, whole: bool) -> Vec<Fact> {
        let queues: Vec<_> = self.queues.keys().copied().collect();
        queues
            .into_iter()
            .map(|queue| {
                Fact::Reached(Mark {
                    whole,
                    ..self.end_of(queue)
                })
            })
            .collect()
    }

    /// The submissions whose results are still to be read, oldest first.
    pub fn unread(&self) -> Vec<Unread> {
        let pending = self
            .queues
            .values()
            .flat_map(|queue| queue.pending.iter().zip(queue.done..));
        let unread = pending.filter_map(|(submission, number)| {
            let runs = submission.runs.iter().filter(|run| !run.is_stale());
            let runs = Vec::from_iter(runs.cloned());
            (!runs.is_empty()).then_some(Unread {
                runs,
                submitted: submission.submitted,
                number,
            })
        });
        let mut unread: Vec<_> = unread.collect();
        unread.sort_by_key(|unread| unread.submitted);
        unread
    }

    pub fn add_semaphore(&mut self, handle: vk::Semaphore, ty: vk::SemaphoreType) {
        let semaphore = match ty {
            vk::SemaphoreType::TIMELINE => Semaphore::Timeline(VecDeque::new()),
            _ => Semaphore::Binary(None),
        };
        self.semaphores.insert(handle, semaphore);
    }

    pub fn remove_semaphore(&mut self, handle: vk::Semaphore) {
        self.semaphores.remove(&handle);
    }

    pub fn submit(
        &mut self,
        queue: vk::Queue,
        waits: &[Signal],
        runs: Vec<Run>,
        signals: &[Signal],
    ) {
        let implies =
            waits
                .iter()
                .filter_map(|wait| match self.semaphores.get_mut(&wait.semaphore)? {
                    Semaphore::Binary(signal) => signal.take().map(Fact::Reached),
                    // The signal may be submitted later, so it is looked up when this is done.
                    Semaphore::Timeline(_) => Some(Fact::Value(wait.semaphore, wait.value)),
                });
        let submission = Submission {
            runs,
            implies: implies.collect(),

            submitted: Instant::now(),
        };
        let state = self.queue(queue);
        state.pending.push_back(submission);
        while state.pending.len() > MOST_KEPT && state.pending[0].runs.iter().all(Run::is_stale) {
            state.pending.pop_front();
            state.done += 1;
        }

        let end = self.end_of(queue);
        for signal in signals {
            let mark = Mark {
                whole: signal.whole,
                ..end
            };
            match self.semaphores.get_mut(&signal.semaphore) {
                Some(Semaphore::Binary(last)) => *last = Some(mark),
                Some(Semaphore::Timeline(marks)) => {
                    let is_done = |old: &Mark| {
                        self.queues
                            .get(&old.queue)
                            .is_none_or(|queue| queue.done >= old.serial)
                    };
                    while marks.front().is_some_and(|(_, old)| is_done(old)) {
                        marks.pop_front();
                    }
                    marks.insert(
                        marks.partition_point(|&(value, _)| value <= signal.value),
                        (signal.value, mark),
                    );
                }
                None => {}
            }
        }
    }

    /// Takes the submissions that `facts` prove done, each after those that it waited for.
    pub fn conclude(&mut self, mut facts: Vec<Fact>) -> Conclusion {
        let mut conclusion = Conclusion::default();
        let mut rounds = Vec::new();
        while let Some(fact) = facts.pop() {
            match fact {
                Fact::Value(semaphore, reached) => {
                    if let Some(Semaphore::Timeline(marks)) = self.semaphores.get_mut(&semaphore) {
                        let passed =
                            marks.drain(..marks.partition_point(|&(value, _)| value <= reached));
                        facts.extend(passed.map(|(_, mark)| Fact::Reached(mark)));
                    }
                }
                Fact::Reached(mark) => {
                    let queue = self.queue(mark.queue);
                    let count = mark.serial.saturating_sub(queue.done) as usize;
                    if mark.whole {
                        let finished = Vec::from_iter(queue.pending.drain(..count));
                        facts.extend(finished.iter().flat_map(|submission| &submission.implies));
                        rounds.push(finished);
                        queue.done += count as u64;
                    } else {
                        // They may not have started, so what they wait for need not have happened.
                        let covered = queue.pending.iter().take(count);
                        conclusion
                            .advanced
                            .extend(covered.flat_map(|submission| &submission.runs).cloned());
                    }
                }
            }
        }
        conclusion.finished = rounds.into_iter().rev().flatten().collect();
        conclusion
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    /// The software drivers have one queue.
    #[test]
    fn the_end_of_one_queue_proves_done_what_it_waited_for_on_others() {
        let mut timeline = Timeline::default();
        let [first, second, third] = [1, 2, 3].map(vk::Queue::from_raw);
        let [binary, counter] = [1, 2].map(vk::Semaphore::from_raw);
        timeline.add_semaphore(binary, vk::SemaphoreType::BINARY);
        timeline.add_semaphore(counter, vk::SemaphoreType::TIMELINE);
        let at = |semaphore, value| {
            [Signal {
                semaphore,
                value,
                stages: vk::PipelineStageFlags2::ALL_COMMANDS,
                whole: true,
            }]
        };
        timeline.submit(third, &at(counter, 5), Vec::new(), &[]);
        timeline.submit(first, &[], Vec::new(), &at(binary, 0));
        timeline.submit(first, &[], Vec::new(), &[]);
        timeline.submit(second, &at(binary, 0), Vec::new(), &at(counter, 5));
        timeline.submit(second, &[], Vec::new(), &at(counter, 6));

        let end = timeline.end_of(third);
        assert_eq!(
            timeline.conclude(vec![Fact::Reached(end)]).finished.len(),
            3
        );
        assert_eq!(
            [first, second, third].map(|queue| timeline.queue(queue).pending.len()),
            [1, 1, 0]
        );
    }
}
