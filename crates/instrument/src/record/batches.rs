//! Lets breaks and printfs that follow one another share a record writer, since drivers inline each.
//!
//! A site keeps its values in the next free slot, and the slots are written before a loop, a barrier
//! or anything else that might not end. So an invocation's lines keep their order, and one that never
//! ends has written all that it reached.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Function, Id, Inst, Instruction, Module, spirv::Op};

use super::NO_SITE;
use crate::{
    analysis::{Involves, blocks_in_order, may_abort},
    emit::{Context, Delivery, Kept},
};

/// The most registers that the slots take.
const MOST_WORDS: usize = 96;
/// A slot's site has its number of values above this bit.
pub(super) const COUNT_SHIFT: u32 = 24;

/// What to do in one function.
#[derive(Default)]
struct Plan {
    /// Each call of a writer, with its slot.
    sites: Vec<(Inst, usize)>,
    /// Where the slots are written, and how many may be in use there.
    flushes: Vec<(Inst, usize)>,
}

impl Context<'_> {
    pub fn batch_records(&mut self) {
        let program = self.program;
        let is_immediate = |delivery| delivery < Delivery::Eager;
        // After an abort nothing more may be written.
        if self.options.eager
            || !self
                .writers
                .functions
                .keys()
                .any(|&(delivery, _)| is_immediate(delivery))
            || may_abort(self.input)
        {
            return;
        }

        for delivery in [Delivery::Now, Delivery::Line] {
            let writers = self
                .writers
                .functions
                .iter()
                .filter(|((own, _), _)| *own == delivery);
            let mut planner = Planner {
                glsl: &program.glsl,
                writers: writers.map(|(_, &function)| function).collect(),
                quiet: FxHashSet::default(),
            };
            planner.find_quiet(&self.module, &program.functions);
            for &function in &program.functions {
                if let Some((plan, words)) = planner.plan(&self.module, function) {
                    self.batch(delivery, &plan, words);
                }
            }
        }
    }

    fn batch(&mut self, delivery: Delivery, plan: &Plan, words: usize) {
        let (none, zero) = (self.module.uint(NO_SITE), self.module.uint(0));
        let count = plan
            .flushes
            .iter()
            .map(|&(_, count)| count)
            .chain(plan.sites.iter().map(|&(_, slot)| slot + 1))
            .max();
        let slot = |_| Kept {
            site: self.private_variable("site", none),
            values: (0..words)
                .map(|_| self.private_variable("value", zero))
                .collect(),
        };
        let slots = Vec::from_iter((0..count.unwrap_or(0)).map(slot));
        let mut functions = FxHashMap::default();
        for &(place, count) in &plan.flushes {
            let flush = *functions.entry(count).or_insert_with(|| {
                self.function("flush", &[], |at, _| {
                    at.flush(&slots[..count], Some(delivery));
                    // Or drivers would carry them round every loop.
                    slots[..count]
                        .iter()
                        .flat_map(|slot| &slot.values)
                        .for_each(|&variable| at.store(variable, zero));
                })
            });
            self.before(place).call(flush, &[]);
        }
        for &(call, slot) in &plan.sites {
            let (site, values) = (
                self.module.get(call).id(1),
                Vec::from_iter(self.module.get(call).ids_from(2)),
            );
            let mut at = self.before(call);
            let count = at.uint((values.len() as u32) << COUNT_SHIFT);
            let site = at.add(site, count);
            at.store(slots[slot].site, site);
            slots[slot]
                .values
                .iter()
                .zip(values)
                .for_each(|(&variable, value)| at.store(variable, value));
            self.module.remove(call);
        }
    }
}

struct Planner<'a> {
    glsl: &'a [Id],
    writers: FxHashSet<Id>,
    /// The input's functions that are sure to return, and have no site.
    quiet: FxHashSet<Id>,
}

impl Planner<'_> {
    /// Compilers define a function before its callers or after them, so it looks both ways.
    fn find_quiet(&mut self, module: &Module, functions: &[Function]) {
        for &function in functions.iter().chain(functions.iter().rev()) {
            let is_loud = |inst: Instruction<'_>| {
                inst.op() == Op::LoopMerge || self.is_site(inst) || self.must_follow(module, inst)
            };
            if !module.body(function).any(is_loud) {
                self.quiet.insert(module.function_id(function));
            }
        }
    }

    fn is_site(&self, inst: Instruction<'_>) -> bool {
        inst.op() == Op::FunctionCall && self.writers.contains(&inst.id(0))
    }

    /// Whether the slots must be written before `inst`.
    fn must_follow(&self, module: &Module, inst: Instruction<'_>) -> bool {
        match inst.op() {
            _ if !module.is_input(inst.inst()) => false,
            Op::FunctionCall => !self.quiet.contains(&inst.id(0)),
            Op::Variable | Op::FunctionParameter => false,
            _ => Involves::of(module, inst, self.glsl) == Involves::More,
        }
    }

    /// With the most values of any site. Gives `None` if that would save no writer.
    fn plan(&self, module: &Module, function: Function) -> Option<(Plan, usize)> {
        let words = module
            .body(function)
            .filter(|&inst| self.is_site(inst))
            .map(|call| call.operands().len() - 2)
            .max()?;
        let capacity = Some(MOST_WORDS / (1 + words)).filter(|&slots| slots > 1)?;
        let blocks = blocks_in_order(module, function);
        let rank: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut sites_before = vec![0];
        for &block in &blocks {
            let own = module
                .block_body(block)
                .filter(|&inst| self.is_site(inst))
                .count();
            sites_before.push(sites_before[sites_before.len() - 1] + own);
        }

        let (mut plan, mut used_before) = (Plan::default(), vec![0; blocks.len()]);
        for (number, &block) in blocks.iter().enumerate() {
            let mut used = used_before[number];
            let end = module.terminator(block);
            let heads_loop = |block| {
                module
                    .merge(block)
                    .is_some_and(|merge| merge.op() == Op::LoopMerge)
            };
            // Written inside one arm of a branch, the slots would stay full in the other.
            let merge = module
                .merge(block)
                .and_then(|merge| rank.get(&module.block(merge.id(0))?));
            let ahead = merge.map_or(0, |&merge: &usize| {
                sites_before[merge].saturating_sub(sites_before[number + 1])
            });
            for inst in module.block_body(block) {
                let is_due = match inst.inst() == end.inst() {
                    true => {
                        matches!(end.op(), Op::Return | Op::ReturnValue)
                            || module.successors(block).any(heads_loop)
                            || used + ahead > capacity
                    }
                    false => self.is_site(inst) && used == capacity,
                };
                if used > 0 && (is_due || self.must_follow(module, inst)) {
                    plan.flushes.push((inst.inst(), std::mem::take(&mut used)));
                }
                if self.is_site(inst) {
                    plan.sites.push((inst.inst(), used));
                    used += 1;
                }
            }
            for next in module.successors(block).filter_map(|next| rank.get(&next)) {
                used_before[*next] = used.max(used_before[*next]);
            }
        }
        (plan.flushes.len() < plan.sites.len()).then_some((plan, words))
    }
}
