//! What can be tested ahead of a region, so that tests inside it are sure to pass.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Id, Inst, Scalar, spirv::Op};

use crate::{
    analysis::{Counter, Limit},
    emit::{Ahead, At, Bounded, Context, Reach, Scope},
};

/// A counter is trusted up to here, where neither a step nor a sign can spoil its comparison.
const SMALL: u32 = 1 << 29;
/// How many values one index may be followed through.
const BUDGET: u32 = 64;

/// How to compute, ahead of a region, the most that an unsigned number can be in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Most {
    Constant(u32),
    /// A value that is known ahead, with the most that it can ever be.
    Value(Id, u32),
    Sum(Box<[Most; 2]>),
    Product(Box<[Most; 2]>),
    Least(Box<[Most; 2]>),
    Quotient(Box<Most>, u32),
    /// One less, or else 0.
    Below(Box<Most>),
    /// A counter's start, step and limit, and whether it is sure to have just that start and step.
    Counter(Box<[Most; 3]>, bool),
}

#[derive(Default)]
pub(super) struct Premises {
    /// The conditions that hold throughout the region if all the rest does.
    pub holding: FxHashSet<Id>,
    /// How many instructions that leaves with no test.
    pub spared: usize,
    /// Those of them that are known ahead.
    conditions: Vec<Id>,
    /// By an index, its stride and a size: the bytes that must fit after that index.
    reaches: BTreeMap<(Most, u32, Id), u32>,
    ahead: Ahead,
}

impl Premises {
    /// Without `estimates`, they fail only where a test does.
    pub fn of(
        context: &Context<'_>,
        scope: Scope<'_>,
        tests: &[(Inst, Id)],
        estimates: bool,
    ) -> Self {
        let mut finder = Finder {
            context,
            scope,
            budget: 0,

            premises: Self::default(),
        };
        for &(_, valid) in tests {
            let reach = context
                .reaches
                .get(&valid)
                .filter(|_| estimates && finder.scope.defines(valid));
            let holds = finder.premises.holding.contains(&valid)
                || reach.and_then(|reach| finder.add_reach(reach)).is_some()
                || finder.add_condition(valid);
            if holds {
                finder.premises.holding.insert(valid);
            }
        }
        let holds = |(_, valid): &(Inst, Id)| finder.premises.holding.contains(valid);
        finder.premises.spared = tests
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|own| own.iter().all(holds))
            .count();
        Self {
            ahead: finder.scope.into_needed(),
            ..finder.premises
        }
    }

    /// Whether they all hold.
    pub fn emit(&mut self, at: &mut At<'_, '_>) -> Id {
        self.ahead.emit(at);
        let mut writer = Writer {
            ahead: &self.ahead,
            written: FxHashMap::default(),
        };
        let mut all = at.module.boolean(true);
        for &condition in &self.conditions {
            all = at.and(all, self.ahead.get(condition));
        }
        for ((index, stride, size), extent) in &self.reaches {
            let (index, last) = (writer.most(at, index), at.exactly(extent - 1));
            let last = at.scaled_sum(index, *stride, last);
            let fits = at.less(last.id, self.ahead.get(*size));
            all = at.and(all, fits);
        }
        all
    }
}

struct Finder<'c, 'm> {
    context: &'c Context<'m>,
    scope: Scope<'c>,
    budget: u32,

    premises: Premises,
}

impl Finder<'_, '_> {
    fn add_condition(&mut self, valid: Id) -> bool {
        let is_known = self.scope.is_known_ahead(valid);
        if is_known {
            self.scope.need(valid);
            self.premises.conditions.push(valid);
        }
        is_known
    }

    /// Indices that differ by a constant share one premise.
    fn add_reach(&mut self, reach: &Reach) -> Option<()> {
        self.budget = BUDGET;
        self.scope.is_known_ahead(reach.size).then_some(())?;
        let (index, offset) = self.most(reach.index, reach.place)?.split();
        let extent = offset
            .checked_mul(reach.stride)?
            .checked_add(reach.extent)
            .filter(|&extent| extent > 0)?;
        self.scope.need(reach.size);
        index.visit_values(&mut |value| self.scope.need(value));
        let furthest = self
            .premises
            .reaches
            .entry((index, reach.stride, reach.size))
            .or_default();
        *furthest = extent.max(*furthest);
        Some(())
    }

    fn most(&mut self, value: Id, place: Inst) -> Option<Most> {
        let (input, ranges) = (self.context.input, &self.context.program.ranges);
        self.budget = self.budget.checked_sub(1)?;
        matches!(
            self.context.module.scalar_of(value)?,
            Scalar::Int { width: 32, .. }
        )
        .then_some(())?;
        let value = ranges.origin(value, place);
        if let Some(bits) = self.context.module.constant(value) {
            return Some(Most::Constant(bits as u32));
        }
        let def = input.def(value)?;
        // What holds at the test need not hold ahead of it, so only the definition bounds the value.
        let ever = ranges.most(value, def.inst());
        let addend = |index| {
            input
                .constant(def.id(index))
                .is_some_and(|bits| bits <= SMALL.into())
        };
        let is_offset = def.op() == Op::IAdd && (addend(0) || addend(1));
        if !is_offset && self.scope.is_known_ahead(value) {
            return Some(Most::Value(value, ever));
        }
        let here = Some(ranges.most(value, place))
            .filter(|&most| most < u32::MAX)
            .map(Most::Constant);
        if here.is_none()
            && let Some(counted) = self.counted(value, place)
        {
            return Some(counted);
        }
        let limit = ranges
            .limits(value, place)
            .find_map(|limit| self.limit(limit, place));
        let parts = [
            self.computed(value, place).or(here),
            limit.filter(|_| ever == u32::MAX),
        ];
        parts
            .into_iter()
            .flatten()
            .reduce(|a, b| Most::Least(Box::new([a, b])))
    }

    fn computed(&mut self, value: Id, place: Inst) -> Option<Most> {
        let input = self.context.input;
        let def = input.def(value)?;
        let constant = input
            .constant(def.id(1))
            .and_then(|bits| u32::try_from(bits).ok());
        let mut most = |index| self.most(def.id(index), place);
        Some(match def.op() {
            // A large constant stands for a subtraction, which this cannot bound.
            Op::IAdd if constant > Some(SMALL) => return None,
            Op::IAdd => Most::Sum(Box::new([most(0)?, most(1)?])),
            Op::IMul => Most::Product(Box::new([most(0)?, most(1)?])),
            Op::ShiftLeftLogical => Most::Product(Box::new([
                most(0)?,
                Most::Constant(1u32.checked_shl(constant?)?),
            ])),
            Op::ShiftRightLogical => {
                Most::Quotient(Box::new(most(0)?), 1u32.checked_shl(constant?)?)
            }
            Op::UDiv => {
                Most::Quotient(Box::new(most(0)?), constant.filter(|&divisor| divisor > 0)?)
            }
            _ => return None,
        })
    }

    fn counted(&mut self, value: Id, place: Inst) -> Option<Most> {
        let ranges = &self.context.program.ranges;
        if let Some(counter) = ranges.counter(value, place) {
            return self.counter(counter, place);
        }
        let (start, step, counter) = ranges.follower(value, place)?;
        let pace = self
            .context
            .input
            .constant(counter.step)
            .filter(|&pace| pace > 0)?;
        let rounds = Most::Quotient(
            Box::new(self.counter(counter, place)?),
            pace.try_into().ok()?,
        );
        let way = Most::Product(Box::new([self.most(step, place)?, rounds]));
        Some(Most::Sum(Box::new([self.most(start, place)?, way])))
    }

    fn counter(&mut self, counter: Counter, place: Inst) -> Option<Most> {
        let is_exact = self.scope.is_known_ahead(counter.start)
            && self.context.input.constant(counter.step).is_some();
        let start = if is_exact {
            self.exactly(counter.start)
        } else {
            self.most(counter.start, place)?
        };
        let parts = [
            start,
            self.most(counter.step, place)?,
            self.limit(counter.limit, place)?,
        ];
        Some(Most::Counter(Box::new(parts), is_exact))
    }

    fn exactly(&self, value: Id) -> Most {
        let constant = self.context.input.constant(value);
        constant.map_or(Most::Value(value, u32::MAX), |bits| {
            Most::Constant(bits as u32)
        })
    }

    fn limit(&mut self, limit: Limit, place: Inst) -> Option<Most> {
        let most = self.most(limit.bound, place)?;
        Some(if limit.strict {
            Most::Below(Box::new(most))
        } else {
            most
        })
    }
}

impl Most {
    /// It as the rest and a constant.
    fn split(self) -> (Self, u32) {
        match self {
            Self::Constant(value) => (Self::Constant(0), value),
            Self::Sum(parts) => {
                let [(a, a_offset), (b, b_offset)] = parts.map(Self::split);
                let rest = match (a, b) {
                    (Self::Constant(0), rest) | (rest, Self::Constant(0)) => rest,
                    (a, b) => Self::Sum(Box::new([a, b])),
                };
                (rest, a_offset.saturating_add(b_offset))
            }
            other => (other, 0),
        }
    }

    fn visit_values(&self, visit: &mut impl FnMut(Id)) {
        let parts: &[Self] = match self {
            Self::Constant(_) => &[],
            &Self::Value(value, _) => return visit(value),
            Self::Sum(parts) | Self::Product(parts) | Self::Least(parts) => &parts[..],
            Self::Quotient(part, _) | Self::Below(part) => std::slice::from_ref(part),
            Self::Counter(parts, _) => &parts[..],
        };
        parts.iter().for_each(|part| part.visit_values(visit));
    }
}

struct Writer<'p> {
    ahead: &'p Ahead,
    written: FxHashMap<&'p Most, Bounded>,
}

impl<'p> Writer<'p> {
    fn most(&mut self, at: &mut At<'_, '_>, most: &'p Most) -> Bounded {
        if let Some(&written) = self.written.get(most) {
            return written;
        }
        let written = match most {
            &Most::Constant(value) => at.exactly(value),
            &Most::Value(value, most) => at.bounded(self.ahead.get(value), most),
            Most::Sum(parts) | Most::Product(parts) | Most::Least(parts) => {
                let [a, b] = parts.each_ref().map(|part| self.most(at, part));
                match most {
                    Most::Sum(_) => at.sum(a, b),
                    Most::Product(_) => at.product(a, b),
                    _ => at.least(a, b),
                }
            }
            Most::Quotient(part, divisor) => {
                let part = self.most(at, part);
                at.quotient(part, *divisor)
            }
            Most::Below(part) => {
                let (part, one) = (self.most(at, part), at.exactly(1));
                at.difference(part, one)
            }
            Most::Counter(parts, is_exact) => {
                let parts = parts.each_ref().map(|part| self.most(at, part));
                last_count(at, parts, *is_exact)
            }
        };
        self.written.insert(most, written);
        written
    }
}

fn last_count(at: &mut At<'_, '_>, [start, step, limit]: [Bounded; 3], is_exact: bool) -> Bounded {
    let mut way = at.difference(limit, start);
    if let Some(step) = at
        .module
        .constant(step.id)
        .filter(|&step| is_exact && step > 1)
    {
        let steps = at.quotient(way, step as u32);
        way = at.scaled(steps, step as u32);
    }
    let (mut last, small, all) = (at.add(start.id, way.id), at.uint(SMALL), at.uint(u32::MAX));
    let mut most = start.most.max(limit.most);
    for part in [start, step, limit]
        .into_iter()
        .filter(|part| part.most > SMALL)
    {
        let is_large = at.less(small, part.id);
        (last, most) = (at.select(is_large, all, last), u32::MAX);
    }
    at.bounded(last, most)
}
