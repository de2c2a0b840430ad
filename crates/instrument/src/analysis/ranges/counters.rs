//! Limits that are known only at run time: those of loop counters, and of values that were compared.

use spv_instrument_ir::{Block, Id, Inst, spirv::Op};

use super::{
    Ranges,
    facts::{Facts, ordering},
};

/// What a value has been compared with, and found to be less than or equal to.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub bound: Id,
    pub strict: bool,
}

/// A value that is `start` plus some number of `step`s, and is within `limit`, as it was before each
/// step. The comparison may be signed, so this holds only while all three are small.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub start: Id,
    pub step: Id,
    pub limit: Limit,
}

const FEW_PHIS: usize = 32;

/// The two values that a variable or a phi is given, with their blocks. The later is `old + step`.
struct Steps {
    first: (Id, Block),
    later: (Id, Block),
    old: Id,
    step: Id,
}

fn steps(facts: &Facts<'_>, value: Id) -> Option<Steps> {
    let [mut first, mut later] = facts.assignments(value)?[..] else {
        return None;
    };
    if facts.step_from(value, first.0).is_some() {
        (first, later) = (later, first);
    }
    let (old, step) = facts.step_from(value, later.0)?;
    Some(Steps {
        first,
        later,
        old,
        step,
    })
}

impl Ranges<'_> {
    /// The unsigned comparisons that `value` has passed at `inst`.
    pub fn limits(&self, value: Id, inst: Inst) -> impl Iterator<Item = Limit> {
        let facts = self.facts(inst);
        let found = facts.and_then(|facts| {
            Some(facts.bounds(facts.origin(value), facts.dominators.block_of(inst)?))
        });
        found
            .into_iter()
            .flatten()
            .filter(|fact| !fact.signed)
            .map(|fact| Limit {
                bound: fact.bound,
                strict: fact.strict,
            })
    }

    /// What `value` counts at `inst`, if it is a loop's counter.
    pub fn counter(&self, value: Id, inst: Inst) -> Option<Counter> {
        let facts = self.facts(inst)?;
        let (value, tree) = (facts.origin(value), &facts.dominators);
        let Steps {
            first,
            later,
            old,
            step,
        } = steps(facts, value)?;
        let read_in = tree.block_of(self.module.def(value)?.inst())?;
        if first.1 == read_in || !tree.dominates(first.1, read_in) {
            return None;
        }
        let holds_at_step = |bound| facts.bounds(old, later.1).any(|fact| fact.bound == bound);
        let tested_first = facts
            .bounds(value, tree.block_of(inst)?)
            .find(|fact| holds_at_step(fact.bound));
        let limit = tested_first.map(|fact| Limit {
            bound: fact.bound,
            strict: fact.strict,
        });
        Some(Counter {
            start: first.0,
            step,
            limit: limit.or_else(|| {
                self.tested_last(facts, later, read_in)
                    .filter(|_| read_in != later.1)
            })?,
        })
    }

    /// If `value` takes a step each time round a loop beside that loop's counter: its start and step,
    /// and that counter.
    pub fn follower(&self, value: Id, inst: Inst) -> Option<(Id, Id, Counter)> {
        let (facts, module) = (self.facts(inst)?, self.module);
        let phi = module
            .def(facts.origin(value))
            .filter(|def| def.op() == Op::Phi && facts.is_loop_header(def.inst()))?;
        let Steps { first, step, .. } = steps(facts, phi.result()?)?;
        let header = module.block_body(facts.dominators.block_of(phi.inst())?);
        let others = header.take(FEW_PHIS).filter(|other| other.op() == Op::Phi);
        let counter = others
            .filter_map(|other| self.counter(other.result()?, inst))
            .next()?;
        Some((first.0, step, counter))
    }

    /// The most times that the loop from `header` to `latch` goes round, if `value` counts them.
    pub fn most_rounds(&self, value: Id, header: Block, latch: Block) -> Option<u32> {
        let (module, end) = (self.module, self.module.terminator(latch).inst());
        let facts = self.facts(end)?;
        let (value, tree) = (facts.origin(value), &facts.dominators);
        let Steps {
            first,
            later,
            old,
            step,
        } = steps(facts, value)?;
        let is_stepped_each_round =
            tree.dominates(header, later.1) && tree.dominates(later.1, latch);
        if !is_stepped_each_round || tree.dominates(header, first.1) {
            return None;
        }
        let tested_first = facts.bounds(old, later.1).map(|fact| fact.bound);
        let tested_last = self
            .tested_last(facts, (later.0, latch), header)
            .map(|limit| limit.bound);
        let most = tested_first
            .chain(tested_last)
            .map(|bound| self.most(bound, end))
            .min()?;
        // With larger numbers the counter could be negative, or wrap round.
        let small = |number: u64| {
            u32::try_from(number)
                .ok()
                .filter(|&number| number < 1 << 30)
        };
        small(self.most(first.0, end).into())?;
        Some(small(most.into())?.checked_div(small(module.constant(step)?)?)? + 1)
    }

    /// The limit of a `do` loop, whose `latch` goes round again only if the `next` value is within it.
    fn tested_last(
        &self,
        facts: &Facts<'_>,
        (next, latch): (Id, Block),
        read_in: Block,
    ) -> Option<Limit> {
        let (module, tree) = (self.module, &facts.dominators);
        let branch =
            Some(module.terminator(latch)).filter(|branch| branch.op() == Op::BranchConditional)?;
        let header = module.block(branch.id(1))?;
        let exit = module
            .merge(header)
            .filter(|merge| merge.op() == Op::LoopMerge)?
            .id(0);
        let (low, bound, strict, _) = ordering(module.def(branch.id(0))?)?;
        let is_inside = tree.dominates(header, read_in) && tree.dominates(read_in, latch);
        let is_test = branch.id(2) == exit
            && tree.dominates(header, latch)
            && facts.origin(low) == facts.origin(next);
        (is_inside && is_test).then(|| Limit {
            bound: facts.origin(bound),
            strict,
        })
    }
}
