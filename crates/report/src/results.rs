//! A results buffer together with the modules that its commands run, as every host keeps one.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{
    Capacity, DecodeError, Decoded, Draw, Input, Manifest, Memory, Module, ModuleId, ModuleRef,
    ModuleUse, Slot, decode, layout::header, writer::Offsets,
};

/// A command about to be written.
pub struct Request<'a> {
    /// All but its modules.
    pub draw: &'a Draw<'a>,
    /// The modules that it runs.
    pub modules: &'a [Arc<Module>],
    /// Whether its findings say how often they were hit.
    pub count_hits: bool,
    /// The word for an input of a module, other than its coverage counters.
    pub input: &'a dyn Fn(&Module, Input) -> u32,
}

impl Request<'_> {
    /// The [`Capacity::commands`] that is sure to hold it alone, or `None` if none does.
    pub fn words(&self) -> Option<u32> {
        let inputs = self
            .modules
            .iter()
            .flat_map(|module| &module.manifest().inputs);
        let zeros = vec![0; inputs.clone().count()];
        let (mut draw, uses) = (*self.draw, Vec::from_iter(self.uses(&zeros)));
        draw.modules = &uses;
        let mut counters = inputs.map(|input| match *input {
            Input::Coverage { counters } => counters,
            _ => 0,
        });
        counters.try_fold(draw.words()?, u32::checked_add)
    }

    /// Its modules. `inputs` holds each one's inputs in turn.
    #[inline]
    fn uses<'i>(&self, mut inputs: &'i [u32]) -> impl Iterator<Item = ModuleUse<'i>> + Clone {
        self.modules.iter().map(move |module| {
            let mut used = module.usage;
            (used.inputs, inputs) = inputs
                .split_at_checked(module.demands.inputs)
                .unwrap_or_default();
            used.count_hits = self.count_hits;
            used
        })
    }
}

/// A module that some command of the buffer runs.
struct Known {
    manifest: Arc<Manifest>,
    /// The offset of the coverage counters that its commands share.
    coverage: Option<u32>,
}

/// One results buffer, with the manifests that decode it.
pub struct ResultsBuffer<M> {
    /// Its words.
    pub memory: M,
    offsets: Offsets,
    modules: FxHashMap<(ModuleId, Slot), Known>,
    /// For the first modules of the last command: the row, and the address of its manifest in `modules`.
    recent: [Option<((ModuleId, Slot), usize)>; 4],
    inputs: Vec<u32>,
}

impl<M: Memory> ResultsBuffer<M> {
    /// As [`Writer::new`](crate::Writer::new).
    pub fn new(mut memory: M, capacity: Capacity, alignment: u32) -> Option<Self> {
        Some(Self {
            offsets: Offsets::new(&mut memory, capacity, alignment)?,
            memory,
            modules: FxHashMap::default(),
            recent: [None; 4],
            inputs: Vec::new(),
        })
    }

    /// The sizes of its areas.
    pub const fn capacity(&self) -> Capacity {
        self.offsets.capacity
    }

    /// Gives the byte offset of the command's block, or `None` where it needs another buffer.
    #[inline]
    pub fn push(&mut self, request: &Request<'_>) -> Option<u32> {
        self.inputs.clear();
        for (place, module) in request.modules.iter().enumerate() {
            let key = Some((module.row, Arc::as_ptr(module.manifest()).addr()));
            let is_known = self.recent.get(place) == Some(&key) || self.look_up(place, module);
            if !is_known || module.demands.inputs > 0 {
                self.add_module(module, request)?;
            }
        }
        let modules = request.uses(&self.inputs);
        self.offsets.push(&mut self.memory, request.draw, modules)
    }

    /// Whether `module` has been added. The command has it at `place`.
    #[inline(never)]
    fn look_up(&mut self, place: usize, module: &Module) -> bool {
        let known = self.modules.get(&module.row);
        let is_known = known.is_some_and(|known| Arc::ptr_eq(&known.manifest, module.manifest()));
        if let Some(recent) = self.recent.get_mut(place).filter(|_| is_known) {
            *recent = Some((module.row, Arc::as_ptr(module.manifest()).addr()));
        }
        is_known
    }

    /// Remembers `module` for decoding, and appends its inputs.
    #[inline(never)]
    fn add_module(&mut self, module: &Module, request: &Request<'_>) -> Option<()> {
        let known = self.modules.entry(module.row).or_insert_with(|| Known {
            manifest: Arc::clone(module.manifest()),
            coverage: None,
        });
        // Blocks hold half of a hash, so modules that agree in that half must be kept apart.
        if known.manifest.hash != module.manifest().hash {
            return None;
        }
        for &input in &module.manifest().inputs {
            self.inputs.push(match input {
                Input::Coverage { counters } => {
                    if known.coverage.is_none() {
                        known.coverage = self.offsets.reserve(&mut self.memory, counters);
                    }
                    known.coverage?
                }
                _ => (request.input)(module, input),
            });
        }
        Some(())
    }

    /// Whether shaders have written anything. They may be running.
    pub fn is_dirty(&self) -> bool {
        self.memory.word(header::DIRTY) != Some(0)
    }

    /// A buffer of just what has been written, with `lines` as further printf records.
    pub fn copy(&self, lines: &[u32]) -> Vec<u32> {
        self.offsets.copy(&self.memory, lines).unwrap_or_default()
    }

    /// Decodes a [`copy`](Self::copy).
    pub fn decode(&self, copy: &[u32]) -> Result<Decoded, DecodeError> {
        let manifest_of = |row: ModuleRef| Some(&*self.modules.get(&(row.id, row.slot))?.manifest);
        decode(copy, manifest_of)
    }

    /// The manifests of its commands' modules.
    pub fn manifests(&self) -> impl Iterator<Item = &Arc<Manifest>> {
        self.modules.values().map(|known| &known.manifest)
    }

    /// Zeroes what shaders wrote.
    pub fn clear(&mut self) {
        self.offsets.clear(&mut self.memory);
    }

    /// Forgets every command.
    pub fn restart(&mut self) {
        if self.is_dirty() {
            self.clear();
        }
        self.offsets.restart(&mut self.memory);
        self.modules.clear();
        self.recent = [None; 4];
    }
}
