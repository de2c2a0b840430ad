//! One results buffer with its descriptor sets.

use std::{ops::Range, sync::Arc};

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_report::{
    Capacity, Draw, Input, ModuleId, ModuleUse, Slot, Writer, is_clean,
    layout::{area, header},
};

use crate::{Module, memory::MappedBuffer};

/// A command about to be written.
pub(crate) struct Request<'a> {
    /// All but its modules.
    pub draw: &'a Draw<'a>,
    pub modules: &'a [Arc<Module>],
    pub count_hits: bool,
    pub descriptor_count: &'a dyn Fn(u32, u32) -> Option<u32>,
}

impl Request<'_> {
    /// Its modules. `inputs` holds each one's inputs in turn.
    #[inline]
    pub fn uses<'i>(&self, mut inputs: &'i [u32]) -> impl Iterator<Item = ModuleUse<'i>> + Clone {
        self.modules.iter().map(move |module| {
            let mut used = module.usage;
            (used.inputs, inputs) = inputs.split_at_checked(module.inputs).unwrap_or_default();
            used.count_hits = self.count_hits;
            used
        })
    }
}

/// A module that some command of a chunk runs.
pub(crate) struct Resident {
    pub module: Arc<Module>,
    /// The offset of the coverage counters that its commands share.
    coverage: Option<u32>,
}

pub(crate) type Residents = FxHashMap<(ModuleId, Slot), Resident>;

pub(crate) struct Chunk {
    pub buffer: MappedBuffer,
    pub capacity: Capacity,
    pub writer: Writer,
    pub residents: Residents,
    /// The last one serves the latest block.
    pub sets: Vec<vk::DescriptorSet>,
    /// The byte at which the last set's range of blocks starts.
    pub window: u32,
    inputs: Vec<u32>,
}

impl Chunk {
    pub fn new(mut buffer: MappedBuffer, capacity: Capacity, alignment: u32) -> Option<Self> {
        Some(Self {
            writer: Writer::new(buffer.words(), capacity, alignment)?,
            buffer,
            capacity,
            residents: FxHashMap::default(),
            sets: Vec::new(),
            window: 0,
            inputs: Vec::new(),
        })
    }

    /// Gives the bytes of the command's block, or `None` where it needs another chunk.
    #[inline]
    pub fn push(&mut self, request: &Request<'_>) -> Option<Range<u32>> {
        self.inputs.clear();
        for module in request.modules {
            let resident = self.residents.get(&module.row);
            let is_settled = resident
                .is_some_and(|known| Arc::ptr_eq(known.module.manifest(), module.manifest()));
            if !is_settled || module.inputs > 0 {
                self.admit(module, request)?;
            }
        }
        let modules = request.uses(&self.inputs);
        self.writer
            .push_with(self.buffer.words(), request.draw, modules)
    }

    /// Remembers `module` for decoding, and appends its inputs.
    #[inline(never)]
    fn admit(&mut self, module: &Arc<Module>, request: &Request<'_>) -> Option<()> {
        if module.prints && self.capacity.printf == 0 {
            return None;
        }
        let resident = self
            .residents
            .entry(module.row)
            .or_insert_with(|| Resident {
                module: Arc::clone(module),
                coverage: None,
            });
        // Blocks hold half of a hash, so modules that agree in that half must be kept apart.
        if resident.module.manifest().hash != module.manifest().hash {
            return None;
        }
        for input in &module.manifest().inputs {
            self.inputs.push(match *input {
                Input::DescriptorCount { set, binding } => (request.descriptor_count)(set, binding)
                    .map_or(0, |count| count.wrapping_add(1)),
                Input::Coverage { counters } => {
                    if resident.coverage.is_none() {
                        resident.coverage = self.writer.reserve(self.buffer.words(), counters);
                    }
                    resident.coverage?
                }
                _ => 0,
            });
        }
        Some(())
    }

    /// Whether shaders have written anything, while they may be running.
    pub fn is_dirty(&self) -> bool {
        self.buffer.sample(header::DIRTY + 1).last() != Some(0)
    }

    /// A copy of the buffer while shaders may be writing it. The unused part of the printf area,
    /// which is most of a buffer that has one, is not read.
    pub fn sample(&self) -> Vec<u32> {
        let Capacity {
            commands,
            records,
            printf,
            ..
        } = self.capacity;
        let printed = self
            .buffer
            .sample(header::PRINTF + area::USED + 1)
            .last()
            .unwrap_or(0);
        let used =
            header::WORDS + commands as usize + records as usize + printed.min(printf) as usize;
        let mut words = vec![0; self.capacity.words() as usize];
        for (copy, word) in words.iter_mut().zip(self.buffer.sample(used)) {
            *copy = word;
        }
        words
    }

    /// Zeroes what shaders wrote.
    pub fn clear(&mut self) {
        self.writer.clear(self.buffer.words());
    }

    /// Forgets every command.
    pub fn restart(&mut self) {
        if !is_clean(self.buffer.words()) {
            self.clear();
        }
        self.writer.restart(self.buffer.words());
        self.residents.clear();
    }
}
