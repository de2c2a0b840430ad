//! Some compilers, such as Zink's, read a uniform vector one word at a time. It is still one read, and
//! gets one test.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Type,
    spirv::{Op, StorageClass},
};

use crate::analysis::{Path, Program};

/// For each load of a vector's part, the pointer to its last.
pub(super) fn last_parts(program: &Program<'_>) -> FxHashMap<Inst, Id> {
    let mut found = FxHashMap::default();
    for vector in program
        .instructions()
        .filter(|inst| inst.op() == Op::CompositeConstruct)
    {
        if let Some(loads) = loads_of(program, vector) {
            found.extend(
                loads
                    .iter()
                    .map(|load| (load.inst(), loads[loads.len() - 1].id(0))),
            );
        }
    }
    found
}

/// The loads that `vector` is made of, if they read consecutive elements and always run together.
fn loads_of<'m>(
    program: &Program<'m>,
    vector: Instruction<'m>,
) -> Option<SmallVec<[Instruction<'m>; 4]>> {
    let input = program.input;
    let Type::Vector { count, .. } = input.ty(vector.result_type()?) else {
        return None;
    };
    let parts = vector
        .ids_from(0)
        .map(|part| input.def(part).filter(|def| def.op() == Op::Load));
    let loads: SmallVec<[_; 4]> = parts
        .collect::<Option<_>>()
        .filter(|all: &SmallVec<_>| all.len() == count as usize)?;
    let (array, first) = element(input, loads.first()?.id(0))?;
    let tree = program.ranges.dominators(vector.inst())?;
    let follows = |(load, index): (&Instruction<'_>, u64)| {
        element(input, load.id(0)) == Some((array, index))
            && tree.block_of(load.inst()) == tree.block_of(vector.inst())
    };
    let is_fixed = |path: Path| {
        path.class == StorageClass::Uniform
            && path
                .steps
                .iter()
                .all(|step| input.constant(step.index).is_some())
    };
    let is_one =
        loads.iter().zip(first..).all(follows) && Path::trace(input, array).is_some_and(is_fixed);
    is_one.then_some(loads)
}

/// The array that `pointer` indexes by a constant within its length, and that index.
fn element(module: &Module, pointer: Id) -> Option<(Id, u64)> {
    let chain = module
        .def(pointer)
        .filter(|def| def.op() == Op::AccessChain && def.operands().len() == 2)?;
    let Type::Array { length, .. } = module.ty(module.pointee_of(chain.id(0))?.1) else {
        return None;
    };
    let index = module
        .constant(chain.id(1))
        .filter(|&index| Some(index) < module.constant(length))?;
    Some((chain.id(0), index))
}
