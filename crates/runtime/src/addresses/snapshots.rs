//! Where in the set route's address table each snapshot lies, and when its words can be used again.

use std::{collections::VecDeque, ops::Range, sync::Arc};

struct Snapshot {
    words: Range<usize>,
    /// Shared with the work that was submitted while this was current.
    pins: Arc<()>,
}

impl Snapshot {
    fn is_pinned(&self) -> bool {
        Arc::strong_count(&self.pins) > 1
    }
}

pub(super) struct Snapshots {
    table_words: usize,
    /// Oldest first. Work may read the snapshot that it pinned, and any later one.
    kept: VecDeque<Snapshot>,
}

impl Snapshots {
    pub fn new(table_words: usize) -> Self {
        let kept = VecDeque::new();
        Self { table_words, kept }
    }

    pub fn is_pinned(&self) -> bool {
        self.kept.iter().any(Snapshot::is_pinned)
    }

    pub fn pin(&self) -> Arc<()> {
        let current = self.kept.back();
        current.map_or_else(Arc::default, |current| Arc::clone(&current.pins))
    }

    /// Starts a new current snapshot and gives its offset. With no room that snapshot is empty.
    pub fn place(&mut self, length: usize) -> Option<usize> {
        while self.kept.front().is_some_and(|old| !old.is_pinned()) {
            self.kept.pop_front();
        }
        let start = self.first_gap(length);
        let was_empty = self.kept.back().is_some_and(|last| last.words.is_empty());
        if start.is_some() || !was_empty {
            self.kept.push_back(Snapshot {
                words: start.map_or(0..0, |start| start..start + length),
                pins: Arc::default(),
            });
        }
        start
    }

    fn first_gap(&self, length: usize) -> Option<usize> {
        let mut taken: Vec<_> = self.kept.iter().map(|kept| &kept.words).collect();
        taken.sort_unstable_by_key(|words| words.start);
        let mut start = 1;
        for words in taken {
            if start + length <= words.start {
                break;
            }
            start = start.max(words.end);
        }
        (start + length <= self.table_words).then_some(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_snapshot_from_the_oldest_pin_on() {
        let mut snapshots = Snapshots::new(31);
        assert_eq!(snapshots.place(10), Some(1));
        assert_eq!(snapshots.place(10), Some(1), "nothing runs");
        let first = snapshots.pin();
        assert_eq!(snapshots.place(10), Some(11));
        assert_eq!(snapshots.place(10), Some(21), "the first work may read 11");
        let second = snapshots.pin();
        assert_eq!(snapshots.place(10), None);
        let third = snapshots.pin();
        drop(first);
        assert_eq!(snapshots.place(20), Some(1));
        drop(second);
        assert_eq!(snapshots.place(11), None, "the third work may read 1");
        drop(third);
        assert_eq!(snapshots.place(30), Some(1));
    }
}
