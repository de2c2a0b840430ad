//! The bugs that show on one vendor's GPU only: undefined arithmetic, NaNs and data races.

mod divide_by_zero;
mod nan_output;
mod shared_race;
mod undefined_math;

use spv_instrument_ir::Module;

use crate::{
    analysis::{ElementName, Path, PathStep, Uses},
    emit::Context,
};

pub(super) fn run(context: &mut Context<'_>) {
    let uses = Uses::new(context.program);
    divide_by_zero::run(context, &uses);
    undefined_math::run(context, &uses);
    nan_output::run(context);
    shared_race::run(context, &uses);
}

/// The user's name for what `path` reaches, with its first run-time index as the value `index`.
fn element_name(input: &Module, path: &Path) -> ElementName {
    let is_dynamic = |step: &PathStep| input.constant(step.index).is_none();
    path.name(input, path.steps.iter().position(is_dynamic))
}
