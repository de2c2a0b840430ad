//! Addresses as the `uvec2` that the helpers take.

use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{Capability, Op},
};

use crate::{
    analysis::{Path, PathStep, StepKind},
    emit::{At, is_storage_only},
};

/// The bits of a pointer, a 64-bit integer or a `uvec2`.
pub(crate) fn address(at: &mut At<'_, '_>, value: Id) -> Id {
    let path = forbids_cast(at.input, value).then(|| Path::trace(at.input, value));
    let words = match path.flatten() {
        Some(path) => {
            let root = at.address_words(path.root);
            path.steps
                .iter()
                .fold(root, |address, step| advance(at, address, step))
                .to_vec()
        }
        None => at.words(value).into_vec(),
    };
    let uint = at.module.uint_type();
    let pair = at.module.vector_type(uint, 2);
    at.value(Op::CompositeConstruct, pair, &words)
}

/// Without Int64 a pointer can only be cast, and spirv-val refuses that where it points to a type
/// that the module cannot compute with.
fn forbids_cast(module: &Module, pointer: Id) -> bool {
    module.pointee_of(pointer).is_some_and(|(_, ty)| {
        let part = match module.ty(ty) {
            Type::Matrix { column, .. } => column,
            _ => ty,
        };
        is_storage_only(module, part) && !module.has_capability(Capability::Int64)
    })
}

/// `address + start + index * stride`, where the index is signed.
pub(super) fn advanced(at: &mut At<'_, '_>, address: Id, start: Id, index: Id, stride: Id) -> Id {
    let (uint, zero) = (at.module.uint_type(), at.uint(0));
    let words = [0, 1].map(|half| at.extract(uint, address, half));
    let (first, distance) = (sum(at, words, [start, zero]), product(at, index, stride));
    let words = sum(at, first, distance);
    let pair = at.module.type_of(address);
    at.value(Op::CompositeConstruct, pair, &words)
}

fn advance(at: &mut At<'_, '_>, address: [Id; 2], step: &PathStep) -> [Id; 2] {
    let bytes = at.uint(step.bytes);
    let distance = if matches!(step.kind, StepKind::Member(_)) {
        [bytes, at.uint(0)]
    } else {
        let index = at.index_word(step.index);
        product(at, index, bytes)
    };
    sum(at, address, distance)
}

fn product(at: &mut At<'_, '_>, index: Id, bytes: Id) -> [Id; 2] {
    let uint = at.module.uint_type();
    let pair = at.module.add_global(Op::TypeStruct, None, &[uint.0; 2]);
    let product = at.value(Op::SMulExtended, pair, &[index, bytes]);
    [0, 1].map(|half| at.extract(uint, product, half))
}

pub(crate) fn sum(
    at: &mut At<'_, '_>,
    [low, high]: [Id; 2],
    [more_low, more_high]: [Id; 2],
) -> [Id; 2] {
    let low = at.add(low, more_low);
    let (wrapped, one, zero) = (at.less(low, more_low), at.uint(1), at.uint(0));
    let (high, carry) = (at.add(high, more_high), at.select(wrapped, one, zero));
    [low, at.add(high, carry)]
}
