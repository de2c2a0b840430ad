//! Push constants that were never pushed, which the host tells with each command.

use spv_instrument_ir::{
    Id, Inst,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Input;

use super::{MAX_LEAVES, declarations};
use crate::{
    analysis::{Leaves, Path, Program, StepKind, pointer_class},
    emit::{At, Words},
};

/// Whether `pointer` is into push constants, and the host tracks those.
pub(super) fn is_known(program: &Program<'_>, pointer: Id) -> bool {
    program.options.descriptors.is_some()
        && pointer_class(program.input, pointer) == Some(StorageClass::PushConstant)
}

pub(super) fn origins(
    at: &mut At<'_, '_>,
    leaves: &Leaves<'_>,
    pointer: Id,
    user: Inst,
) -> Option<Words> {
    let path = Path::trace(at.input, pointer)
        .filter(|path| at.input.variable_type(path.root).is_some())?;
    leaves
        .count(path.target.ty)
        .filter(|&count| count <= MAX_LEAVES)?;
    let [zero, one, two, bits, last_bit] =
        [0, 1, 2, u32::BITS, u32::BITS - 1].map(|word| at.uint(word));
    let start = path.steps.iter().fold(zero, |start, step| {
        let mut bytes = at.uint(step.bytes);
        if !matches!(step.kind, StepKind::Member(_)) {
            let index = at.index_word(step.index);
            bytes = at.mul(index, bytes);
        }
        at.add(start, bytes)
    });
    let name = format!(
        "the push constant `{}`",
        path.name(at.input, None)
            .text
            .replace("{other_index}", "_")
            .replace("{third_index}", "_")
    );
    let origin = declarations::origin(at, user, name, "is read here, but was never pushed");
    let [low, high] = [0, 1].map(|part| at.read_input(Input::Unpushed { part }));
    let mut offsets = Vec::new();
    leaves.offsets(path.target, 0, &mut offsets);
    let origin_at = |offset| {
        let offset = at.uint(offset);
        let byte = at.add(start, offset);
        let word = at.number(Op::ShiftRightLogical, &[byte, two]);
        let twice = at.add(bits, bits);
        let (is_low, is_known) = (at.less(word, bits), at.less(word, twice));
        let mask = at.select(is_known, high, zero);
        let (mask, bit) = (
            at.select(is_low, low, mask),
            at.number(Op::BitwiseAnd, &[word, last_bit]),
        );
        let shifted = at.number(Op::ShiftRightLogical, &[mask, bit]);
        let is_unpushed = at.number(Op::BitwiseAnd, &[shifted, one]);
        at.mul(is_unpushed, origin)
    };
    Some(offsets.into_iter().map(origin_at).collect())
}
