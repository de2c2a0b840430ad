//! The host's side of the results buffer: its header, and one draw block per command.

use crate::{
    Draw, Memory, ModuleUse,
    addresses::halves,
    draw::{MAX_ALIGNMENT_WORDS, Needs, Placed},
    layout::{VERSION, area, block, header},
};

/// The reserved set's storage buffer: the whole results buffer.
pub const RESULTS_BINDING: u32 = 0;
/// The reserved set's dynamic uniform buffer: the draw block.
pub const BLOCK_BINDING: u32 = 1;
/// The reserved set's table of live buffers, which only `device-address` reads.
pub const ADDRESSES_BINDING: u32 = 2;
/// The range of the draw block's descriptor.
pub const BLOCK_BYTES: u32 = 4 * block::MAX_WORDS as u32;

/// The sizes of a results buffer's areas, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Capacity {
    /// Draw blocks, site bits and counters.
    pub commands: u32,
    /// Records of findings.
    pub records: u32,
    /// Records of printf lines.
    pub printf: u32,
    /// The least words after the commands.
    tail: u32,
}

impl Capacity {
    /// Areas of these many words.
    pub const fn new(commands: u32, records: u32, printf: u32) -> Self {
        Self {
            commands,
            records,
            printf,
            tail: block::MAX_WORDS as u32,
        }
    }

    /// The same for a buffer that only the address route uses, which needs no room for a descriptor's range.
    #[must_use]
    pub const fn unpadded(self) -> Self {
        Self { tail: 0, ..self }
    }

    /// The words of the whole buffer, which leaves the last block's descriptor in range.
    pub fn words(self) -> u64 {
        let tail = (u64::from(self.records) + u64::from(self.printf)).max(self.tail.into());
        header::ADDRESS_ROUTE_WORDS as u64 + u64::from(self.commands) + tail
    }
}

/// Lays out one results buffer. It keeps its own offsets, since a shader can damage the buffer's.
///
/// Blocks grow up from the header, and the bits and counters that shaders write grow down to
/// meet them. Nothing here allocates.
#[derive(Clone, Debug)]
pub struct Writer(Offsets);

impl Writer {
    /// Zeroes `words` and writes the header. `alignment` is `minUniformBufferOffsetAlignment`, or
    /// 16 on the address route. Gives `None` if `words` is shorter than [`Capacity::words`] or that
    /// exceeds 4 GiB.
    pub fn new(words: &mut [u32], capacity: Capacity, alignment: u32) -> Option<Self> {
        Offsets::new(words, capacity, alignment).map(Self)
    }

    /// Forgets every command, so that a clean or cleared buffer can serve another recording.
    pub fn restart(&mut self, words: &mut [u32]) -> Option<()> {
        self.0.restart(words)
    }

    /// Zeroes what shaders wrote and keeps the commands, so that they can run again.
    pub fn clear(&self, words: &mut [u32]) -> Option<()> {
        self.0.clear(words)
    }

    /// Sets aside `count` zeroed counters that several commands can share, such as those of
    /// [`Input::Coverage`](crate::Input::Coverage). Gives their word offset, or `None` when full.
    pub fn reserve(&mut self, words: &mut [u32], count: u32) -> Option<u32> {
        self.0.reserve(words, count)
    }

    /// Writes a command's block and gives its offset in bytes, or `None` if it does not fit. That
    /// is the reserved set's dynamic offset, or else what to add to the buffer's device address.
    pub fn push(&mut self, words: &mut [u32], draw: &Draw<'_>) -> Option<u32> {
        self.0.push(words, draw, draw.modules.iter().copied())
    }

    /// On the address route, gives shaders the device address of an
    /// [`address_tree`](crate::address_tree). With 0, as at first, `device-address` is off.
    pub fn set_address_tree(&self, words: &mut [u32], address: u64) -> Option<()> {
        words.store(header::ADDRESS_TABLE, &halves(address))
    }
}

/// A [`Writer`] for any [`Memory`].
#[derive(Clone, Debug)]
pub(crate) struct Offsets {
    pub capacity: Capacity,
    /// A power of two.
    alignment: usize,
    blocks_end: usize,
    counters_start: usize,
}

impl Offsets {
    pub fn new(
        memory: &mut (impl Memory + ?Sized),
        capacity: Capacity,
        alignment: u32,
    ) -> Option<Self> {
        let length = u32::try_from(capacity.words() * 4).ok()? as usize / 4;
        let alignment = (alignment as usize)
            .div_ceil(4)
            .clamp(4, MAX_ALIGNMENT_WORDS)
            .next_power_of_two();
        memory.zero(0..length)?;
        let mut offsets = Self {
            capacity,
            alignment,
            blocks_end: 0,
            counters_start: 0,
        };
        offsets.restart(memory)?;
        Some(offsets)
    }

    pub fn restart(&mut self, memory: &mut (impl Memory + ?Sized)) -> Option<()> {
        // Blocks and counters are written over zeros, and may come to lie where these were.
        memory.zero(self.blocks_start().min(self.blocks_end)..self.blocks_end)?;
        self.blocks_end = self.blocks_start();
        self.counters_start = self.counters_end();
        memory.store(0, &self.header())
    }

    pub fn clear(&self, memory: &mut (impl Memory + ?Sized)) -> Option<()> {
        let printed = memory.word(header::PRINTF + area::USED)?;
        let end = self.printf_start() + printed.min(self.capacity.printf) as usize;
        memory.zero(self.counters_start..end)?;
        memory.store(0, &self.header())
    }

    pub fn reserve(&mut self, memory: &mut (impl Memory + ?Sized), count: u32) -> Option<u32> {
        let start = self.counters_start.checked_sub(count as usize);
        self.counters_start = start.filter(|&start| start >= self.blocks_end)?;
        memory.store(header::COUNTERS_START, &[self.counters_start as u32])?;
        Some(self.counters_start as u32)
    }

    /// `modules` stand in for the command's own.
    #[inline]
    pub fn push<'m>(
        &mut self,
        memory: &mut (impl Memory + ?Sized),
        draw: &Draw<'_>,
        modules: impl Iterator<Item = ModuleUse<'m>> + Clone,
    ) -> Option<u32> {
        let (start, needs) = (self.blocks_end, Needs::of(draw, modules.clone()));
        let end = (start + needs.block + self.alignment - 1) & !(self.alignment - 1);
        let counters = self.counters_start.checked_sub(needs.counters)?;
        if needs.block > block::MAX_WORDS || end > counters {
            return None;
        }
        draw.write(
            memory,
            modules,
            Placed {
                block: start..end,
                counters,
                slots: needs.slots,
            },
        )?;
        (self.blocks_end, self.counters_start) = (end, counters);
        memory.store(header::BLOCKS_END, &[end as u32, counters as u32])?;
        Some(4 * start as u32)
    }

    /// A results buffer that holds just what has been written to this one, and `lines` as further
    /// printf records. Shaders may be running.
    pub fn copy(&self, memory: &(impl Memory + ?Sized), lines: &[u32]) -> Option<Vec<u32>> {
        let mut words = vec![0; self.counters_end().max(self.blocks_end)];
        memory.load(0, &mut words[..self.blocks_end])?;
        memory.load(self.counters_start, &mut words[self.counters_start..])?;
        let Capacity {
            records, printf, ..
        } = self.capacity;
        for (at, start, capacity, more) in [
            (header::RECORDS, self.counters_end(), records, &[][..]),
            (header::PRINTF, self.printf_start(), printf, lines),
        ] {
            let (copied, used) = (words.len(), words[at + area::USED].min(capacity));
            words.resize(copied + used as usize, 0);
            memory.load(start, &mut words[copied..])?;
            words.extend_from_slice(more);
            let length = (words.len() - copied) as u32;
            words[at + area::START..=at + area::USED].copy_from_slice(&[
                copied as u32,
                length,
                length,
            ]);
        }
        words[header::LENGTH] = words.len() as u32;
        Some(words)
    }

    fn blocks_start(&self) -> usize {
        header::ADDRESS_ROUTE_WORDS.next_multiple_of(self.alignment)
    }

    fn counters_end(&self) -> usize {
        header::ADDRESS_ROUTE_WORDS + self.capacity.commands as usize
    }

    fn printf_start(&self) -> usize {
        self.counters_end() + self.capacity.records as usize
    }

    fn header(&self) -> [u32; header::WORDS] {
        let mut out = [0; header::WORDS];
        out[header::MAGIC] = header::MAGIC_VALUE;
        out[header::VERSION] = VERSION;
        out[header::LENGTH] = self.capacity.words() as u32;
        out[header::RECORDS + area::START] = self.counters_end() as u32;
        out[header::RECORDS + area::CAPACITY] = self.capacity.records;
        out[header::PRINTF + area::START] = self.printf_start() as u32;
        out[header::PRINTF + area::CAPACITY] = self.capacity.printf;
        out[header::BLOCKS_START] = self.blocks_start() as u32;
        out[header::BLOCKS_END] = self.blocks_end as u32;
        out[header::COUNTERS_START] = self.counters_start as u32;
        out[header::COUNTERS_END] = self.counters_end() as u32;
        out
    }
}
