//! An instrumented entry point, ready to be used by many commands.

use std::sync::Arc;

use spv_instrument_report::{Check, EntryPoint, Manifest, ModuleId, ModuleUse, Slot, Stage};

/// One instrumented entry point of a module.
#[derive(Debug)]
pub struct Module {
    manifest: Arc<Manifest>,
    entry: EntryPoint,
    /// What a draw block's row says of this module.
    pub(crate) row: (ModuleId, Slot),
    pub(crate) usage: ModuleUse<'static>,
    pub(crate) sites: usize,
    pub(crate) inputs: usize,
    pub(crate) prints: bool,
    pub(crate) has_breakpoints: bool,
    pub(crate) follows_addresses: bool,
}

impl Module {
    /// Gives `None` where the entry point was left unchanged, and so needs nothing from the host.
    pub fn new(manifest: &Arc<Manifest>, entry: &str, stage: Stage) -> Option<Arc<Self>> {
        let entry = manifest.entry_point(entry, stage)?.clone();
        Some(Arc::new(Self {
            row: (manifest.hash.id(), entry.slot),
            usage: ModuleUse::new(manifest, entry.slot),
            sites: manifest.sites.len(),
            inputs: manifest.inputs.len(),
            entry,
            prints: manifest.uses(Check::Printf),
            has_breakpoints: manifest.uses(Check::Breakpoint),
            follows_addresses: manifest.uses(Check::DeviceAddress),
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
