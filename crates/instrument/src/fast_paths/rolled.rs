//! Keeps the checked version of a loop from being unrolled. It seldom runs, so it should be small.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spv_instrument_ir::{
    Block, Id, Instruction, Module, Region,
    spirv::{LoopControl, Op, StorageClass},
};

use crate::analysis::{Path, PathStep, StepKind, chain_shape};

/// Drivers keep an array this small in registers, even where its index varies.
const MOST_BYTES: u64 = 128;

/// `last` is the block by which the region is left.
pub(super) fn keep(module: &mut Module, region: &Region, last: Block) -> Option<()> {
    let merges = body(module, region).filter(|inst| inst.op() == Op::LoopMerge);
    let merges = Vec::from_iter(merges.map(|merge| (merge.inst(), merge.id(0), merge.id(1))));
    let first = *region.blocks.first().filter(|_| !merges.is_empty())?;
    let entry = module
        .blocks(module.function_of(module.terminator(first).inst())?)
        .next()?;

    // Only unrolling is sure to keep an array in registers. So this version works on a copy, and
    // the fast path's array keeps its constant indices.
    let mut copies = BTreeMap::new();
    for (array, ty) in indexed_arrays(module, region)? {
        let (pointer, copy) = (module.type_of(array), module.fresh_id());
        module.add_local(entry, pointer, copy);
        copies.insert(array, (copy, ty));
    }
    let mut uses = Vec::new();
    for user in body(module, region).filter(|user| !module.is_debug(user.inst())) {
        let operands = user
            .id_operands()
            .filter_map(|index| Some((user.inst(), index, copies.get(&user.id(index))?.0)));
        uses.extend(operands);
    }
    uses.into_iter()
        .for_each(|(user, index, copy)| module.set_operand(user, index, copy.0));
    for (array, (copy, ty)) in copies {
        for (block, from, to) in [(first, array, copy), (last, copy, array)] {
            let mut cursor = module.at_end(block);
            let value = cursor.value(Op::Load, ty, &[from]);
            cursor.emit(Op::Store, &[to.0, value.0]);
        }
    }
    for (merge, exit, latch) in merges {
        module.replace(
            merge,
            Op::LoopMerge,
            &[exit.0, latch.0, LoopControl::DONT_UNROLL.bits()],
        );
    }
    Some(())
}

/// The function's own arrays that the region indexes at run time, with their types. Gives `None` if
/// an array of the invocation's cannot be copied.
fn indexed_arrays(module: &Module, region: &Region) -> Option<BTreeMap<Id, Id>> {
    let defined: FxHashSet<_> = body(module, region)
        .filter_map(Instruction::result)
        .collect();
    let (mut arrays, mut reached_from_outside) = (BTreeMap::new(), FxHashSet::default());
    for user in body(module, region).filter(|user| !module.is_debug(user.inst())) {
        for pointer in user.id_operands().map(|index| user.id(index)) {
            let is_chain = module
                .def(pointer)
                .is_some_and(|def| chain_shape(def.op()).is_some());
            let path = is_chain.then(|| Path::trace(module, pointer)).flatten();
            let Some(path) = path.filter(|path| {
                matches!(path.class, StorageClass::Function | StorageClass::Private)
            }) else {
                continue;
            };
            let varies = |step: &PathStep| {
                matches!(step.kind, StepKind::Element(_)) && module.constant(step.index).is_none()
            };
            if !defined.contains(&pointer) {
                reached_from_outside.insert(path.root);
            } else if path.steps.iter().any(varies) {
                let (_, ty) = module
                    .variable_type(path.root)
                    .filter(|&(class, _)| class == StorageClass::Function)?;
                let (bytes, _) = module.natural_size(ty, &|length| module.constant(length))?;
                arrays.insert(path.root, (bytes <= MOST_BYTES).then_some(ty)?);
            }
        }
    }
    arrays
        .keys()
        .all(|array| !reached_from_outside.contains(array))
        .then_some(arrays)
}

fn body<'m>(module: &'m Module, region: &'m Region) -> impl Iterator<Item = Instruction<'m>> {
    region
        .blocks
        .iter()
        .flat_map(|&block| module.block_body(block))
}
