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

use spv_instrument_ir::{Id, Inst, Instruction};

use crate::{
    emit::{At, Context},
    record::Report,
};
use flow::Flows;

pub(super) fn run(context: &mut Context<'_>) {
    let flows = Flows::new(context.program);
    // Code for one place runs in this order, so a line counts before what it does is reported.
    coverage::run(context, &flows);
    breakpoint::run(context, &flows);
    printf::run(context);
    debug_break::run(context, &flows);
    abort::run(context, &flows);
}

/// Lets `replace` write what takes the place of each instruction `number` of an extended set. The
/// set's import goes with its last use.
fn replace_calls<'m>(
    context: &mut Context<'m>,
    set: &str,
    number: u32,
    mut replace: impl FnMut(&mut Context<'m>, Instruction<'m>),
) {
    let imports = context.input.imports(set);
    if imports.is_empty() {
        return;
    }
    let is_wanted = |(import, own)| own == number && imports.contains(&import);
    let instructions = context.program.instructions();
    for call in instructions.filter(|at| at.extended().is_some_and(is_wanted)) {
        replace(context, call);
        context.module.remove(call.inst());
    }
    context.drop_unused_imports(set);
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
