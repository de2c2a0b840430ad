//! Upper bounds of the input's integers, by which checks prove places safe.

mod counters;
mod facts;

use std::cell::OnceCell;

pub(crate) use counters::{Counter, Limit};
use facts::{Facts, is_word};
use spv_instrument_ir::{
    Block, Id, Inst, Instruction, Module,
    spirv::{BuiltIn, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op},
};

use super::{Count, Dominators, Entry};

const ANY: u32 = u32::MAX;
const SIGNED_MAX: u32 = i32::MAX as u32;

/// Each function is analysed when it is first asked about.
pub(crate) struct Ranges<'m> {
    module: &'m Module,
    functions: Vec<OnceCell<Facts<'m>>>,
    glsl: Vec<Id>,
    /// The greatest workgroup size of any entry point, where all are constant.
    workgroup: [Option<u32>; 3],
    /// The greatest output patch, where every entry point has one.
    patch: Option<u32>,
}

impl<'m> Ranges<'m> {
    pub(super) fn new(module: &'m Module, entries: &[Entry]) -> Self {
        let sizes: Vec<_> = entries
            .iter()
            .map(|entry| module.workgroup_size(&entry.point, |id| module.constant(id)))
            .collect();
        let patch = |entry: &Entry| {
            let is_control = entry.stage == spv_instrument_report::Stage::TessellationControl;
            module
                .execution_mode(&entry.point, ExecutionMode::OutputVertices)
                .filter(|_| is_control)?
                .first()
                .copied()
        };
        Self {
            module,
            functions: module.functions().map(|_| OnceCell::new()).collect(),
            glsl: module.imports("GLSL.std.450"),
            workgroup: [0, 1, 2]
                .map(|axis| greatest(sizes.iter().flatten().map(|size| size[axis]))),
            patch: greatest(entries.iter().map(patch)),
        }
    }

    /// The most that the integer `value`, read as unsigned, can be at `inst`. It is `u32::MAX`
    /// where nothing is known, and for a value that is not 32 bits wide unless it is constant.
    pub fn most(&self, value: Id, inst: Inst) -> u32 {
        if let Some(bits) = self.module.constant(value) {
            let width = self
                .module
                .scalar_of(value)
                .map_or(32, |scalar| scalar.width().clamp(1, 64));
            return u32::try_from(bits)
                .ok()
                .filter(|_| bits >> (width - 1) == 0 || width == 32)
                .unwrap_or(ANY);
        }
        self.query(inst)
            .map_or(ANY, |(mut query, block)| query.most(value, block))
    }

    /// Whether `index` is sure to be below `count` at `inst`.
    pub fn is_below(&self, index: Id, count: Count, inst: Inst) -> bool {
        match count {
            Count::Fixed(count) => self.most(index, inst) < count,
            // No array is empty.
            Count::Specialized(_) | Count::PerInvocation
                if self.module.constant(index) == Some(0) =>
            {
                true
            }
            Count::Specialized(count) => self.query(inst).is_some_and(|(query, block)| {
                query
                    .facts
                    .bounds(query.facts.origin(index), block)
                    .any(|fact| fact.bound == count && fact.strict && !fact.signed)
            }),
            Count::Runtime | Count::PerInvocation => false,
        }
    }

    /// The value that `value` is a copy of, so that equal indices can be recognised.
    pub fn origin(&self, value: Id, inst: Inst) -> Id {
        self.facts(inst).map_or(value, |facts| facts.origin(value))
    }

    /// Whether `a` has run, in the same call of the same function, whenever `b` runs.
    pub fn precedes(&self, a: Inst, b: Inst) -> bool {
        self.module.function_of(a) == self.module.function_of(b)
            && self
                .facts(b)
                .is_some_and(|facts| facts.dominators.precedes(a, b))
    }

    /// The dominator tree of the function that holds `inst`.
    pub fn dominators(&self, inst: Inst) -> Option<&Dominators> {
        Some(&self.facts(inst)?.dominators)
    }

    /// Where code goes that is to run once before `inst`: ahead of any loop around it, or else at the
    /// start of its block.
    pub fn ahead_of(&self, inst: Inst) -> Inst {
        // Not its label, which an abort's check may part from the rest.
        let is_code = |first: &Instruction<'_>| {
            !matches!(first.op(), Op::Phi | Op::Variable) && !self.module.is_debug(first.inst())
        };
        let first = || {
            self.module
                .block_body(self.dominators(inst)?.block_of(inst)?)
                .find(is_code)
        };
        self.loop_entry(inst)
            .or_else(|| Some(first()?.inst()))
            .unwrap_or(inst)
    }

    /// The branch that leads into the outermost loop around `inst`, if it is in one.
    fn loop_entry(&self, inst: Inst) -> Option<Inst> {
        let facts = self.facts(inst)?;
        let header = facts.outermost_loop(facts.dominators.block_of(inst)?)?;
        let before = facts.dominators.parent(header)?;
        Some(self.module.terminator(before).inst())
    }

    fn facts(&self, inst: Inst) -> Option<&Facts<'m>> {
        let function = self.module.function_of(inst)?;
        Some(self.functions[function.index()].get_or_init(|| Facts::new(self.module, function)))
    }

    fn query(&self, inst: Inst) -> Option<(Query<'_, 'm>, Block)> {
        let facts = self.facts(inst)?;
        Some((
            Query {
                ranges: self,
                facts,
                budget: 48,
            },
            facts.dominators.block_of(inst)?,
        ))
    }

    /// The most that a load of an integer, or its `axis` if it is a vector, can give.
    fn built_in(&self, load: Instruction<'_>, axis: Option<u32>) -> Option<u32> {
        let module = self.module;
        let pointer = module.def(load.id(0)).filter(|_| load.op() == Op::Load)?;
        let (variable, axis) = match pointer.op() {
            Op::AccessChain | Op::InBoundsAccessChain => {
                (pointer.id(0), Some(module.constant(pointer.id(1))? as u32))
            }
            _ => (load.id(0), axis),
        };
        let count =
            match BuiltIn::from_u32(module.decoration_value(variable, Decoration::BuiltIn)?)? {
                BuiltIn::LocalInvocationId => (*self.workgroup.get(axis? as usize)?)?,
                BuiltIn::LocalInvocationIndex => self
                    .workgroup
                    .iter()
                    .try_fold(1, |all: u32, &size| all.checked_mul(size?))?,
                BuiltIn::InvocationId => self.patch?,
                _ => return None,
            };
        Some(count - 1)
    }
}

fn greatest(mut values: impl Iterator<Item = Option<u32>>) -> Option<u32> {
    values.try_fold(1, |most: u32, value| Some(most.max(value?)))
}

/// One question, which gives up once it has looked at `budget` values.
struct Query<'r, 'm> {
    ranges: &'r Ranges<'m>,
    facts: &'r Facts<'m>,
    budget: u32,
}

impl Query<'_, '_> {
    fn most(&mut self, value: Id, block: Block) -> u32 {
        let (module, facts) = (self.ranges.module, self.facts);
        let value = facts.origin(value);
        let Some(def) = module
            .def(value)
            .filter(|_| is_word(module, module.type_of(value)))
        else {
            return ANY;
        };
        if let Some(bits) = module.constant(value) {
            return bits as u32;
        }
        let Some(budget) = self.budget.checked_sub(1) else {
            return ANY;
        };
        self.budget = budget;

        let mut most = self.computed(def, block).unwrap_or(ANY);
        for fact in facts.bounds(value, block) {
            let bound = self.most(fact.bound, block);
            if !fact.signed
                || (bound <= SIGNED_MAX && (most <= SIGNED_MAX || self.counts_up(value)))
            {
                most = most.min(bound.saturating_sub(fact.strict.into()));
            }
        }
        match most {
            ANY => ANY,
            _ => most & ANY << self.zero_bits_of_counter(value).unwrap_or(0),
        }
    }

    /// How many low bits of a loop counter stay zero, as its start and its steps have none.
    fn zero_bits_of_counter(&self, counter: Id) -> Option<u32> {
        let (module, facts) = (self.ranges.module, self.facts);
        let mut bits = 1 << 31;
        for (value, _) in facts.assignments(counter)? {
            let part = facts
                .step_from(counter, value)
                .map_or(value, |(_, step)| step);
            bits |= module.constant(facts.origin(part))? as u32;
        }
        Some(bits.trailing_zeros())
    }

    fn computed(&mut self, def: Instruction<'_>, block: Block) -> Option<u32> {
        let (ranges, module, facts) = (self.ranges, self.ranges.module, self.facts);
        let constant = |index| {
            module
                .constant(facts.origin(def.id(index)))
                .and_then(|bits| u32::try_from(bits).ok())
        };
        let positive = |index| constant(index).filter(|value| (1..=SIGNED_MAX).contains(value));
        let mut most = |index| self.most(def.id(index), block);
        let natural = |most: u32| (most <= SIGNED_MAX).then_some(most);
        Some(match def.op() {
            Op::IAdd => most(0).checked_add(most(1))?,
            Op::IMul => most(0).checked_mul(most(1))?,
            Op::BitwiseAnd => most(0).min(most(1)),
            Op::BitwiseOr | Op::BitwiseXor => ANY
                .checked_shr((most(0) | most(1)).leading_zeros())
                .unwrap_or(0),
            Op::UDiv => most(0) / positive(1)?,
            Op::SDiv => natural(most(0))? / positive(1)?,
            Op::UMod => most(0).min(positive(1)? - 1),
            // Vulkan leaves these undefined for negative operands.
            Op::SMod | Op::SRem => natural(most(0))?.min(positive(1)? - 1),
            Op::ShiftRightLogical => most(0).checked_shr(constant(1)?)?,
            Op::ShiftRightArithmetic => natural(most(0))?.checked_shr(constant(1)?)?,
            Op::ShiftLeftLogical => most(0).checked_mul(1u32.checked_shl(constant(1)?)?)?,
            Op::BitFieldUExtract => 1u32.checked_shl(constant(2)?)? - 1,
            Op::Select => most(1).max(most(2)),
            Op::UConvert => 1u32.checked_shl(module.scalar_of(def.id(0))?.width())? - 1,
            Op::Load => ranges.built_in(def, None)?,
            Op::Phi if !facts.is_loop_header(def.inst()) => {
                let incoming = facts.assignments(def.result()?)?.into_iter();
                incoming.map(|(value, from)| self.most(value, from)).max()?
            }
            Op::CompositeExtract => self
                .ranges
                .built_in(module.def(def.id(0))?, Some(def.literal(1)))?,
            Op::ExtInst if ranges.glsl.contains(&def.id(0)) => {
                match Glsl::from_u32(def.literal(1))? {
                    Glsl::UMin => most(2).min(most(3)),
                    Glsl::UMax => most(2).max(most(3)),
                    Glsl::SMin => natural(most(2))?.min(natural(most(3))?),
                    Glsl::SMax if constant(2).or(constant(3)).and_then(natural).is_some() => {
                        most(2).max(most(3)).min(SIGNED_MAX)
                    }
                    Glsl::UClamp => most(3).max(most(4)),
                    Glsl::SClamp => natural(most(3))?.max(natural(most(4))?),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// Whether a signed loop counter starts at or above zero and only takes steps up that cannot overflow.
    fn counts_up(&mut self, counter: Id) -> bool {
        let facts = self.facts;
        facts.assignments(counter).is_some_and(|assignments| {
            assignments
                .into_iter()
                .all(|(value, block)| match facts.step_from(counter, value) {
                    Some((old, step)) => {
                        let step = self.most(step, block);
                        facts.bounds(old, block).any(|fact| {
                            self.most(fact.bound, block).saturating_add(step) <= SIGNED_MAX
                        })
                    }
                    None => self.most(value, block) <= SIGNED_MAX,
                })
        })
    }
}
