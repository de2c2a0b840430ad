//! What a debugger gives: breaks, breakpoints, printf and coverage.

mod abort;
mod breakpoint;
mod calls;
mod coverage;
mod debug_break;
mod flow;
mod format;
mod lines;
mod printf;
mod scopes;
mod variables;

use spv_instrument_ir::{Id, Inst};

use crate::{
    Error,
    shared::{At, Context, Report},
};
use flow::Flows;

pub(super) fn run(context: &mut Context<'_>) -> Result<(), Error> {
    let flows = Flows::new(context.program);
    // Code for one place runs in this order, so a line counts before what it does is reported.
    coverage::run(context, &flows);
    breakpoint::run(context, &flows);
    printf::run(context);
    debug_break::run(context, &flows);
    abort::run(context, &flows);
    Ok(())
}

/// Reports before `inst` what `build` gives, for the invocations that the user asked about.
fn report_if_chosen<'m>(
    context: &mut Context<'m>,
    inst: Inst,
    condition: Option<Id>,
    build: impl FnOnce(&mut At<'_, 'm>) -> Report,
) {
    let mut at = context.before(inst);
    let chosen = at.options.invocation.map(|invocation| {
        let coordinates = invocation.0.map(|coordinate| at.uint(coordinate));
        at.call_helper("is_invocation", &coordinates)
    });
    let condition = condition
        .into_iter()
        .chain(chosen)
        .reduce(|a, b| at.and(a, b));
    let report = |at: &mut At<'_, 'm>| {
        let report = build(at);
        at.report(report);
    };
    match condition {
        Some(condition) => at.when(condition, report),
        None => report(&mut at),
    }
}
