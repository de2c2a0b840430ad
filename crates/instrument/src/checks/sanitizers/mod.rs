//! The bugs that show on one vendor's GPU only: undefined arithmetic, NaNs and data races.

mod divide_by_zero;
mod undefined_math;

use crate::shared::{Context, Uses};

pub(super) fn run(context: &mut Context<'_>) {
    let uses = Uses::new(context.program);
    divide_by_zero::run(context, &uses);
    undefined_math::run(context, &uses);
}
