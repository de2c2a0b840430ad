//! Checks.

use crate::shared::Context;

pub(super) fn run(_: &mut Context<'_>) {}
