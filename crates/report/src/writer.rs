//! The host's side of the results buffer: its header, and one draw block per command.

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

    fn bit_words(&self) -> usize {
        self.sites.div_ceil(32)
    }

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

    fn slot_count(&self) -> usize {
        self.modules
            .iter()
            .map(|module| usize::from(module.slot.0) + 1)
            .max()
            .unwrap_or(0)
    }

    fn block_words(&self) -> usize {
        let inputs: usize = self.modules.iter().map(|module| module.inputs.len()).sum();
        block::WORDS + self.slot_count() * slot::WORDS + self.fetches.len() * fetch::WORDS + inputs
    }

    fn counter_words(&self) -> usize {
        self.modules.iter().map(ModuleUse::counter_words).sum()
    }

    /// The [`Capacity::commands`] that is sure to hold this command alone, or `None` where its
    /// block would exceed [`BLOCK_BYTES`].
    pub fn words(&self) -> Option<u32> {
        let words = self.block_words() + self.counter_words() + 2 * Writer::MAX_ALIGNMENT_WORDS;
        u32::try_from(words)
            .ok()
            .filter(|_| self.block_words() <= block::MAX_WORDS)
    }
}

/// Lays out one results buffer. It keeps its own offsets, since a shader can damage the buffer's.
///
/// Blocks grow up from the header, and the bits and counters that shaders write grow down to
/// meet them. Nothing here allocates.
#[derive(Clone, Debug)]
pub struct Writer {
    capacity: Capacity,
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
            .clamp(4, Self::MAX_ALIGNMENT_WORDS);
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
        // Counters must start at zero, and may come to lie where these blocks were.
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
        let (start, used) = (self.blocks_end, draw.block_words());
        let length = used.next_multiple_of(self.alignment);
        let counters = self.counters_start.checked_sub(draw.counter_words())?;
        if used > block::MAX_WORDS || start + length > counters {
            return None;
        }
        let out = words.get_mut(start..start + length)?;
        write_block(out, draw, start, counters);
        self.blocks_end = start + length;
        self.counters_start = counters;
        words[header::BLOCKS_END] = self.blocks_end as u32;
        words[header::COUNTERS_START] = counters as u32;
        Some(4 * start as u32)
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

/// Fills `out`, which is at least `draw.block_words()` long.
fn write_block(out: &mut [u32], draw: &Draw<'_>, own_offset: usize, mut counters: usize) {
    let fetches = block::WORDS + draw.slot_count() * slot::WORDS;
    out[..fetches].fill(0);
    out[block::VERSION] = VERSION;
    out[block::LENGTH] = out.len() as u32;
    out[block::OWN_OFFSET] = own_offset as u32;
    out[block::COMMAND_INDEX] = draw.index;
    out[block::COMMAND_KIND] = draw.kind as u32;
    out[block::FIRST_INSTANCE] = draw.first_instance;
    out[block::SLOTS] = block::WORDS as u32;
    out[block::SLOT_COUNT] = draw.slot_count() as u32;
    out[block::FETCHES] = fetches as u32;
    out[block::FETCH_COUNT] = draw.fetches.len() as u32;

    let mut next = fetches;
    for limit in draw.fetches {
        let tightest = match limit.rate() {
            InputRate::Vertex => block::NOT_VERTEX_LIMIT,
            InputRate::Instance { .. } => block::NOT_INSTANCE_LIMIT,
        };
        out[tightest] = out[tightest].max(!limit.elements());
        out[next..][..fetch::WORDS].copy_from_slice(&limit.words());
        next += fetch::WORDS;
    }

    for module in draw.modules {
        let row = block::WORDS + usize::from(module.slot.0) * slot::WORDS;
        out[row + slot::BITS] = counters as u32;
        out[row + slot::MODULE] = module.id.0;
        if module.count_hits {
            out[row + slot::HITS] = (counters + module.bit_words()) as u32;
        }
        if !module.inputs.is_empty() {
            out[row + slot::INPUTS] = next as u32;
            out[next..][..module.inputs.len()].copy_from_slice(module.inputs);
        }
        next += module.inputs.len();
        counters += module.counter_words();
    }
}
