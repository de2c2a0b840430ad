//! The live and lately freed buffers, by which an address is explained.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, VecDeque},
    fmt,
    ops::Range,
};

use ash::vk::{self, Handle};
use rustc_hash::FxHashMap;
use spv_instrument_report::merge_ranges;

use super::tree::Tree;

const FREED_KEPT: usize = 1024;

struct Buffer {
    handle: vk::Buffer,
    range: Range<u64>,
    name: Option<String>,
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "buffer `{name}`")?,
            None => write!(f, "VkBuffer {:#x}", self.handle.as_raw())?,
        }
        let Range { start, end } = self.range;
        write!(f, " ({} bytes at {start:#x})", end.saturating_sub(start))
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    live: FxHashMap<vk::Buffer, Buffer>,
    /// The start and end of each, by start and then longest first.
    ranges: BTreeSet<(u64, Reverse<u64>, vk::Buffer)>,
    /// Those ranges, with overlapping ones made one.
    pub merged: Tree,
    /// Latest first.
    freed: VecDeque<Buffer>,
}

impl Buffers {
    /// Whether that changed the live ranges.
    pub fn insert(&mut self, handle: vk::Buffer, range: Range<u64>, name: Option<&str>) -> bool {
        let buffer = Buffer {
            handle,
            range: range.clone(),
            name: name.map(str::to_owned),
        };
        let old = self.live.insert(handle, buffer).map(|old| old.range);
        if old.as_ref() == Some(&range) {
            return false;
        }
        old.into_iter()
            .for_each(|old| self.remove_range(handle, old));
        self.add_range(handle, range);
        true
    }

    fn add_range(&mut self, handle: vk::Buffer, mut range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        self.ranges
            .insert((range.start, Reverse(range.end), handle));
        while let Some(other) = self
            .merged
            .next(range.start)
            .filter(|other| other.start < range.end)
        {
            if other.start <= range.start && range.end <= other.end {
                return;
            }
            self.merged = self.merged.without(other.start);
            range = range.start.min(other.start)..range.end.max(other.end);
        }
        self.merged = self.merged.with(range);
    }

    fn remove_range(&mut self, handle: vk::Buffer, range: Range<u64>) {
        let was_listed = self
            .ranges
            .remove(&(range.start, Reverse(range.end), handle));
        let Some(group) = self.merged.next(range.start).filter(|_| was_listed) else {
            return;
        };
        // Where one buffer spans many small ones, their ends change nothing.
        if self
            .starting_in(group.clone())
            .next()
            .is_some_and(|(first, _)| first == group)
        {
            return;
        }
        let pieces = merge_ranges(self.starting_in(group.clone()).map(|(range, _)| range));
        self.merged = pieces
            .into_iter()
            .fold(self.merged.without(group.start), |tree, piece| {
                tree.with(piece)
            });
    }

    fn starting_in(
        &self,
        addresses: Range<u64>,
    ) -> impl DoubleEndedIterator<Item = (Range<u64>, vk::Buffer)> {
        let key = |start| (start, Reverse(u64::MAX), vk::Buffer::null());
        let found = self.ranges.range(key(addresses.start)..key(addresses.end));
        found.map(|&(start, Reverse(end), handle)| (start..end, handle))
    }

    pub fn rename(&mut self, handle: vk::Buffer, name: Option<&str>) {
        if let Some(buffer) = self.live.get_mut(&handle) {
            buffer.name = name.map(str::to_owned);
        }
    }

    /// Whether it was live.
    pub fn remove(&mut self, handle: vk::Buffer) -> bool {
        let Some(buffer) = self.live.remove(&handle) else {
            return false;
        };
        self.remove_range(handle, buffer.range.clone());
        self.freed.truncate(FREED_KEPT - 1);
        self.freed.push_front(buffer);
        true
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.live.values().map(|buffer| buffer.range.clone())
    }

    /// What is known of an access at `address` through a pointer that started at `base`.
    pub fn notes(&self, address: u64, base: Option<u64>) -> Vec<String> {
        let root = base.filter(|&base| base != 0).unwrap_or(address);
        let mut freed = self.freed.iter();
        if let Some(buffer) = self.live_at(root) {
            let offset = i128::from(address) - i128::from(buffer.range.start);
            let mut notes = vec![format!("the access is at offset {offset} of {buffer}")];
            let neighbour = self.live_at(address);
            let neighbour = neighbour.filter(|_| !buffer.range.contains(&address));
            notes.extend(neighbour.map(|neighbour| format!("it lands in {neighbour}")));
            notes
        } else if let Some(buffer) = freed.find(|buffer| buffer.range.contains(&root)) {
            vec![format!("the address was in {buffer}, which has been freed")]
        } else {
            let below = self.starting_in(0..address).next_back();
            let group = below.and_then(|(range, _)| self.merged.next(range.start));
            let nearest = group
                .filter(|group| group.end <= address)
                .and_then(|group| self.live_at(group.end - 1))
                .map(|buffer| {
                    let gap = address - buffer.range.end;
                    format!("the address is {gap} bytes past the end of {buffer}")
                });
            nearest.into_iter().collect()
        }
    }

    /// The live buffers that hold `address`, with their ranges.
    pub fn holders(&self, address: u64) -> impl Iterator<Item = (Range<u64>, vk::Buffer)> {
        let group = self
            .merged
            .next(address)
            .filter(|group| group.start <= address);
        let earlier = group
            .into_iter()
            .flat_map(move |group| self.starting_in(group.start..address + 1));
        earlier.filter(move |(range, _)| address < range.end)
    }

    /// Of buffers that overlap, the one that reaches furthest.
    fn live_at(&self, address: u64) -> Option<&Buffer> {
        self.live
            .get(&self.holders(address).max_by_key(|(range, _)| range.end)?.1)
    }

    pub fn name_at(&self, address: u64) -> Option<String> {
        self.live_at(address)?.name.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_follows_overlapping_buffers_as_they_come_and_go() {
        let (mut buffers, mut seed) = (Buffers::default(), 1u64);
        let mut below = |limit: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % limit
        };
        for _ in 0..2000 {
            let (handle, start) = (vk::Buffer::from_raw(1 + below(30)), below(200));
            match below(2) {
                0 => buffers.insert(handle, start..start + below(30), None),
                _ => buffers.remove(handle),
            };
            let listed =
                std::iter::successors(buffers.merged.next(0), |last| buffers.merged.next(last.end));
            assert_eq!(Vec::from_iter(listed), merge_ranges(buffers.ranges()));
        }
    }

    #[test]
    fn names_the_buffer_that_an_address_concerns() {
        let mut buffers = Buffers::default();
        let handle = vk::Buffer::from_raw;
        buffers.insert(handle(1), 0x100..0x110, Some("nodes"));
        buffers.insert(handle(2), 0x110..0x120, None);
        buffers.insert(handle(3), 0x200..0x210, Some("old"));
        buffers.remove(handle(3));
        assert_eq!(
            buffers.notes(0x114, Some(0x104)),
            [
                "the access is at offset 20 of buffer `nodes` (16 bytes at 0x100)",
                "it lands in VkBuffer 0x2 (16 bytes at 0x110)"
            ]
        );
        assert_eq!(
            buffers.notes(0x204, None),
            ["the address was in buffer `old` (16 bytes at 0x200), which has been freed"]
        );
        assert_eq!(
            buffers.notes(0x128, None),
            ["the address is 8 bytes past the end of VkBuffer 0x2 (16 bytes at 0x110)"]
        );
        assert!(buffers.notes(0, Some(0)).is_empty());
    }
}
