//! The bugs of invocations that should agree and do not. docs/divergence.md gives the methods.

mod barriers;
mod derivatives;
mod non_uniform;
mod partings;

use std::cell::LazyCell;

use crate::{analysis::Uniformity, emit::Context};

/// The analysis runs only for a module that has something to check.
type LazyUniformity<'a, 'm> = LazyCell<Uniformity<'m>, Box<dyn FnOnce() -> Uniformity<'m> + 'a>>;

pub(super) fn run(context: &mut Context<'_>) {
    let program = context.program;
    let uniformity: LazyUniformity<'_, '_> = LazyCell::new(Box::new(|| Uniformity::new(program)));
    non_uniform::run(context, &uniformity);
    barriers::run(context, &uniformity);
    derivatives::run(context, &uniformity);
}
