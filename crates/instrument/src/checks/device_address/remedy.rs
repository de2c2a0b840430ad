//! Makes a failing access by address harmless.

use spv_instrument_ir::{Id, Type, spirv::Op};
use spv_instrument_report::Route;

use super::subject::Subject;
use crate::{
    analysis::StepKind,
    emit::{At, Remedy},
};

/// What every draw block of the address route has.
const BLOCK_BYTES: u64 = 64;
const BLOCK_ALIGNMENT: u32 = 16;

/// A small load reads the draw block instead, which needs no branch. Anything else is branched over.
pub(super) fn guard(at: &mut At<'_, '_>, subject: &Subject<'_>, valid: Id) {
    let remedy = redirect(at, subject, valid).map_or(Remedy::Skip, |()| Remedy::Zero);
    at.guard(subject.inst, valid, remedy);
}

/// The chains are repeated from another root, so that their members' decorations still apply.
fn redirect(at: &mut At<'_, '_>, subject: &Subject<'_>, valid: Id) -> Option<()> {
    let (input, path) = (at.input, &subject.path);
    let is_small =
        at.module.constant(subject.size)? <= BLOCK_BYTES && subject.alignment <= BLOCK_ALIGNMENT;
    let is_plain_load = subject.access.instruction.op() == Op::Load
        && input.components(subject.access.ty).is_some();
    let is_block = matches!(
        input.ty(input.pointee_of(path.root)?.1),
        Type::Struct { .. }
    );
    let is_plain_path = path.steps.iter().all(|step| {
        input.get(step.chain).op() == Op::AccessChain && step.kind != StepKind::Pointer
    });
    let applies = at.options.route != Route::Set
        && !at.is_guarded(subject.inst)
        && is_small
        && is_plain_load
        && is_block
        && is_plain_path;
    let fixed = subject.element.filter(|_| applies)?.fixed;

    let fixed = at.uint(fixed);
    let block = at.call_helper("before_block", &[fixed]);
    let mut operands = vec![at.select_address(valid, path.root, block)];
    for step in &path.steps {
        operands.push(match input.constant(step.index) {
            Some(_) => step.index,
            None => {
                let first = at.module.null(input.type_of(step.index));
                at.select(valid, step.index, first)
            }
        });
    }
    let pointer = at.value(
        Op::AccessChain,
        input.type_of(subject.access.pointer),
        &operands,
    );
    at.module.set_operand(subject.inst, 0, pointer.0);
    Some(())
}
