//! The components of its inputs that a stage reads.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Instruction, Module,
    spirv::{Decoration, Op, StorageClass},
};
use spv_instrument_report::Stage;

use super::{Leaves, Path, stage_of};

/// No device has a stage variable with more scalars.
const MAX_LEAVES: u32 = 256;

/// Components of stage variables, each as four times its location plus its own number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Components(BTreeSet<u32>);

impl Components {
    /// Those that the code of an entry point loads, less those that it then drops from the loaded value.
    pub fn read_by(words: &[u32], name: &str, stage: Stage) -> Option<Self> {
        let input = Module::parse(words).ok()?;
        let entry = input
            .entry_points()
            .into_iter()
            .find(|entry| entry.name == name && entry.model.and_then(stage_of) == Some(stage))?;
        let (leaves, mut loads, mut read) =
            (Leaves::new(&input), FxHashMap::default(), BTreeSet::new());
        let functions = input.reachable(entry.function);
        let code = || {
            functions
                .iter()
                .flat_map(|&function| input.body(function))
                .filter(|inst| !input.is_debug(inst.inst()))
        };
        for instruction in code() {
            let pointer = match instruction.op() {
                Op::Load => instruction.id(0),
                Op::ExtInst => instruction.id(2),
                _ => continue,
            };
            loads.extend(
                instruction
                    .result()
                    .zip(slots_behind(&input, &leaves, pointer, stage)),
            );
        }
        for user in code() {
            for operand in user.id_operands() {
                if let Some(slots) = loads.get(&user.id(operand)) {
                    let is_taken = taken(&input, &leaves, user, operand);
                    read.extend(
                        slots
                            .iter()
                            .zip(0..)
                            .filter(|&(_, leaf)| is_taken(leaf))
                            .filter_map(|(slot, _)| *slot),
                    );
                }
            }
        }
        Some(Self(read))
    }

    pub(crate) fn contains(&self, slot: u32) -> bool {
        self.0.contains(&slot)
    }
}

/// An element that is chosen at run time is not sure to be read, so it has none.
fn slots_behind(
    input: &Module,
    leaves: &Leaves<'_>,
    pointer: Id,
    stage: Stage,
) -> Option<Vec<Option<u32>>> {
    let path = Path::trace(input, pointer).filter(|path| path.class == StorageClass::Input)?;
    let (_, mut ty) = input.variable_type(path.root)?;
    let is_per_vertex = stage != Stage::Fragment
        || input
            .decoration(path.root, Decoration::PerVertexKHR)
            .is_some();
    if is_per_vertex {
        ty = path.steps.first()?.part.ty;
    }
    leaves.count(ty).filter(|&count| count <= MAX_LEAVES)?;
    let steps = path.steps.iter().skip(is_per_vertex.into());
    let indices: Vec<_> = steps
        .map(|step| input.constant(step.index)?.try_into().ok())
        .collect::<Option<_>>()?;
    let (first, part) = leaves.nested_part(ty, &indices)?;
    Some(
        leaves
            .slots(path.root, ty)
            .get(first as usize..)?
            .get(..leaves.count(part)? as usize)?
            .to_vec(),
    )
}

/// Which scalars of an operand reach the result of `user`.
fn taken<'m>(
    input: &Module,
    leaves: &Leaves<'_>,
    user: Instruction<'m>,
    operand: usize,
) -> Box<dyn Fn(u32) -> bool + 'm> {
    let first_type = input.type_of(user.id(0));
    match user.op() {
        Op::CompositeExtract => {
            let part = leaves.nested_part(first_type, user.operands_from(1));
            let range = part
                .and_then(|(first, ty)| Some(first..first + leaves.count(ty)?))
                .unwrap_or(0..0);
            Box::new(move |leaf| range.contains(&leaf))
        }
        Op::VectorShuffle => {
            let before = leaves
                .count(first_type)
                .filter(|_| operand == 1)
                .unwrap_or(0);
            Box::new(move |leaf| user.operands_from(2).contains(&(before + leaf)))
        }
        _ => Box::new(|_| true),
    }
}
