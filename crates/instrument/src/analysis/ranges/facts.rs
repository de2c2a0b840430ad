//! What one function's branches and local variables say about its integers.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{Block, Function, Id, Inst, Instruction, Module, Scalar, Type, spirv::Op};

use crate::analysis::{Dominators, may_abort};

/// A comparison that holds in every block that `from` dominates.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub from: Block,
    /// The value that was compared, as the comparison names it.
    pub tested: Id,
    pub bound: Id,
    pub strict: bool,
    pub signed: bool,
}

pub(super) struct Facts<'m> {
    module: &'m Module,
    pub dominators: Dominators,
    /// The stores to each integer variable that is only ever loaded and stored.
    locals: FxHashMap<Id, SmallVec<[Inst; 2]>>,
    /// By the value that is bounded, or by the variable that it was loaded from.
    upper: FxHashMap<Id, SmallVec<[Fact; 1]>>,
    /// The blocks that go back to a loop's header and nowhere else, with that header.
    latches: FxHashMap<Block, Block>,
    /// The header of the outermost loop around each block that is in one.
    loops: OnceCell<FxHashMap<Block, Block>>,
}

/// Looking further than this through a value's facts or a variable's stores would make work quadratic.
const FEW: usize = 8;

impl<'m> Facts<'m> {
    pub fn new(module: &'m Module, function: Function) -> Self {
        let (upper, latches) = Default::default();
        let mut facts = Self {
            module,
            dominators: Dominators::new(module, function),
            locals: locals(module, function),
            upper,
            latches,
            loops: OnceCell::new(),
        };
        // Where there are barriers, an invocation that aborts goes on through the other arm.
        let branches_hold = !may_abort(module);
        for block in facts.dominators.blocks().collect::<Vec<_>>() {
            let branch = module.terminator(block);
            let target = |index| module.block(branch.id(index));
            match branch.op() {
                Op::Branch => {
                    let header =
                        target(0).filter(|&header| facts.dominators.dominates(header, block));
                    facts.latches.extend(header.map(|header| (block, header)));
                }
                Op::BranchConditional if branches_hold => {
                    for (arm, holds) in [(target(1), true), (target(2), false)] {
                        if let Some(arm) = arm.filter(|&arm| facts.dominators.has_one_edge_in(arm))
                        {
                            facts.learn(arm, branch.id(0), holds, 3);
                        }
                    }
                }
                _ => {}
            }
        }
        facts
    }

    /// The value that `id` is a copy of, through casts and variables that are stored once.
    pub fn origin(&self, mut id: Id) -> Id {
        for _ in 0..FEW {
            let Some(def) = self.module.def(id) else {
                break;
            };
            id = match (def.op(), self.stores(def.id(0))) {
                (Op::CopyObject, _) => def.id(0),
                (Op::Bitcast, _) if is_word(self.module, self.module.type_of(def.id(0))) => {
                    def.id(0)
                }
                (Op::Load, Some(&[store])) if self.dominators.precedes(store, def.inst()) => {
                    self.module.get(store).id(1)
                }
                _ => break,
            };
        }
        id
    }

    /// The upper bounds that hold for the origin `id` in `block`.
    pub fn bounds(&self, id: Id, block: Block) -> impl Iterator<Item = &Fact> {
        let facts = self
            .upper
            .get(&self.subject(id))
            .into_iter()
            .flat_map(|facts| facts.iter().rev().take(FEW));
        facts.filter(move |fact| {
            self.dominators.dominates(fact.from, block) && self.still_holds(fact, id)
        })
    }

    /// Every value that the loop counter `id` is given, with the block in which that happens.
    pub fn assignments(&self, id: Id) -> Option<SmallVec<[(Id, Block); 2]>> {
        let def = self.module.def(id)?;
        if def.op() == Op::Phi {
            let pairs = def.operands().chunks_exact(2).take(FEW + 1);
            let all: SmallVec<_> = pairs
                .map(|pair| Some((Id(pair[0]), self.module.block(Id(pair[1]))?)))
                .collect::<Option<_>>()?;
            return Some(all).filter(|all| all.len() <= FEW);
        }
        let stores = self
            .stores(def.id(0))
            .filter(|stores| def.op() == Op::Load && stores.len() <= FEW)?;
        stores
            .iter()
            .any(|&store| self.dominators.precedes(store, def.inst()))
            .then_some(())?;
        stores
            .iter()
            .map(|&store| {
                Some((
                    self.module.get(store).id(1),
                    self.dominators.block_of(store)?,
                ))
            })
            .collect()
    }

    /// If `value` is the loop counter's own value plus a step: those two.
    pub fn step_from(&self, counter: Id, value: Id) -> Option<(Id, Id)> {
        let sum = self
            .module
            .def(self.origin(value))
            .filter(|def| def.op() == Op::IAdd)?;
        let old = self.origin(sum.id(0));
        (self.subject(old) == self.subject(counter)).then_some((old, sum.id(1)))
    }

    pub fn is_loop_header(&self, inst: Inst) -> bool {
        let merge = self
            .dominators
            .block_of(inst)
            .and_then(|block| self.module.merge(block));
        merge.is_some_and(|merge| merge.op() == Op::LoopMerge)
    }

    /// The variable that the origin `id` was loaded from, or else `id`.
    pub fn subject(&self, id: Id) -> Id {
        let load = self
            .module
            .def(id)
            .filter(|def| def.op() == Op::Load && self.locals.contains_key(&def.id(0)));
        load.map_or(id, |load| load.id(0))
    }

    pub fn outermost_loop(&self, block: Block) -> Option<Block> {
        let loops = || outermost_loops(self.module, &self.dominators);
        self.loops.get_or_init(loops).get(&block).copied()
    }

    fn stores(&self, variable: Id) -> Option<&[Inst]> {
        self.locals.get(&variable).map(|stores| &stores[..])
    }

    /// Whether the variable that a fact tested has the same value at the later load `id`.
    fn still_holds(&self, fact: &Fact, id: Id) -> bool {
        let (Some(test), Some(load)) = (self.module.def(fact.tested), self.module.def(id)) else {
            return false;
        };
        if fact.tested == id {
            return true;
        }
        let tree = &self.dominators;
        let Some((tested_in, loaded_in)) =
            tree.block_of(test.inst()).zip(tree.block_of(load.inst()))
        else {
            return false;
        };
        let cannot_come_between = |&store: &Inst| match tree.block_of(store) {
            Some(block) if block == tested_in => store < test.inst(),
            // From a latch the way back leads through the test again.
            Some(block) if tree.dominates(tested_in, block) => {
                self.latches
                    .get(&block)
                    .is_some_and(|&header| tree.dominates(header, tested_in))
                    && (block != loaded_in || load.inst() < store)
            }
            _ => true,
        };
        tree.dominates(fact.from, loaded_in)
            && self
                .module
                .successors(tested_in)
                .any(|arm| arm == fact.from)
            && self
                .stores(test.id(0))
                .is_some_and(|stores| stores.len() <= FEW && stores.iter().all(cannot_come_between))
    }

    fn learn(&mut self, from: Block, condition: Id, holds: bool, depth: u32) {
        let Some(test) = self.module.def(condition).filter(|_| depth > 0) else {
            return;
        };
        match (test.op(), holds) {
            (Op::LogicalNot, _) => self.learn(from, test.id(0), !holds, depth - 1),
            (Op::LogicalAnd, true) | (Op::LogicalOr, false) => {
                test.ids_from(0)
                    .take(2)
                    .for_each(|part| self.learn(from, part, holds, depth - 1));
            }
            _ => {
                let Some((low, high, strict, signed)) = ordering(test) else {
                    return;
                };
                let (low, high, strict) = if holds {
                    (low, high, strict)
                } else {
                    (high, low, !strict)
                };
                let (tested, bound) = (self.origin(low), self.origin(high));
                self.upper
                    .entry(self.subject(tested))
                    .or_default()
                    .push(Fact {
                        from,
                        tested,
                        bound,
                        strict,
                        signed,
                    });
            }
        }
    }
}

fn outermost_loops(module: &Module, tree: &Dominators) -> FxHashMap<Block, Block> {
    let exit = |header| {
        let merge = module
            .merge(header)
            .filter(|merge| merge.op() == Op::LoopMerge);
        module.block(merge?.id(0))
    };
    let mut loops = FxHashMap::default();
    for block in tree.reverse_postorder() {
        let around = tree
            .parent(block)
            .and_then(|parent| loops.get(&parent).copied());
        let around = around.filter(|&header| exit(header) != Some(block));
        let header = around.or_else(|| exit(block).map(|_| block));
        loops.extend(header.map(|header| (block, header)));
    }
    loops
}

/// A comparison as its lesser and greater operands, whether it is strict, and whether it is signed.
pub(super) fn ordering(test: Instruction<'_>) -> Option<(Id, Id, bool, bool)> {
    let (a, b) = (test.id(0), test.id(1));
    Some(match test.op() {
        Op::ULessThan => (a, b, true, false),
        Op::SLessThan => (a, b, true, true),
        Op::ULessThanEqual => (a, b, false, false),
        Op::SLessThanEqual => (a, b, false, true),
        Op::UGreaterThan => (b, a, true, false),
        Op::SGreaterThan => (b, a, true, true),
        Op::UGreaterThanEqual => (b, a, false, false),
        Op::SGreaterThanEqual => (b, a, false, true),
        _ => return None,
    })
}

pub(super) fn is_word(module: &Module, ty: Id) -> bool {
    matches!(module.ty(ty), Type::Scalar(Scalar::Int { width: 32, .. }))
}

fn locals(module: &Module, function: Function) -> FxHashMap<Id, SmallVec<[Inst; 2]>> {
    let mut locals = FxHashMap::<Id, SmallVec<[Inst; 2]>>::default();
    for inst in module.input_body(function).map(|inst| module.get(inst)) {
        let other_uses = match inst.op() {
            Op::Variable if inst.operands().len() == 1 => {
                let variable = inst.result().filter(|&id| {
                    module
                        .pointee_of(id)
                        .is_some_and(|(_, ty)| is_word(module, ty))
                });
                locals.extend(variable.map(|variable| (variable, SmallVec::new())));
                continue;
            }
            _ if locals.is_empty() => continue,
            Op::Load | Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle => continue,
            Op::Store => {
                locals
                    .entry(inst.id(0))
                    .and_modify(|stores| stores.push(inst.inst()));
                inst.ids_from(1).take(1)
            }
            _ if module.is_debug(inst.inst()) => continue,
            // A literal that looks like a variable's id only costs a proof.
            _ => inst.ids_from(0).take(usize::MAX),
        };
        other_uses.for_each(|id| _ = locals.remove(&id));
    }
    locals
}
