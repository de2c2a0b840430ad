//! Tests a run of accesses, or a loop's whole range, once, and then runs a copy without those tests.
//!
//! A guard costs a branch, keeps loads from being merged and makes each wait for the last. The checked
//! code stays as it is, and runs whenever the one test cannot tell that nothing fails. So a fast path
//! changes no finding and no result.

mod copies;
mod premises;
mod rolled;

mod spans;

use spv_instrument_ir::{Id, Inst, Region};
use spv_instrument_report::{Check, Site};

use crate::{
    analysis::may_abort,
    emit::{Context, GuardEnds},
};
use spans::Span;

/// Call it once the guards are applied, and every instruction of the input has its last form.
pub(crate) fn add(context: &mut Context<'_>, guard_ends: &GuardEnds) {
    let mut expected = std::mem::take(&mut context.expected);
    // These add much code that a copy would keep, and so double what is slowest to compile.
    let is_bulky = |site: &Site| {
        matches!(
            site.check,
            Check::SharedRace | Check::NanOutput | Check::Breakpoint | Check::Uninitialized
        )
    };
    let has_bulk = context.options.eager
        || !context.manifest.trace.accesses.is_empty()
        || context.manifest.sites.iter().any(is_bulky);
    // These have changed the blocks beyond what the input tells, or need each quad whole.
    let is_rerouted =
        |site: &Site| matches!(site.check, Check::EndlessLoop | Check::DivergentDerivative);
    if has_bulk || may_abort(context.input) || context.manifest.sites.iter().any(is_rerouted) {
        return;
    }
    expected.retain(|&(_, valid)| context.module.constant(valid).is_none());
    expected.sort_unstable();
    expected.dedup();
    let input = context.input;
    for tests in expected.chunk_by(|a, b| input.function_of(a.0) == input.function_of(b.0)) {
        add_to_function(context, tests, guard_ends);
    }
}

fn add_to_function(
    context: &mut Context<'_>,
    tests: &[(Inst, Id)],
    guard_ends: &GuardEnds,
) -> Option<()> {
    let function = context.input.function_of(tests.first()?.0)?;
    let spans = spans::choose(context, function, tests, guard_ends)?;
    let regions = Vec::from_iter(spans.iter().map(|span| span.region(&context.module)));
    let version = |(mut span, region): (Span, Option<Region>)| {
        let region = region?;
        let condition = span.premises.emit(&mut context.at_end(region.before));
        Some(copies::Version {
            region,
            condition,
            holding: span.premises.holding,
        })
    };
    let versions = Vec::from_iter(spans.into_iter().zip(regions).filter_map(version));
    copies::make(context, function, versions);
    Some(())
}
