//! What a debugger gives: breaks, breakpoints, printf and coverage.

mod debug_break;

use crate::{Error, shared::Context};

pub(super) fn run(context: &mut Context<'_>) -> Result<(), Error> {
    debug_break::run(context);
    Ok(())
}
