//! A command as its draw block describes it.

use crate::{
    CommandKind, FetchLimit, InputRate, Manifest, Memory, ModuleId, Slot,
    descriptor::SetRow,
    layout::{VERSION, block, fetch, slot},
};

/// The most that `minUniformBufferOffsetAlignment` can be, in words.
pub(crate) const MAX_ALIGNMENT_WORDS: usize = 64;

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
    /// On the address route: the 8 bytes that the host would have pushed where the address goes.
    pub displaced: [u8; 8],
    /// The bound sets, for shaders that check their descriptors.
    #[doc(hidden)]
    pub sets: &'a [SetRow],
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
            displaced: [0; 8],
            sets: &[],
        }
    }

    /// Where its slots start in its block.
    #[inline]
    const fn slots_start(&self) -> usize {
        block::ADDRESS_ROUTE_WORDS + self.sets.len() * block::SET_WORDS
    }

    /// The [`Capacity::commands`](crate::Capacity) that is sure to hold this command alone, or `None` where its
    /// block would exceed [`BLOCK_BYTES`](crate::BLOCK_BYTES).
    pub fn words(&self) -> Option<u32> {
        let needs = Needs::of(self, self.modules.iter().copied());
        let words = needs.block + needs.counters + 2 * MAX_ALIGNMENT_WORDS;
        u32::try_from(words)
            .ok()
            .filter(|_| needs.block <= block::MAX_WORDS)
    }
}

/// The room that a command takes.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    pub slots: usize,
    /// Words, without padding.
    pub block: usize,
    pub counters: usize,
}

impl Needs {
    #[inline]
    pub fn of<'m>(draw: &Draw<'_>, modules: impl Iterator<Item = ModuleUse<'m>>) -> Self {
        let (mut slots, mut inputs, mut counters) = (0, 0, 0);
        for module in modules {
            slots = slots.max(usize::from(module.slot.0) + 1);
            inputs += module.inputs.len();
            counters += module.counter_words();
        }
        Self {
            slots,
            block: draw.slots_start()
                + slots * slot::WORDS
                + draw.fetches.len() * fetch::WORDS
                + inputs,
            counters,
        }
    }
}

/// Where a command's block and counters go.
pub(crate) struct Placed {
    pub block: std::ops::Range<usize>,
    pub counters: usize,
    pub slots: usize,
}

impl Draw<'_> {
    /// Writes its block over zeros.
    #[inline]
    pub(crate) fn write<'m>(
        &self,
        memory: &mut (impl Memory + ?Sized),
        modules: impl Iterator<Item = ModuleUse<'m>>,
        place: Placed,
    ) -> Option<()> {
        let Placed {
            block,
            mut counters,
            slots,
        } = place;
        for (number, row) in self.sets.iter().enumerate() {
            let offset = block::ADDRESS_ROUTE_WORDS + number * block::SET_WORDS;
            memory.store(block.start + offset, &row.0)?;
        }
        let fetches = self.slots_start() + slots * slot::WORDS;
        let (mut next, mut vertices, mut instances) = (fetches, u32::MAX, u32::MAX);
        for limit in self.fetches {
            match limit.rate() {
                InputRate::Vertex => vertices = vertices.min(limit.elements()),
                InputRate::Instance { .. } => instances = instances.min(limit.elements()),
            }
            memory.store(block.start + next, &limit.words())?;
            next += fetch::WORDS;
        }
        for module in modules {
            let mut row = [0; slot::WORDS];
            row[slot::BITS] = counters as u32;
            row[slot::MODULE] = module.id.0;
            if module.count_hits {
                row[slot::HITS] = (counters + module.bit_words()) as u32;
            }
            if !module.inputs.is_empty() {
                row[slot::INPUTS] = next as u32;
                memory.store(block.start + next, module.inputs)?;
                next += module.inputs.len();
            }
            let offset = self.slots_start() + usize::from(module.slot.0) * slot::WORDS;
            memory.store(block.start + offset, &row)?;
            counters += module.counter_words();
        }

        let mut head = [0; block::ADDRESS_ROUTE_WORDS];
        head[block::VERSION] = VERSION;
        head[block::LENGTH] = block.len() as u32;
        head[block::OWN_OFFSET] = block.start as u32;
        head[block::COMMAND_INDEX] = self.index;
        head[block::COMMAND_KIND] = self.kind as u32;
        head[block::FIRST_INSTANCE] = self.first_instance;
        head[block::NOT_VERTEX_LIMIT] = !vertices;
        head[block::NOT_INSTANCE_LIMIT] = !instances;
        head[block::SLOTS] = self.slots_start() as u32;
        head[block::SET_COUNT] = self.sets.len() as u32;
        head[block::SLOT_COUNT] = slots as u32;
        head[block::FETCHES] = fetches as u32;
        head[block::FETCH_COUNT] = self.fetches.len() as u32;
        [head[block::DISPLACED], head[block::DISPLACED + 1]] = bytemuck::cast(self.displaced);
        memory.store(block.start, &head)
    }
}
