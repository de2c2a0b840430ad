//! The host's side of the results buffer: its header, and one draw block per command.

use std::ops::Range;

use crate::{
    CommandKind, FetchLimit, InputRate, Manifest, ModuleId, Slot,
    layout::{VERSION, area, block, fetch, header, slot},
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
}

impl Capacity {
    /// Areas of these many words.
    pub const fn new(commands: u32, records: u32, printf: u32) -> Self {
        Self {
            commands,
            records,
            printf,
        }
    }

    /// The words of the whole buffer, which leaves the last block's descriptor in range.
    pub fn words(self) -> u64 {
        let tail = (u64::from(self.records) + u64::from(self.printf)).max(block::MAX_WORDS as u64);
        header::WORDS as u64 + u64::from(self.commands) + tail
    }
}

/// An instrumented module that a command runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ModuleUse<'a> {
    /// The slot of the entry point that runs.
    pub slot: Slot,
    /// Whether findings say how often they were hit, which costs a word per site.
    pub count_hits: bool,
    /// A word for each of [`Manifest::inputs`], or nothing to leave them all off.
    pub inputs: &'a [u32],
    id: ModuleId,
    sites: usize,
}

impl ModuleUse<'_> {
    /// The module of `manifest` in `slot`, with hits counted and no inputs.
    pub fn new(manifest: &Manifest, slot: Slot) -> Self {
        let (id, sites) = (manifest.hash.id(), manifest.sites.len());
        Self {
            slot,
            count_hits: true,
            inputs: &[],
            id,
            sites,
        }
    }

    #[inline]
    fn bit_words(&self) -> usize {
        self.sites.div_ceil(32)
    }

    #[inline]
    fn counter_words(&self) -> usize {
        self.bit_words() + if self.count_hits { self.sites } else { 0 }
    }
}

/// One draw, dispatch or trace.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Draw<'a> {
    /// Which command it is.
    pub kind: CommandKind,
    /// Its place among the draws and dispatches of its command buffer.
    pub index: u32,
    /// Its instrumented modules.
    pub modules: &'a [ModuleUse<'a>],
    /// The limits of the vertex bindings that it reads.
    pub fetches: &'a [FetchLimit],
    /// `firstInstance`, for modules that were instrumented not to read `BaseInstance`.
    pub first_instance: u32,
}

impl<'a> Draw<'a> {
    /// A command with no vertex bindings to check.
    pub const fn new(kind: CommandKind, index: u32, modules: &'a [ModuleUse<'a>]) -> Self {
        Self {
            kind,
            index,
            modules,
            fetches: &[],
            first_instance: 0,
        }
    }

    /// The [`Capacity::commands`] that is sure to hold this command alone, or `None` where its
    /// block would exceed [`BLOCK_BYTES`].
    pub fn words(&self) -> Option<u32> {
        let needs = Needs::of(self, self.modules.iter().copied());
        let words = needs.block + needs.counters + 2 * Writer::MAX_ALIGNMENT_WORDS;
        u32::try_from(words)
            .ok()
            .filter(|_| needs.block <= block::MAX_WORDS)
    }
}

/// The room that a command takes.
#[derive(Clone, Copy)]
struct Needs {
    slots: usize,
    /// Words, without padding.
    block: usize,
    counters: usize,
}

impl Needs {
    #[inline]
    fn of<'m>(draw: &Draw<'_>, modules: impl Iterator<Item = ModuleUse<'m>>) -> Self {
        let (mut slots, mut inputs, mut counters) = (0, 0, 0);
        for module in modules {
            slots = slots.max(usize::from(module.slot.0) + 1);
            inputs += module.inputs.len();
            counters += module.counter_words();
        }
        Self {
            slots,
            block: block::WORDS + slots * slot::WORDS + draw.fetches.len() * fetch::WORDS + inputs,
            counters,
        }
    }
}

/// Lays out one results buffer. It keeps its own offsets, since a shader can damage the buffer's.
///
/// Blocks grow up from the header, and the bits and counters that shaders write grow down to
/// meet them. Nothing here allocates.
#[derive(Clone, Debug)]
pub struct Writer {
    capacity: Capacity,
    /// A power of two.
    alignment: usize,
    blocks_end: usize,
    counters_start: usize,
}

impl Writer {
    const MAX_ALIGNMENT_WORDS: usize = 64;

    /// Zeroes `words` and writes the header. `alignment` is `minUniformBufferOffsetAlignment`.
    /// Gives `None` if `words` is shorter than [`Capacity::words`] or that exceeds 4 GiB.
    pub fn new(words: &mut [u32], capacity: Capacity, alignment: u32) -> Option<Self> {
        let length = u32::try_from(capacity.words() * 4).ok()? as usize / 4;
        let alignment = (alignment as usize)
            .div_ceil(4)
            .clamp(4, Self::MAX_ALIGNMENT_WORDS)
            .next_power_of_two();
        words.get_mut(..length)?.fill(0);
        let mut writer = Self {
            capacity,
            alignment,
            blocks_end: 0,
            counters_start: 0,
        };
        writer.restart(words)?;
        Some(writer)
    }

    /// Forgets every command, so that a clean or cleared buffer can serve another recording.
    pub fn restart(&mut self, words: &mut [u32]) -> Option<()> {
        // Blocks and counters are written over zeros, and may come to lie where these were.
        words.get_mut(..self.blocks_end)?.fill(0);
        self.blocks_end = self.blocks_start();
        self.counters_start = self.counters_end();
        self.write_header(words)
    }

    /// Zeroes what shaders wrote and keeps the commands, so that they can run again.
    pub fn clear(&self, words: &mut [u32]) -> Option<()> {
        let printf = self.counters_end() + self.capacity.records as usize;
        let printed = *words.get(header::PRINTF + area::USED)?;
        let end = printf + printed.min(self.capacity.printf) as usize;
        words.get_mut(self.counters_start..end)?.fill(0);
        self.write_header(words)
    }

    /// Sets aside `count` zeroed counters that several commands can share, such as those of
    /// [`Input::Coverage`](crate::Input::Coverage). Gives their word offset, or `None` when full.
    pub fn reserve(&mut self, words: &mut [u32], count: u32) -> Option<u32> {
        let start = self.counters_start.checked_sub(count as usize);
        self.counters_start = start.filter(|&start| start >= self.blocks_end)?;
        *words.get_mut(header::COUNTERS_START)? = self.counters_start as u32;
        Some(self.counters_start as u32)
    }

    /// Writes a command's block and gives its dynamic offset in bytes, or `None` if it does not fit.
    pub fn push(&mut self, words: &mut [u32], draw: &Draw<'_>) -> Option<u32> {
        let bytes = self.push_with(words, draw, draw.modules.iter().copied())?;
        Some(bytes.start)
    }

    /// The same with `modules` in the place of the command's own. Gives the block's bytes.
    #[doc(hidden)]
    #[inline]
    pub fn push_with<'m>(
        &mut self,
        words: &mut [u32],
        draw: &Draw<'_>,
        modules: impl Iterator<Item = ModuleUse<'m>> + Clone,
    ) -> Option<Range<u32>> {
        let (start, needs) = (self.blocks_end, Needs::of(draw, modules.clone()));
        let end = (start + needs.block + self.alignment - 1) & !(self.alignment - 1);
        let counters = self.counters_start.checked_sub(needs.counters)?;
        if needs.block > block::MAX_WORDS || end > counters {
            return None;
        }
        let out = words.get_mut(start..end)?;
        let fetches = block::WORDS + needs.slots * slot::WORDS;
        write_head(out, draw, start, needs.slots)?;
        let inputs = write_fetches(out, draw.fetches, fetches)?;
        write_rows(out, modules, inputs, counters)?;
        (self.blocks_end, self.counters_start) = (end, counters);
        let header = words.first_chunk_mut::<{ header::WORDS }>()?;
        header[header::BLOCKS_END] = end as u32;
        header[header::COUNTERS_START] = counters as u32;
        Some(4 * start as u32..4 * end as u32)
    }

    fn blocks_start(&self) -> usize {
        header::WORDS.next_multiple_of(self.alignment)
    }

    fn counters_end(&self) -> usize {
        header::WORDS + self.capacity.commands as usize
    }

    fn write_header(&self, words: &mut [u32]) -> Option<()> {
        let out = words.first_chunk_mut::<{ header::WORDS }>()?;
        let records = self.counters_end() as u32;
        out.fill(0);
        out[header::MAGIC] = header::MAGIC_VALUE;
        out[header::VERSION] = VERSION;
        out[header::LENGTH] = self.capacity.words() as u32;
        out[header::RECORDS + area::START] = records;
        out[header::RECORDS + area::CAPACITY] = self.capacity.records;
        out[header::PRINTF + area::START] = records + self.capacity.records;
        out[header::PRINTF + area::CAPACITY] = self.capacity.printf;
        out[header::BLOCKS_START] = self.blocks_start() as u32;
        out[header::BLOCKS_END] = self.blocks_end as u32;
        out[header::COUNTERS_START] = self.counters_start as u32;
        out[header::COUNTERS_END] = records;
        Some(())
    }
}

// These fill in a block that is still zeroed.

#[inline]
fn write_head(out: &mut [u32], draw: &Draw<'_>, own_offset: usize, slots: usize) -> Option<()> {
    let length = out.len() as u32;
    let head = out.first_chunk_mut::<{ block::WORDS }>()?;
    head[block::VERSION] = VERSION;
    head[block::LENGTH] = length;
    head[block::OWN_OFFSET] = own_offset as u32;
    head[block::COMMAND_INDEX] = draw.index;
    head[block::COMMAND_KIND] = draw.kind as u32;
    head[block::FIRST_INSTANCE] = draw.first_instance;
    head[block::SLOTS] = block::WORDS as u32;
    head[block::SLOT_COUNT] = slots as u32;
    head[block::FETCHES] = (block::WORDS + slots * slot::WORDS) as u32;
    head[block::FETCH_COUNT] = draw.fetches.len() as u32;
    Some(())
}

/// Gives the offset past the last entry.
#[inline]
fn write_fetches(out: &mut [u32], fetches: &[FetchLimit], mut next: usize) -> Option<usize> {
    let (mut vertices, mut instances) = (u32::MAX, u32::MAX);
    for limit in fetches {
        match limit.rate() {
            InputRate::Vertex => vertices = vertices.min(limit.elements()),
            InputRate::Instance { .. } => instances = instances.min(limit.elements()),
        }
        *out.get_mut(next..)?.first_chunk_mut()? = limit.words();
        next += fetch::WORDS;
    }
    let head = out.first_chunk_mut::<{ block::WORDS }>()?;
    head[block::NOT_VERTEX_LIMIT] = !vertices;
    head[block::NOT_INSTANCE_LIMIT] = !instances;
    Some(next)
}

#[inline]
fn write_rows<'m>(
    out: &mut [u32],
    modules: impl Iterator<Item = ModuleUse<'m>>,
    mut inputs: usize,
    mut counters: usize,
) -> Option<()> {
    for module in modules {
        let mut row = [0; slot::WORDS];
        row[slot::BITS] = counters as u32;
        row[slot::MODULE] = module.id.0;
        if module.count_hits {
            row[slot::HITS] = (counters + module.bit_words()) as u32;
        }
        if !module.inputs.is_empty() {
            row[slot::INPUTS] = inputs as u32;
            let end = inputs + module.inputs.len();
            out.get_mut(inputs..end)?.copy_from_slice(module.inputs);
            inputs = end;
        }
        let place = block::WORDS + usize::from(module.slot.0) * slot::WORDS;
        *out.get_mut(place..)?.first_chunk_mut()? = row;
        counters += module.counter_words();
    }
    Some(())
}
