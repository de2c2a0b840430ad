//! The mesh workgroups that a task shader emits, against the device's limits.

use spv_instrument_ir::{Id, Instruction, spirv::Op};
use spv_instrument_report::Input;

use super::{CHECK, first_invocation};
use crate::{
    analysis::{Entry, functions_of},
    emit::{At, Context},
    record::Report,
};

/// What every device allows on each axis, and in all.
const LEAST_LIMITS: (u32, u64) = (65_535, 1 << 22);

pub(super) fn run(context: &mut Context<'_>, entries: &[&Entry]) {
    let (program, functions, mut is_first) = (context.program, functions_of(entries), None);
    for emit in program
        .instructions_of(&functions)
        .filter(|inst| inst.op() == Op::EmitMeshTasksEXT)
    {
        let most = [0, 1, 2].map(|axis| program.ranges.most(emit.id(axis), emit.inst()));
        if most.iter().all(|&count| count <= LEAST_LIMITS.0)
            && most.into_iter().map(u64::from).product::<u64>() <= LEAST_LIMITS.1
        {
            context.proven(CHECK);
        } else {
            let is_first = *is_first.get_or_insert_with(|| first_invocation(context, entries));
            check(&mut context.before(emit.inst()), emit, is_first);
        }
    }
}

/// Counts past a limit become zeros.
fn check(at: &mut At<'_, '_>, emit: Instruction<'_>, is_first: Id) {
    let [x, y, z] = [0, 1, 2].map(|axis| at.bounded(emit.id(axis), u32::MAX));
    let layer = at.product(x, y);
    let amounts = [x, y, z, at.product(layer, z)];
    let (mut fits, mut choice, mut broken) = (at.module.boolean(true), at.uint(0), at.uint(0));
    for (axis, amount) in [0, 1, 2, 3].into_iter().zip(amounts).rev() {
        let (limit, number) = (at.read_input(Input::MeshGroupLimit { axis }), at.uint(axis));
        let (is_within, is_off) = (
            at.test(Op::ULessThanEqual, &[amount.id, limit]),
            at.is_zero(limit),
        );
        let passes = at.or(is_within, is_off);
        (fits, choice, broken) = (
            at.and(fits, passes),
            at.select(passes, choice, number),
            at.select(passes, broken, limit),
        );
    }
    let wordings = ["in x", "in y", "in z", "in all"].into_iter().zip(7299..).map(|(part, rule)| {
        let text = format!("{{x}} by {{y}} by {{z}} mesh workgroups are emitted, but the device allows {{limit}} {part}");
        (text, Some(format!("VUID-RuntimeSpirv-TaskEXT-{rule:05}")))
    });
    let report = Report::new(CHECK, emit.inst(), "")
        .value("x", x.id)
        .value("y", y.id)
        .value("z", z.id)
        .value("limit", broken);
    let is_first = at.load(is_first);
    let (is_ignored, zero) = (at.not(is_first), at.uint(0));
    let valid = at.or(fits, is_ignored);
    at.require_one_of(valid, choice, report, wordings);
    for (axis, count) in [x, y, z].into_iter().enumerate() {
        let given = at.select(fits, count.id, zero);
        at.module.set_operand(emit.inst(), axis, given.0);
    }
}
