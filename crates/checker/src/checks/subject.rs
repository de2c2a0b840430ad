//! What a check is shown.

use crate::state::{Bound, BoundShaders, CheckedStage, Log, Point, Shaders, State};

/// A draw, dispatch or trace that is being recorded.
pub struct Command<'a> {
    pub state: &'a State,
    pub bound: &'a Bound,
    pub log: &'a Log,
    pub point: Point,
}

impl<'a> Command<'a> {
    #[inline]
    pub const fn shaders(&self) -> &'a BoundShaders {
        &self.bound.shaders[self.point as usize]
    }
}

/// Where a finding came from.
pub struct Origin<'a> {
    pub state: &'a State,
    pub log: &'a Log,
    pub shaders: &'a Shaders,
    pub stage: &'a CheckedStage,
}
