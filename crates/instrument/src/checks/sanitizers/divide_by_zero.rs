//! `divide-by-zero`: integer division, remainder or modulo by zero, and `INT_MIN / -1`.

use spv_instrument_ir::{Instruction, spirv::Op};
use spv_instrument_report::Check;

use crate::{analysis::Uses, emit::Context, record::Report};

const CHECK: Check = Check::DivideByZero;

pub(super) fn run(context: &mut Context<'_>, uses: &Uses<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    for instruction in context.program.instructions() {
        let text = match instruction.op() {
            Op::UDiv | Op::SDiv => "integer division of {dividend} by {divisor}",
            Op::UMod | Op::SMod | Op::SRem => "integer remainder of {dividend} by {divisor}",
            _ => continue,
        };
        check(context, uses, instruction, text);
    }
}

fn check(
    context: &mut Context<'_>,
    uses: &Uses<'_>,
    division: Instruction<'_>,
    text: &'static str,
) {
    let (inst, dividend, divisor) = (division.inst(), division.id(0), division.id(1));
    let Some(scalar) = context.input.scalar_of(divisor) else {
        return context.skip(
            CHECK,
            inst,
            "it divides a cooperative matrix or a long vector",
        );
    };
    let mut at = context.before(inst);
    let mut valid = at.compare_bits(Op::INotEqual, divisor, 0);
    let mut note = "the result is undefined for a divisor of zero";
    if !matches!(division.op(), Op::UDiv | Op::UMod) {
        let not_minus_one = at.compare_bits(Op::INotEqual, divisor, u64::MAX);
        if at.module.constant(not_minus_one) != Some(1) {
            let least = 1 << (scalar.width().clamp(1, 64) - 1);
            let not_least = at.compare_bits(Op::INotEqual, dividend, least);
            let fits = at.either(not_minus_one, not_least);
            valid = at.both(valid, fits);
            note = "the result is undefined for a divisor of zero, and overflows for the least integer and -1";
        }
    }
    if at.module.constant(valid) == Some(1) {
        return at.proven(CHECK);
    }
    // The components that fail compute 0 / 1.
    for (index, (operand, harmless)) in [(dividend, 0), (divisor, 1)].into_iter().enumerate() {
        let ty = at.module.type_of(operand);
        let harmless = at.module.splat(ty, harmless);
        let safe = at.select(valid, operand, harmless);
        at.module.set_operand(inst, index, safe.0);
    }
    let intact = at.is_intact(divisor, inst);
    if at.module.constant(intact).is_none() {
        let (yes, ty) = (at.module.boolean(true), at.module.type_of(valid));
        let count = at.component_count(valid) as usize;
        let all = if count == 1 {
            yes
        } else {
            at.value(Op::CompositeConstruct, ty, &vec![yes; count])
        };
        valid = at.select(intact, valid, all);
    }
    let report = Report::new(CHECK, inst, text).note(note);
    let report = report.value("dividend", dividend).value("divisor", divisor);
    context.require_where_used(uses, inst, valid, report);
}
