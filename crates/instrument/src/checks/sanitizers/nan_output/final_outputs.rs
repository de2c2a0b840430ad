//! Judges an output by what it holds when the invocation ends, since shaders use outputs as
//! variables: a NaN may be overwritten, or its fragment discarded.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spv_instrument_ir::{
    Function, Id,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Stage;

use super::{Judged, floats::Floats, writes::Write};
use crate::{
    analysis::Program,
    emit::{At, Context},
};

/// An output, or a part of one that constant indices reach.
struct Place<'w> {
    ty: Id,
    /// Holds which of `writes` came last, counted from 1, or 0 if what it wrote was finite.
    blamed: Id,
    origin: Id,
    writes: Vec<&'w Write>,
}

pub(super) struct FinalOutputs<'w> {
    /// By the operands of the access chain that reaches them.
    places: BTreeMap<Vec<Id>, Place<'w>>,
    /// The code of stages that emit outputs before they end, or share them among invocations.
    immediate: FxHashSet<Function>,
}

impl<'w> FinalOutputs<'w> {
    pub fn new(program: &Program<'_>) -> Self {
        let others = (program.all_entries.iter()).filter(|entry| !emits_at_exit(entry.stage));
        Self {
            places: BTreeMap::new(),
            immediate: others
                .flat_map(|entry| entry.functions.iter().copied())
                .collect(),
        }
    }

    /// Notes the outcome of `write` for the exit. Gives false if it has to be judged at once.
    pub fn defer(&mut self, at: &mut At<'_, '_>, write: &'w Write, valid: Id, origin: Id) -> bool {
        let Some((chain, ty)) = self.fixed_place(at, write) else {
            return false;
        };
        let zero = at.uint(0);
        let place = self.places.entry(chain).or_insert_with(|| Place {
            ty,
            blamed: at.private_variable("output_write", zero),
            origin: at.private_variable("output_origin", zero),
            writes: Vec::new(),
        });
        place.writes.push(write);
        let number = at.uint(place.writes.len() as u32);
        let blamed = at.select(valid, zero, number);
        at.store(place.blamed, blamed);
        at.store(place.origin, origin);
        true
    }

    pub fn check_at_exits(&self, context: &mut Context<'_>, floats: &mut Floats<'_>) {
        let input = context.input;
        for entry in context.program.entries() {
            let functions: FxHashSet<_> = entry.functions.iter().copied().map(Some).collect();
            let is_reached = |write: &Write| functions.contains(&input.function_of(write.inst));
            for (chain, place) in &self.places {
                if !place.writes.iter().any(|write| is_reached(write)) {
                    continue;
                }
                let mut at = context.epilogue(entry);
                let pointer = at.module.pointer_type(StorageClass::Output, place.ty);
                let pointer = at.value(Op::AccessChain, pointer, chain);
                let [value, blamed, origin] =
                    [pointer, place.blamed, place.origin].map(|pointer| at.load(pointer));
                let judged = Judged::new(&mut at, floats, value, origin);
                for (write, number) in place
                    .writes
                    .iter()
                    .zip(1..)
                    .filter(|(write, _)| is_reached(write))
                {
                    let innocent = at.compare_bits(Op::INotEqual, blamed, number);
                    let valid = at.or(judged.valid, innocent);
                    judged.require(&mut at, write, valid);
                }
            }
        }
    }

    fn fixed_place(&self, at: &mut At<'_, '_>, write: &Write) -> Option<(Vec<Id>, Id)> {
        let (input, path) = (at.input, write.path.as_ref()?);
        let (indices, in_bounds) = (
            path.steps.iter().map(|step| step.index),
            at.valid_so_far(write.inst),
        );
        let is_fixed = input.variable_type(path.root)?.0 == StorageClass::Output
            && indices.clone().all(|index| input.constant(index).is_some())
            && at.module.constant(in_bounds) == Some(1)
            && !self.immediate.contains(&input.function_of(write.inst)?);
        is_fixed.then(|| {
            (
                [path.root].into_iter().chain(indices).collect(),
                path.target.ty,
            )
        })
    }
}

fn emits_at_exit(stage: Stage) -> bool {
    matches!(
        stage,
        Stage::Vertex | Stage::TessellationEvaluation | Stage::Fragment
    )
}
