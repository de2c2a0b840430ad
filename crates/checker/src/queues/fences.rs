//! The fences by which the watcher learns that work is done. A submission's own fence serves, and
//! one that has none is given one of our own, so nothing more is submitted.

use ash::vk::{self, Handle};

use super::timeline::{Fact, Timeline, Watched};

/// A fence's signal can follow the semaphore that told the application of the same work's end.
const LAST_SIGNAL_NANOSECONDS: u64 = 1_000_000_000;

impl Timeline {
    /// Notes the application's `fence` for what was just added to `queue`. Gives the fence to watch.
    pub fn add_fence(
        &mut self,
        device: &ash::Device,
        queue: vk::Queue,
        fence: vk::Fence,
        has_checks: bool,
    ) -> Option<Watched> {
        let (mark, is_own) = (self.end_of(queue), fence.is_null());
        if !is_own {
            self.fences.insert(fence, mark);
        }
        // SAFETY: the description is valid on every device.
        let create = || unsafe { device.create_fence(&Default::default(), None) }.ok();
        let fence = match (has_checks, is_own) {
            (false, _) => return None,
            (true, true) => self.spare_fences.pop().or_else(create)?,
            (true, false) => fence,
        };
        Some(Watched {
            fence,
            mark,
            is_own,
        })
    }

    /// Undoes [`add_fence`](Self::add_fence) for a submission that failed.
    pub fn remove_fence(&mut self, fence: vk::Fence, watched: Option<Watched>) {
        self.fences.remove(&fence);
        let own = watched.filter(|watched| watched.is_own);
        self.spare_fences.extend(own.map(|own| own.fence));
    }

    /// What the fences that have signalled since the last call prove.
    pub fn poll_fences(&mut self, device: &ash::Device) -> Vec<Fact> {
        let mut facts = Vec::new();
        for queue in self.queues.values_mut() {
            while let Some(&Watched {
                fence,
                mark,
                is_own,
            }) = queue.watched.front()
            {
                if is_own || self.fences.get(&fence) == Some(&mark) {
                    // SAFETY: the application's fence leaves `fences`, under this lock, before it is
                    // reset or destroyed. Ours is reset only once it has signalled.
                    unsafe {
                        if device.get_fence_status(fence) != Ok(true)
                            || is_own && device.reset_fences(&[fence]).is_err()
                        {
                            break;
                        }
                    }
                    facts.push(Fact::Reached(mark));
                    self.spare_fences.extend(is_own.then_some(fence));
                }
                queue.watched.pop_front();
            }
        }
        facts
    }

    /// Destroys our own fences. The application's work is done.
    pub fn destroy_fences(&mut self, device: &ash::Device) {
        let watched = self
            .queues
            .values_mut()
            .flat_map(|queue| queue.watched.drain(..));
        let in_use = Vec::from_iter(
            watched
                .filter(|watched| watched.is_own)
                .map(|own| own.fence),
        );
        // SAFETY: these were made on this device, and after the wait no queue uses them.
        unsafe {
            if !in_use.is_empty() {
                // A lost device needs no wait.
                let _ = device.wait_for_fences(&in_use, true, LAST_SIGNAL_NANOSECONDS);
            }
            for fence in in_use.into_iter().chain(self.spare_fences.drain(..)) {
                device.destroy_fence(fence, None);
            }
        }
    }
}
