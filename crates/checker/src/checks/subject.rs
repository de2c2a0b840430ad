//! What a check is shown.

use crate::state::{Bound, BoundShaders, CheckedStage, Log, Point, Shaders, State};

/// A draw, dispatch or trace that is being recorded.
pub struct Command<'a> {
    pub state: &'a State,
    pub bound: &'a Bound,
    pub log: &'a Log,
    pub point: Point,
    /// How many modules of earlier commands log their accesses.
    pub traced: usize,
}

impl<'a> Command<'a> {
    #[inline]
    pub const fn shaders(&self) -> &'a BoundShaders {
        &self.bound.shaders[self.point as usize]
    }

    /// The number that `module` gets in the script.
    pub fn trace_number(&self, module: &spv_instrument_report::Module) -> Option<u32> {
        let mut traced = self
            .shaders()
            .modules()
            .iter()
            .filter(|module| !module.manifest().trace.accesses.is_empty());
        let place = traced
            .position(|known| std::ptr::eq(&**known, module))
            .filter(|_| self.state.context.has_shadow())?;
        (self.traced + place + 1).try_into().ok()
    }
}

/// Where a finding came from.
pub struct Origin<'a> {
    pub state: &'a State,
    pub log: &'a Log,
    pub shaders: &'a Shaders,
    pub stage: &'a CheckedStage,
}
