//! `device-address`: when a submission gets its table of live buffers.
//!
//! It gets the table as it stands at the submission, which then stays as it is. But one that waits for
//! a timeline value whose signal is still to come may use buffers that are made meanwhile. It cannot
//! have started, so it gets the table anew just before the call that lets it.

use std::collections::VecDeque;

use ash::vk;
use rustc_hash::FxHashMap;

/// A timeline semaphore and one of its values.
pub type Value = (vk::Semaphore, u64);

struct Blocked<T> {
    waits: Vec<Value>,
    signals: Vec<Value>,
    work: T,
}

/// The submissions that cannot start before a further call of the application's.
pub struct Blockers<T> {
    /// The value that each timeline will reach with no such call. Others block nothing.
    promised: FxHashMap<vk::Semaphore, u64>,
    /// Each queue's first blocked submission, and all after it.
    queues: FxHashMap<vk::Queue, VecDeque<Blocked<T>>>,
}

impl<T> Default for Blockers<T> {
    fn default() -> Self {
        Self {
            promised: FxHashMap::default(),
            queues: FxHashMap::default(),
        }
    }
}

impl<T> Blockers<T> {
    pub fn add_timeline(&mut self, (semaphore, initial): Value) {
        self.promised.insert(semaphore, initial);
    }

    /// Stops following a semaphore. This and the next two give the earlier work that can now start.
    pub fn remove_timeline(&mut self, semaphore: vk::Semaphore) -> Vec<T> {
        self.promised.remove(&semaphore);
        self.release()
    }

    pub fn signal(&mut self, signals: &[Value]) -> Vec<T> {
        promise(&mut self.promised, signals);
        self.release()
    }

    pub fn submit(
        &mut self,
        queue: vk::Queue,
        waits: Vec<Value>,
        signals: Vec<Value>,
        work: impl FnOnce() -> T,
    ) -> Vec<T> {
        if !self.queues.contains_key(&queue) && are_promised(&self.promised, &waits) {
            return self.signal(&signals);
        }
        self.queues.entry(queue).or_default().push_back(Blocked {
            waits,
            signals,
            work: work(),
        });
        Vec::new()
    }

    fn release(&mut self) -> Vec<T> {
        let mut released = Vec::new();
        loop {
            let count = released.len();
            self.queues.retain(|_, queue| {
                while queue
                    .front()
                    .is_some_and(|first| are_promised(&self.promised, &first.waits))
                    && let Some(first) = queue.pop_front()
                {
                    promise(&mut self.promised, &first.signals);
                    released.push(first.work);
                }
                !queue.is_empty()
            });
            if released.len() == count {
                return released;
            }
        }
    }
}

fn are_promised(promised: &FxHashMap<vk::Semaphore, u64>, waits: &[Value]) -> bool {
    waits.iter().all(|(semaphore, value)| {
        promised
            .get(semaphore)
            .is_none_or(|promised| promised >= value)
    })
}

fn promise(promised: &mut FxHashMap<vk::Semaphore, u64>, signals: &[Value]) {
    for (semaphore, value) in signals {
        promised
            .entry(*semaphore)
            .and_modify(|promised| *promised = (*promised).max(*value));
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    /// The software drivers have one queue.
    #[test]
    fn a_signal_releases_what_waits_for_it_on_every_queue_and_nothing_more() {
        let mut blockers = Blockers::default();
        let [first, second] = [1, 2].map(vk::Queue::from_raw);
        let [host, between] = [1, 2].map(vk::Semaphore::from_raw);
        blockers.add_timeline((host, 3));
        blockers.add_timeline((between, 0));
        blockers.submit(first, vec![(host, 3)], vec![], || "never blocked");
        blockers.submit(second, vec![(between, 1)], vec![], || "other queue");
        blockers.submit(first, vec![(host, 4)], vec![], || "waiter");
        blockers.submit(first, vec![], vec![(between, 1)], || "behind it");
        blockers.submit(first, vec![(host, 5)], vec![], || "later");
        assert_eq!(
            blockers.signal(&[(host, 4)]),
            ["waiter", "behind it", "other queue"]
        );
        assert_eq!(
            blockers.submit(second, vec![], vec![(host, 5)], || "signaller"),
            ["later"]
        );
    }
}
