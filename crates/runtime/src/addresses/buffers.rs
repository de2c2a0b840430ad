//! The live and lately freed buffers, by which an address is explained.

use std::{collections::VecDeque, fmt, ops::Range};

use ash::vk::{self, Handle};
use rustc_hash::FxHashMap;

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
        let old = self.live.insert(handle, buffer);
        old.is_none_or(|old| old.range != range)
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
            let below = self.live.values().filter(|live| live.range.end <= address);
            let nearest = below.max_by_key(|buffer| buffer.range.end).map(|buffer| {
                let gap = address - buffer.range.end;
                format!("the address is {gap} bytes past the end of {buffer}")
            });
            nearest.into_iter().collect()
        }
    }

    /// Of buffers that overlap, the one that reaches furthest.
    fn live_at(&self, address: u64) -> Option<&Buffer> {
        let holders = self.live.values();
        let holders = holders.filter(|buffer| buffer.range.contains(&address));
        holders.max_by_key(|buffer| buffer.range.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
