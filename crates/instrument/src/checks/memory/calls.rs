//! Follows pointers and descriptors into the functions that they are passed to.
//!
//! A caller hands over what it knows of an argument as its companions: which index failed, if any,
//! and where a storage buffer's range ends. The callee reports only if it uses the parameter.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Id, Inst, Instruction,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::{Check, Severity};

use super::{
    Memory, Test, Use,
    buffer_bounds::{self, Span},
    indices, sources,
};
use crate::{
    analysis::Path,
    emit::{At, Companions, Context, Remedy, Words},
    record::NO_SITE,
};

/// Enough for a limit and three 64-bit indices.
const FAILURE_WORDS: usize = 7;

pub(super) struct Calls {
    /// The parameters that get a site, or `NO_SITE`, and its values.
    failing: FxHashSet<Id>,
    failures: Companions,
    /// Those that get the complement of the pointer's offset in its bound range, and that range's size
    /// in bytes. A blank range so has no end.
    ranged: FxHashSet<Id>,
    ranges: Companions,
}

impl Calls {
    /// Finds the parameters to which some call passes what needs a check.
    pub fn new(context: &mut Context<'_>) -> Self {
        let (mut failing, mut ranged) = (Vec::new(), Vec::new());
        let mut passed_on = FxHashMap::<Id, Vec<Id>>::default();
        for call in context
            .program
            .instructions()
            .filter(|inst| inst.op() == Op::FunctionCall)
        {
            for (parameter, argument) in arguments(context, call) {
                for source in sources(context.input, argument) {
                    if let Ok(path) = &source {
                        let can_fail = path
                            .steps
                            .iter()
                            .any(|step| indices::needed(context, step, call.inst()).is_some());
                        failing.extend(Some(parameter).filter(|_| can_fail && is_logical(path)));
                        ranged.extend(Some(parameter).filter(|_| needs_range(context, path)));
                    }
                    passed_on
                        .entry(source.map_or_else(|id| id, |path| path.root))
                        .or_default()
                        .push(parameter);
                }
            }
        }

        let mut calls = Self {
            failing: FxHashSet::default(),
            failures: Companions::new(Check::ArrayBounds, "argument", context.module.uint(NO_SITE)),
            ranged: FxHashSet::from_iter(ranged),
            ranges: Companions::new(
                Check::BufferBounds,
                "argument",
                context.module.uint(u32::MAX),
            ),
        };
        while let Some(parameter) = failing.pop() {
            if calls.failing.insert(parameter) {
                failing.extend(passed_on.get(&parameter).into_iter().flatten());
            }
        }
        calls
    }

    pub fn parameters(&self) -> impl Iterator<Item = Id> {
        self.failing.union(&self.ranged).copied()
    }

    /// Reports and guards a use of `root`, if that is a parameter whose argument failed a test.
    pub fn check(&mut self, at: &mut At<'_, '_>, inst: Inst, root: Id, remedy: Remedy) {
        if let [site, values @ ..] = &self.load_failure(at, root)[..] {
            let none = at.uint(NO_SITE);
            let valid = at.test(Op::IEqual, &[*site, none]);
            let check = match at.input.pointee_of(root) {
                None | Some((StorageClass::UniformConstant, _)) => Check::DescriptorIndex,
                Some(_) => Check::ArrayBounds,
            };
            at.require_at((check, Severity::Error), valid, *site, values);
            at.guard(inst, valid, remedy);
        }
    }

    pub fn span(&mut self, at: &mut At<'_, '_>, root: Id) -> Option<Span> {
        let range = self.ranges.take_over(at, *self.ranged.get(&root)?, 2);
        let (start, length) = (at.number(Op::Not, &[range[0]]), range[1]);
        Some(Span {
            start: at.bounded(start, u32::MAX),
            length,
            unit: 1,
        })
    }

    fn load_failure(&mut self, at: &mut At<'_, '_>, root: Id) -> Words {
        match self.failing.contains(&root) {
            true => self.failures.take_over(at, root, 1 + FAILURE_WORDS),
            false => Words::new(),
        }
    }
}

impl Memory<'_> {
    pub(super) fn call(&mut self, context: &mut Context<'_>, call: Instruction<'_>) {
        for (parameter, argument) in arguments(context, call) {
            if let Some(descriptors) = &mut self.descriptors {
                let sources = sources(context.input, argument);
                descriptors.pass(context, call.inst(), parameter, sources.first());
            }
            let mut at = context.before(call.inst());
            if self.calls.failing.contains(&parameter) {
                let failure = self.failure(&mut at, call.inst(), argument);
                self.calls.failures.hand_over(&mut at, parameter, &failure);
            }
            if self.calls.ranged.contains(&parameter) {
                let [start, size] = self.range(&mut at, call.inst(), argument);
                let range = [at.number(Op::Not, &[start]), size];
                self.calls.ranges.hand_over(&mut at, parameter, &range);
            }
        }
    }

    /// The site and values of the first test that the argument fails.
    fn failure(&mut self, at: &mut At<'_, '_>, inst: Inst, argument: Id) -> Vec<Id> {
        let none = at.uint(NO_SITE);
        let mut first = vec![at.uint(0); 1 + FAILURE_WORDS];
        first[0] = none;
        let mut prefer = |at: &mut At<'_, '_>, valid, words: &[Id]| {
            first
                .iter_mut()
                .zip(words)
                .for_each(|(old, &new)| *old = at.select(valid, *old, new));
        };
        for source in sources(at.input, argument).iter().rev() {
            if let Some(path) = source.as_ref().ok().filter(|path| is_logical(path)) {
                let used = Use {
                    inst,
                    path,
                    access: None,
                };
                for (step, _) in indices::unproven(at, used, 0..path.steps.len())
                    .into_iter()
                    .rev()
                {
                    self.indices.clamp(at, path, step);
                    let Test { valid, report } = self.indices.test(at, used, step);
                    let (site, mut words) = at.lay_out(report);
                    words.insert(0, at.uint(site.0));
                    prefer(at, valid, &words);
                }
            }
            let inherited = self
                .calls
                .load_failure(at, source.as_ref().map_or_else(|&id| id, |path| path.root));
            if let Some(&site) = inherited.first() {
                let valid = at.test(Op::IEqual, &[site, none]);
                prefer(at, valid, &inherited);
            }
        }
        first
    }

    /// The argument's offset and its range's size. An unknown range has no end.
    fn range(&mut self, at: &mut At<'_, '_>, inst: Inst, argument: Id) -> [Id; 2] {
        let path = Path::trace(at.input, argument);
        let used = path.as_ref().map(|path| Use {
            inst,
            path,
            access: None,
        });
        let endless = at.uint(u32::MAX);
        let Some((used, span)) = used.and_then(|used| Some((used, self.span(at, used)?))) else {
            return [at.uint(0), endless];
        };
        let (nothing, unit) = (at.exactly(0), at.uint(span.unit));
        let mut size = at.mul(span.length, unit);
        if at.options.null_descriptors {
            let is_null = at.is_zero(size);
            size = at.select(is_null, endless, size);
        }
        [buffer_bounds::end(at, used, span.start, nothing).id, size]
    }
}

/// Each parameter of the callee, with its argument.
fn arguments(context: &Context<'_>, call: Instruction<'_>) -> Vec<(Id, Id)> {
    let input = context.input;
    input
        .function(call.id(0))
        .into_iter()
        .flat_map(|callee| input.parameters(callee))
        .zip(call.ids_from(1))
        .collect()
}

fn needs_range(context: &Context<'_>, path: &Path) -> bool {
    buffer_bounds::applies(context, path)
}

/// A physical pointer is an address like any other, and device-address checks its uses.
fn is_logical(path: &Path) -> bool {
    path.class != spv_instrument_ir::spirv::StorageClass::PhysicalStorageBuffer
}
