//! An instrumented entry point, ready to be used by many commands.

use std::sync::Arc;

use crate::{
    Check, EntryPoint, Input, Manifest, ModuleId, ModuleUse, Slot, Stage, Value, layout::record,
};

/// One instrumented entry point of a module.
#[derive(Debug)]
pub struct Module {
    manifest: Arc<Manifest>,
    entry: EntryPoint,
    /// What a draw block's row says of this module.
    pub(crate) row: (ModuleId, Slot),
    pub(crate) usage: ModuleUse<'static>,
    /// What a host would otherwise find in the manifest at each command.
    #[doc(hidden)]
    pub demands: Demands,
}

/// What a module asks of each command that runs it.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// How many sites it has.
    pub sites: usize,
    /// How many inputs it has.
    pub inputs: usize,
    /// The words of records if every site fires.
    pub record_words: u32,
    /// Whether it needs a printf area.
    pub prints: bool,
    /// Whether it needs its hits counted.
    pub has_breakpoints: bool,
    /// Whether it needs the address table.
    pub follows_addresses: bool,
}

impl Module {
    /// Gives `None` where the entry point was left unchanged, and so needs nothing from the host.
    pub fn new(manifest: &Arc<Manifest>, entry: &str, stage: Stage) -> Option<Arc<Self>> {
        let entry = manifest.entry_point(entry, stage)?.clone();
        let messages =
            (manifest.sites.iter()).filter_map(|site| manifest.messages.get(site.message as usize));
        let values =
            messages.map(|message| message.values.iter().map(Value::end).max().unwrap_or(0));
        let is_mapped = |input: &Input| matches!(input, Input::MappedAddress { .. });
        Some(Arc::new(Self {
            row: (manifest.hash.id(), entry.slot),
            usage: ModuleUse::new(manifest, entry.slot),
            entry,
            demands: Demands {
                sites: manifest.sites.len(),
                inputs: manifest.inputs.len(),
                record_words: values.fold(0, |sum, words| {
                    words
                        .saturating_add(sum)
                        .saturating_add(record::WORDS as u32)
                }),
                prints: manifest.uses(Check::Printf),
                has_breakpoints: manifest.uses(Check::Breakpoint),
                follows_addresses: manifest.uses(Check::DeviceAddress)
                    || manifest.inputs.iter().any(is_mapped),
            },
            manifest: Arc::clone(manifest),
        }))
    }

    /// The module's manifest.
    pub const fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    /// The entry point.
    pub const fn entry(&self) -> &EntryPoint {
        &self.entry
    }
}
