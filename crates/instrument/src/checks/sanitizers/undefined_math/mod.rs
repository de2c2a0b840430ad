//! `undefined-math`: an operation outside its domain. No result is changed.

mod domains;

use spv_instrument_ir::Instruction;
use spv_instrument_report::Check;

use crate::{analysis::Uses, emit::Context, record::Report};
use domains::Operation;

const CHECK: Check = Check::UndefinedMath;

pub(super) fn run(context: &mut Context<'_>, uses: &Uses<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let glsl = context.input.imports("GLSL.std.450");
    for instruction in context.program.instructions() {
        if let Some(operation) = Operation::of(context.input, instruction, &glsl) {
            check(context, uses, instruction, &operation);
        }
    }
}

fn check(
    context: &mut Context<'_>,
    uses: &Uses<'_>,
    instruction: Instruction<'_>,
    operation: &Operation,
) {
    let (input, inst) = (context.input, instruction.inst());
    if operation
        .operands()
        .any(|(_, id)| input.scalar_of(id).is_none())
    {
        return context.skip(
            CHECK,
            inst,
            "it works on a cooperative matrix or a long vector",
        );
    }
    let valid = operation.is_defined(&mut context.before(inst));
    if context.module.constant(valid) == Some(1) {
        return context.proven(CHECK);
    }
    let report = Report::new(CHECK, inst, operation.headline()).note(operation.rule());
    let report = (operation.operands()).fold(report, |report, (name, id)| report.value(name, id));
    context.require_where_used(uses, inst, valid, report);
}
