//! Where invocations that go different ways are together again.
//!
//! Blocks are ranked so that each construct is one range of ranks, followed by its merge block. What a
//! branch decides is then a range too. That may take in a sibling's blocks, which only costs precision.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_instrument_ir::{Block, Function, Inst, Instruction, Module, spirv::Op};

use super::{Dominators, Exit, dominators::reverse_postorder};

/// A block's place in the order. The function's exit comes after the last, and then the invocation's end.
pub(crate) type Rank = usize;

pub(crate) struct Structure {
    dominators: Dominators,
    nodes: Vec<Node>,
    ranks: FxHashMap<Block, Rank>,
    /// What makes a rank differ from those of every other function.
    pub base: usize,
}

#[derive(Default)]
struct Node {
    block: Option<Block>,
    /// The different blocks that it branches to.
    ways: SmallVec<[Rank; 2]>,
    /// The exit or the end, if it leaves the function.
    leaves: Option<Rank>,
    /// Its merge block, if it is a header.
    merge: Option<Rank>,
    is_loop: bool,
    /// The next merge block or continue target of a construct that it lies in or heads.
    stop: Rank,
    /// The same, but of a construct that it lies in.
    outer_stop: Rank,
    /// The header of the innermost loop that it lies in, other than its own.
    outer_loop: Option<Rank>,
    span: Range<Rank>,
}

/// Whether the invocation never runs another instruction, not even as a helper.
pub(super) fn ends_invocation(instruction: Instruction<'_>) -> bool {
    Exit::of(instruction) == Some(Exit::Always)
        && !matches!(instruction.op(), Op::DemoteToHelperInvocation | Op::Nop)
}

impl Structure {
    pub(super) fn new(input: &Module, function: Function, ending: &FxHashSet<Function>) -> Self {
        let dominators = Dominators::new(input, function);
        let blocks = Vec::from_iter(dominators.blocks());
        let first = blocks.first().map_or(0, |block| block.index());
        let targets = |block| {
            let named = input.merge(block).into_iter().flat_map(|merge| {
                merge
                    .ids_from(0)
                    .take(1 + usize::from(merge.op() == Op::LoopMerge))
            });
            named.filter_map(|label| input.block(label))
        };
        // What a depth-first search visits first comes last.
        let visits = |&block: &Block| {
            let next = targets(block)
                .chain(input.successors(block))
                .map(|next| next.index().wrapping_sub(first));
            next.filter(|&next| next < blocks.len()).collect()
        };
        let order = reverse_postorder(&Vec::from_iter(blocks.iter().map(visits)));
        let ranks: FxHashMap<_, _> = order.iter().map(|&index| blocks[index]).zip(0..).collect();
        let exit = order.len();

        let (mut nodes, mut stops, mut loops) =
            (Vec::new(), Vec::new(), Vec::<(Rank, Rank)>::new());
        for (rank, block) in order.iter().map(|&index| blocks[index]).enumerate() {
            while stops.pop_if(|stop| *stop <= rank).is_some() {}
            while loops.pop_if(|(_, merge)| *merge <= rank).is_some() {}
            let outer_stop = stops.last().copied().unwrap_or(exit);
            let own: SmallVec<[Rank; 2]> = targets(block)
                .filter_map(|target| ranks.get(&target).copied())
                .collect();
            stops.extend(own.iter().filter(|&&target| target > rank));
            let mut ways: SmallVec<_> = input
                .successors(block)
                .filter_map(|way| ranks.get(&way).copied())
                .collect();
            ways.sort_unstable();
            ways.dedup();
            let ends = |inst: Instruction<'_>| {
                ends_invocation(inst) || inst.callees().any(|callee| ending.contains(&callee))
            };
            let returns = matches!(input.terminator(block).op(), Op::Return | Op::ReturnValue);
            let may_end = !ending.is_empty() && input.block_body(block).any(ends);
            let node = Node {
                block: Some(block),
                ways,
                leaves: may_end.then_some(exit + 1).or(returns.then_some(exit)),
                merge: own.first().copied(),
                is_loop: own.len() == 2,
                stop: stops.last().copied().unwrap_or(exit),
                outer_stop,
                outer_loop: loops.last().map(|&(header, _)| header),
                span: rank + 1..rank + 1,
            };
            loops.extend(
                node.merge
                    .filter(|_| node.is_loop)
                    .map(|merge| (rank, merge)),
            );
            nodes.push(node);
        }
        let mut structure = Self {
            dominators,
            nodes,
            ranks,
            base: first + 2 * function.index(),
        };
        structure.find_spans();
        structure
    }

    /// Later blocks come first, so that a span can step over each of those within it.
    fn find_spans(&mut self) {
        let nodes = &mut self.nodes;
        // How far one can get from within each loop.
        let mut furthest = Vec::from_iter(
            nodes
                .iter()
                .map(|node| node.leaves.max(node.merge).unwrap_or(0)),
        );
        for (rank, node) in nodes.iter().enumerate().rev() {
            if let Some(header) = node.outer_loop {
                furthest[header] = furthest[header].max(furthest[rank]);
            }
        }
        for rank in (0..nodes.len()).rev() {
            let node = &nodes[rank];
            let own = node.merge.filter(|_| !node.is_loop);
            let mut span = rank + 1..own.max(node.leaves).unwrap_or(rank + 1);
            for &way in &node.ways {
                span = match way <= rank {
                    true => span.start.min(way)..span.end.max(furthest[way]),
                    false => span.start..span.end.max(way),
                };
            }
            let mut next = rank + 1;
            while let Some(inner) = nodes.get(next).filter(|_| next < span.end) {
                span = span.start.min(inner.span.start)..span.end.max(inner.span.end);
                next = inner.span.end.max(next + 1);
            }
            nodes[rank].span = span;
        }
    }

    /// The rank of the function's exit.
    pub fn exit(&self) -> Rank {
        self.nodes.len()
    }

    pub fn blocks(&self) -> impl Iterator<Item = (Rank, Block)> {
        self.nodes.iter().filter_map(|node| node.block).enumerate()
    }

    pub fn block(&self, rank: Rank) -> Option<Block> {
        self.nodes.get(rank)?.block
    }

    /// The rank of the block that holds `inst`.
    pub fn rank_of(&self, inst: Inst) -> Option<Rank> {
        self.ranks.get(&self.dominators.block_of(inst)?).copied()
    }

    /// The different blocks to which a block branches, in the order of their ranks.
    pub fn ways(&self, rank: Rank) -> &[Rank] {
        &self.nodes[rank].ways
    }

    /// Whether the block returns or may end the invocation.
    pub fn leaves(&self, rank: Rank) -> bool {
        self.nodes[rank].leaves.is_some()
    }

    /// The blocks that may run for only some of the invocations, if they part at this one's branch. All
    /// are together at the end of the range. It starts before the branch where that is within a loop.
    pub fn span(&self, rank: Rank) -> Range<Rank> {
        self.nodes[rank].span.clone()
    }

    /// The blocks of the loop that this one heads, if it heads one.
    pub fn loop_at(&self, rank: Rank) -> Option<Range<Rank>> {
        let node = &self.nodes[rank];
        node.merge
            .filter(|&merge| node.is_loop && merge > rank)
            .map(|merge| rank..merge)
    }

    /// The loops with which a block repeats, innermost first.
    pub fn loops(&self, rank: Rank) -> impl Iterator<Item = Range<Rank>> {
        std::iter::successors(Some(rank), |&inner| self.nodes[inner].outer_loop)
            .filter_map(|header| self.loop_at(header))
    }

    /// The merge blocks and continue targets that lie ahead of a block, and last the exit.
    pub fn stops(&self, rank: Rank) -> impl Iterator<Item = Rank> {
        std::iter::successors(Some(self.nodes[rank].stop), |&stop| {
            Some(self.nodes.get(stop)?.outer_stop)
        })
    }

    /// The first place that invocations may both reach after they have parted at this block's branch.
    pub fn first_meeting(&self, rank: Rank) -> Rank {
        let (node, never) = (&self.nodes[rank], self.exit() + 1);
        let Some(merge) = node.merge.filter(|_| !node.is_loop) else {
            return node.ways.last().copied().unwrap_or(never);
        };
        // Where each way can first come out of the construct. An arm ends where the next begins.
        let mut landings = Vec::from_iter(node.ways.iter().enumerate().map(|(index, &way)| {
            let end = node
                .ways
                .get(index + 1)
                .map_or(merge, |&next| next.min(merge));
            let arm = self.nodes.get(way..end).unwrap_or_default();
            let onward = arm
                .iter()
                .flat_map(|node| node.ways.iter().copied().chain(node.leaves));
            onward
                .chain([way])
                .filter(|&target| target >= end)
                .min()
                .map_or(never, |target| target.max(merge))
        }));
        landings.sort_unstable();
        landings.get(1).copied().unwrap_or(never)
    }
}
