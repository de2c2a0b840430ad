//! Chooses the loops and the runs of instructions that get a fast path.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Block, Function, Id, Inst, Module, Region, spirv::Op};

use super::premises::Premises;
use crate::{
    analysis::{Dominators, Involves},
    emit::{Context, GuardEnds, Scope},
};

/// A larger loop is left to those inside it. This keeps the work linear however deep they nest.
const MOST_BLOCKS: usize = 256;
const MOST_NESTING: usize = 8;
/// The most instructions that are copied for each that is spared its tests.
const LOOP_PRICE: usize = 80;
const RUN_PRICE: usize = 24;
/// A run of fewer checked instructions saves less than its own test and branch cost.
const LEAST_IN_RUN: usize = 4;

type Test = (Inst, Id);

/// Blocks between two branches that were added for it.
pub(super) struct Span {
    entry: Inst,
    exit: Inst,
    pub premises: Premises,
}

impl Span {
    /// Its blocks are in no order yet.
    pub fn region(&self, module: &Module) -> Option<Region> {
        let target = |branch| module.block(module.get(branch).id(0));
        let after = target(self.exit)?;
        Some(Region {
            before: module.block_of(self.entry)?,
            blocks: blocks_between(module, target(self.entry)?, after, usize::MAX)?,
            after,
        })
    }
}

struct Loop {
    /// The branch into it.
    entry: Inst,
    merge: Block,
    /// The input's blocks.
    blocks: Vec<Block>,
    premises: Premises,
}

/// `tests` are those of `function`, in order.
pub(super) fn choose(
    context: &mut Context<'_>,
    function: Function,
    tests: &[Test],
    guard_ends: &GuardEnds,
) -> Option<Vec<Span>> {
    let input = context.input;
    // Any word of an unknown instruction could use a value of a region.
    input
        .input_body(function)
        .all(|inst| input.get(inst).op() != Op::Nop)
        .then_some(())?;
    let (tree, glsl) = (
        context.program.ranges.dominators(tests.first()?.0)?,
        &context.program.glsl,
    );
    let by_block = tests.chunk_by(|a, b| tree.block_of(a.0) == tree.block_of(b.0));
    let by_block: Vec<_> = by_block
        .filter_map(|tests| Some((tree.block_of(tests[0].0)?, tests)))
        .collect();
    let chooser = Chooser {
        tree,
        glsl,
        tests: by_block.iter().copied().collect(),
    };
    let loops = chooser.loops(context);
    let in_loops: FxHashSet<_> = loops
        .iter()
        .flat_map(|chosen| &chosen.blocks)
        .copied()
        .collect();

    let mut spans = Vec::new();
    for (block, tests) in by_block {
        if !in_loops.contains(&block) && tree.dominates(block, block) {
            for run in chooser.runs(input, tests) {
                spans.extend(chooser.run(context, run, guard_ends));
            }
        }
    }
    for Loop {
        entry,
        merge,
        premises,
        ..
    } in loops
    {
        let (before, _) = context.module.before(entry).split();
        let (last, _) = context.module.at_start(merge).split();
        let [entry, exit] = [before, last].map(|block| context.module.terminator(block).inst());
        spans.push(Span {
            entry,
            exit,
            premises,
        });
    }
    Some(spans)
}

struct Chooser<'a> {
    tree: &'a Dominators,
    glsl: &'a [Id],
    tests: FxHashMap<Block, &'a [Test]>,
}

impl Chooser<'_> {
    /// An outer loop takes the place of those inside it if it spares as many tests.
    fn loops(&self, context: &Context<'_>) -> Vec<Loop> {
        let input = context.input;
        let loop_merge = |block| {
            input
                .merge(block)
                .filter(|merge| merge.op() == Op::LoopMerge)
        };
        let headers = Vec::from_iter(
            self.tree
                .reverse_postorder()
                .filter(|&block| loop_merge(block).is_some()),
        );
        let continues: FxHashSet<_> = headers
            .iter()
            .filter_map(|&header| Some(loop_merge(header)?.id(1)))
            .collect();
        let mut chosen = FxHashMap::<Block, Loop>::default();
        for &header in headers.iter().rev() {
            let merge = loop_merge(header)
                .map(|merge| merge.id(0))
                .filter(|merge| !continues.contains(merge));
            let merge = merge
                .and_then(|merge| input.block(merge))
                .filter(|&merge| loop_merge(merge).is_none());
            let Some(outer) = merge.and_then(|merge| self.whole_loop(context, header, merge))
            else {
                continue;
            };
            let inner = outer.blocks.iter().filter_map(|block| chosen.get(block));
            if outer.premises.spared >= inner.map(|inner| inner.premises.spared).sum() {
                outer
                    .blocks
                    .iter()
                    .for_each(|block| _ = chosen.remove(block));
                chosen.insert(header, outer);
            }
        }
        headers
            .iter()
            .filter_map(|header| chosen.remove(header))
            .collect()
    }

    fn whole_loop(&self, context: &Context<'_>, header: Block, merge: Block) -> Option<Loop> {
        let (input, module, tree) = (context.input, &context.module, self.tree);
        let before = tree.parent(header)?;
        let is_entered_once = tree
            .predecessors(header)
            .all(|from| from == before || tree.dominates(header, from));
        let entry = Some(input.terminator(before))
            .filter(|branch| branch.op() == Op::Branch && is_entered_once)?;
        let blocks = blocks_between(input, header, merge, MOST_BLOCKS)
            .filter(|_| tree.dominates(header, merge))?;
        // A branch out of anything but its own merge block would take in blocks that come after it.
        let is_inside = |&block: &Block| {
            tree.dominates(header, block) && !tree.dominates(merge, block)
                || !tree.dominates(block, block)
        };
        let body = || blocks.iter().flat_map(|&block| input.block_body(block));
        let nesting = body().filter(|inst| inst.op() == Op::LoopMerge).count();
        let mut tests = Vec::from_iter(
            blocks
                .iter()
                .filter_map(|block| self.tests.get(block).copied())
                .flatten()
                .copied(),
        );
        if tests.is_empty()
            || nesting > MOST_NESTING
            || !blocks.iter().all(is_inside)
            || body().any(|inst| Involves::of(input, inst, self.glsl) != Involves::Itself)
        {
            return None;
        }
        tests.sort_unstable();
        let edited = blocks_between(module, header, merge, usize::MAX)?;
        let instructions = edited
            .iter()
            .flat_map(|&block| module.block_body(block))
            .map(|inst| inst.inst());
        let premises = Premises::of(
            context,
            Scope::new(context, instructions, false),
            &tests,
            true,
        );
        let size = body().filter(|inst| !input.is_debug(inst.inst())).count();
        (size <= LOOP_PRICE * premises.spared).then(|| Loop {
            entry: entry.inst(),
            merge,
            blocks,
            premises,
        })
    }

    /// The tests of one block, in groups that lie close together with nothing unfit among them.
    fn runs<'t>(&self, input: &'t Module, tests: &'t [Test]) -> impl Iterator<Item = &'t [Test]> {
        let is_close = move |a: &Test, b: &Test| {
            let between = code(input, a.0, b.0).take(2 * RUN_PRICE + 1);
            let (count, fit) = between.fold((0, Involves::Itself), |(count, fit), inst| {
                (
                    count + 1,
                    fit.max(Involves::of(input, input.get(inst), self.glsl)),
                )
            });
            count <= 2 * RUN_PRICE && fit != Involves::More
        };
        tests
            .chunk_by(is_close)
            .filter(|run| run.chunk_by(|a, b| a.0 == b.0).count() >= LEAST_IN_RUN)
    }

    fn run(
        &self,
        context: &mut Context<'_>,
        tests: &[Test],
        guard_ends: &GuardEnds,
    ) -> Option<Span> {
        let (input, module) = (context.input, &mut context.module);
        let (first, last) = (tests.first()?.0, tests.last()?.0);
        let end_of = |module: &Module, inst| {
            guard_ends
                .get(&inst)
                .and_then(|&id| module.def(id))
                .map_or(inst, |end| end.inst())
        };
        // The tests' own code lies between an instruction and the one before it.
        let previous = input
            .numbered(first.number().checked_sub(1)?)
            .ok()
            .filter(|&inst| !module.is_removed(inst))?;
        let (before, start) = module.after(end_of(module, previous)).split();
        let (end, after) = module.after(end_of(module, last)).split();
        let [entry, exit] = [before, end].map(|block| module.terminator(block).inst());

        let module = &context.module;
        let blocks = blocks_between(module, start, after, usize::MAX)?;
        let instructions = blocks
            .iter()
            .flat_map(|&block| module.block_body(block))
            .map(|inst| inst.inst());
        let fit = code(input, first, last)
            .map(|inst| Involves::of(input, input.get(inst), self.glsl))
            .max();
        let scope = Scope::new(context, instructions, true);
        // Only a real failure may part a quad.
        let premises = Premises::of(context, scope, tests, fit == Some(Involves::Itself));
        let pays = premises.spared >= LEAST_IN_RUN
            && code(input, first, last).count() <= RUN_PRICE * premises.spared;
        pays.then_some(Span {
            entry,
            exit,
            premises,
        })
    }
}

/// The input's instructions from `first` to `last`, but for debug info.
fn code(input: &Module, first: Inst, last: Inst) -> impl Iterator<Item = Inst> {
    let all = (first.number()..=last.number()).filter_map(|number| input.numbered(number).ok());
    all.filter(|&inst| !input.is_debug(inst))
}

/// The blocks that `first` leads to short of `end`, with those that their merge instructions name,
/// unless there are more than `most`.
fn blocks_between(module: &Module, first: Block, end: Block, most: usize) -> Option<Vec<Block>> {
    let (mut found, mut seen, mut next) = (vec![first], FxHashSet::from_iter([first, end]), 0);
    while let Some(&block) = found.get(next) {
        let named = module
            .merge(block)
            .into_iter()
            .flat_map(|merge| merge.id_operands().map(move |index| merge.id(index)));
        let targets = module
            .successors(block)
            .chain(named.filter_map(|label| module.block(label)));
        found.extend(targets.filter(|&target| seen.insert(target)));
        next += 1;
        (found.len() <= most).then_some(())?;
    }
    Some(found)
}
