//! `undefined-math`: an operation outside its domain. No defined result is changed.

mod domains;

use spv_instrument_ir::{Instruction, spirv::Op};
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
        } else if matches!(instruction.op(), Op::ImageGather | Op::ImageSparseGather) {
            check_gather(context, instruction);
        }
    }
}

/// A driver could index its own tables with the component, so it is given one that exists.
fn check_gather(context: &mut Context<'_>, gather: Instruction<'_>) {
    const LAST: u64 = 3;
    let (inst, component) = (gather.inst(), gather.id(2));
    let mut at = context.before(inst);
    let valid = at.compare_bits(Op::ULessThanEqual, component, LAST);
    if at.module.constant(valid) == Some(1) {
        return at.proven(CHECK);
    }
    let report = Report::new(CHECK, inst, "gathering component {component} is undefined")
        .note("a gather needs a component from 0 to 3");
    at.require(valid, report.value("component", component));
    let ty = at.input.type_of(component);
    let safe = match at.input.constant(component) {
        Some(_) => at.module.splat(ty, 0),
        None => {
            let mask = at.module.splat(ty, LAST);
            at.module.add_global(
                Op::SpecConstantOp,
                Some(ty),
                &[Op::BitwiseAnd as u32, component.0, mask.0],
            )
        }
    };
    at.module.set_operand(inst, 2, safe.0);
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
