//! The comparison of an access chain's index with its array's length.
//!
//! It is made once, at the chain, and reported at each use: a pointer may be out of range as long
//! as nothing goes through it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{
    Id, Inst,
    spirv::{Decoration, Op, StorageClass},
};
use spv_instrument_report::Check;

use super::{Test, Use, array_bounds, descriptor_index, sources};
use crate::{
    analysis::{Count, Path, PathStep, StepKind},
    emit::{At, Context},
};

#[derive(Clone, Copy)]
struct Compared {
    index: Id,
    limit: Id,
    valid: Id,
    /// The index that the chain now uses, if it was replaced.
    clamped: Option<Id>,
}

#[derive(Default)]
pub(super) struct Indices(FxHashMap<(Inst, usize), Compared>);

/// The check that a step falls under, and its count, if that check is on.
fn subject(context: &Context<'_>, step: &PathStep) -> Option<(Check, Count)> {
    match step.kind {
        StepKind::Descriptor(count) => Some((Check::DescriptorIndex, count)),
        StepKind::Element(count) if count != Count::Runtime => Some((Check::ArrayBounds, count)),
        _ => None,
    }
    .filter(|&(check, _)| context.is_on(check))
}

/// The check that a step still needs at `inst`, if any.
pub(super) fn needed(context: &Context<'_>, step: &PathStep, inst: Inst) -> Option<Check> {
    let (check, count) = subject(context, step)?;
    (!context.program.ranges.is_below(step.index, count, inst)).then_some(check)
}

/// Which steps `among` those of a use need a test. The others are counted as proven, or listed as skipped.
pub(super) fn unproven(
    context: &mut Context<'_>,
    used: Use<'_, '_>,
    among: Range<usize>,
) -> SmallVec<[(usize, Check); 2]> {
    let mut steps = SmallVec::new();
    for (number, step) in among.clone().zip(&used.path.steps[among]) {
        match (needed(context, step, used.inst), subject(context, step)) {
            (Some(check), _)
                if step.kind == StepKind::Descriptor(Count::Runtime)
                    && !descriptor_index::is_countable(context.input, used.path) =>
            {
                context.skip(
                    check,
                    used.inst,
                    "the descriptor array has no set and binding",
                );
            }
            (Some(check), _) => steps.push((number, check)),
            (None, Some((check, _))) => context.proven(check),
            (None, None)
                if step.kind == StepKind::Pointer
                    && used.path.class == StorageClass::Workgroup
                    && context.is_on(Check::ArrayBounds) =>
            {
                context.skip(
                    Check::ArrayBounds,
                    used.inst,
                    "pointer arithmetic in workgroup memory",
                );
            }
            (None, None) => {}
        }
    }
    steps
}

/// Lists a pointer or descriptor with an unproven index that goes where it cannot be followed.
pub(super) fn escape(context: &mut Context<'_>, inst: Inst, id: Id) {
    // A physical pointer is an address like any other, and device-address checks its uses.
    let paths = sources(context.input, id).into_iter().flatten();
    for path in paths.filter(|path| path.class != StorageClass::PhysicalStorageBuffer) {
        if let Some(check) = path
            .steps
            .iter()
            .find_map(|step| needed(context, step, inst))
        {
            context.skip(
                check,
                inst,
                "the pointer is selected, stored or returned, and cannot be traced to its uses",
            );
        }
    }
}

pub(super) fn key(context: &Context<'_>, used: Use<'_, '_>, number: usize) -> SmallVec<[u32; 8]> {
    let step = &used.path.steps[number];
    let index = context.program.ranges.origin(step.index, used.inst).0;
    match subject(context, step) {
        Some((_, Count::Fixed(count))) => smallvec![index, count, 0],
        Some((_, Count::Specialized(count))) => smallvec![index, 0, count.0],
        _ => smallvec![index, 0, step.container.0, used.path.root.0],
    }
}

impl Indices {
    pub fn test(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>, number: usize) -> Test {
        let Compared { limit, valid, .. } = *self.compare(at, used.path, number);
        let report = match used.path.steps[number].kind {
            StepKind::Descriptor(_) => descriptor_index::report(at.input, used, number),
            _ => array_bounds::report(at.input, used, number),
        };
        Test {
            valid,
            report: report.value("limit", limit),
        }
    }

    /// Makes the chain use index 0 where its own is out of range.
    pub fn clamp(&mut self, context: &mut Context<'_>, path: &Path, number: usize) {
        let step = &path.steps[number];
        let compared = self.compare(context, path, number);
        if compared.clamped.is_none() {
            let mut at = context.before(step.chain);
            let first = at.uint(0);
            let clamped = at.select(compared.valid, compared.index, first);
            if clamped != first
                && at
                    .input
                    .decoration(step.index, Decoration::NonUniform)
                    .is_some()
            {
                at.module.decorate(clamped, Decoration::NonUniform, &[]);
            }
            at.module.set_operand(step.chain, step.operand, clamped.0);
            compared.clamped = Some(clamped);
        }
    }

    /// The index that a step's chain uses now.
    pub fn current(&self, step: &PathStep) -> Id {
        self.0
            .get(&(step.chain, step.operand))
            .and_then(|compared| compared.clamped)
            .unwrap_or(step.index)
    }

    fn compare(&mut self, context: &mut Context<'_>, path: &Path, number: usize) -> &mut Compared {
        let step = &path.steps[number];
        self.0.entry((step.chain, step.operand)).or_insert_with(|| {
            let count = Count::of(context.input, step.container);
            let mut at = context.before(step.chain);
            let limit = limit(&mut at, count, step.container)
                .unwrap_or_else(|| descriptor_index::count(&mut at, path));
            let index = at.index_word(step.index);
            Compared {
                index,
                limit,
                valid: at.below(step.chain, step.index, limit),
                clamped: None,
            }
        })
    }
}

/// The number of parts of `container`, unless only the host knows it.
pub(super) fn limit(at: &mut At<'_, '_>, count: Count, container: Id) -> Option<Id> {
    Some(match count {
        Count::Fixed(count) => at.uint(count),
        Count::Specialized(count) => at.index_word(count),
        Count::PerInvocation if at.input.def(container)?.op() == Op::TypeCooperativeMatrixNV => {
            at.number(Op::CooperativeMatrixLengthNV, &[container])
        }
        Count::PerInvocation => at.number(Op::CooperativeMatrixLengthKHR, &[container]),
        Count::Runtime => return None,
    })
}
