//! One results buffer with its descriptor set.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_report::{Capacity, Draw, Input, ModuleId, ModuleUse, Slot, Writer, is_clean};

use crate::{Module, memory::MappedBuffer};

/// What to bind as the reserved set for one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The descriptor set.
    pub set: vk::DescriptorSet,
    /// Its one dynamic offset.
    pub offset: u32,
}

/// A command about to be written.
pub(crate) struct Request<'a> {
    /// All but its modules.
    pub draw: Draw<'a>,
    pub modules: &'a [Arc<Module>],
    pub count_hits: bool,
    pub descriptor_count: &'a dyn Fn(u32, u32) -> Option<u32>,
}

impl Request<'_> {
    /// Calls `then` with the whole command. `inputs` holds each module's inputs in turn.
    pub fn with_inputs<T>(&self, mut inputs: &[u32], then: impl FnOnce(&Draw<'_>) -> T) -> T {
        let uses = self.modules.iter().map(|module| {
            let mut used = ModuleUse::new(module.manifest(), module.entry().slot);
            let count = module.manifest().inputs.len();
            (used.inputs, inputs) = inputs.split_at_checked(count).unwrap_or_default();
            used.count_hits = self.count_hits;
            used
        });
        let uses: SmallVec<[_; 6]> = uses.collect();
        let mut draw = self.draw;
        draw.modules = &uses;
        then(&draw)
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

    set: vk::DescriptorSet,
    inputs: Vec<u32>,
}

impl Chunk {
    pub fn new(
        mut buffer: MappedBuffer,
        set: vk::DescriptorSet,
        capacity: Capacity,
        alignment: u32,
    ) -> Option<Self> {
        Some(Self {
            writer: Writer::new(buffer.words(), capacity, alignment)?,
            buffer,
            capacity,
            residents: FxHashMap::default(),

            set,
            inputs: Vec::new(),
        })
    }

    /// Gives `None` where the command needs another chunk.
    pub fn push(&mut self, request: &Request<'_>) -> Option<Binding> {
        self.inputs.clear();
        for module in request.modules {
            self.admit(module, request)?;
        }
        let offset = request.with_inputs(&self.inputs, |draw| {
            self.writer.push(self.buffer.words(), draw)
        })?;
        let set = self.set;
        Some(Binding { set, offset })
    }

    /// Remembers `module` for decoding, and appends its inputs.
    fn admit(&mut self, module: &Arc<Module>, request: &Request<'_>) -> Option<()> {
        if module.prints && self.capacity.printf == 0 {
            return None;
        }
        let resident = self
            .residents
            .entry(module.row())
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
