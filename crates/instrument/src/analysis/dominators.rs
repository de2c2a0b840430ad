//! Which of the input's instructions always run before which.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{Block, Function, Inst, Module, spirv::Op};

const NONE: usize = usize::MAX;

/// The dominator tree of one function. Blocks are numbered from its first.
pub(crate) struct Dominators {
    first: usize,
    /// Each block with its label, in the input's order.
    blocks: Vec<(Inst, Block)>,
    predecessors: Vec<SmallVec<[usize; 2]>>,
    /// The reachable blocks in reverse postorder.
    order: Vec<usize>,
    parents: Vec<usize>,
    /// The preorder numbers of each block's subtree. An unreachable block has none.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    pub fn new(module: &Module, function: Function) -> Self {
        let labels = module
            .input_body(function)
            .map(|inst| module.get(inst))
            .filter(|inst| inst.op() == Op::Label);
        let blocks: Vec<_> = labels
            .filter_map(|label| Some((label.inst(), module.block(label.result()?)?)))
            .collect();
        let first = blocks.first().map_or(0, |(_, block)| block.index());
        let local = |block: Block| {
            block
                .index()
                .checked_sub(first)
                .filter(|&index| index < blocks.len())
        };
        let successors: Vec<SmallVec<[usize; 2]>> = blocks
            .iter()
            .map(|&(_, block)| module.successors(block).filter_map(local).collect())
            .collect();

        let order = reverse_postorder(&successors);
        let mut predecessors = vec![SmallVec::new(); blocks.len()];
        for &block in &order {
            successors[block]
                .iter()
                .for_each(|&successor| predecessors[successor].push(block));
        }
        let parents = immediate_dominators(&order, &predecessors);
        let subtrees = number_subtrees(&order, &parents);
        Self {
            first,
            blocks,
            predecessors,
            order,
            parents,
            subtrees,
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().map(|&(_, block)| block)
    }

    /// The reachable blocks, each after all that lead to it by other than a back edge.
    pub fn reverse_postorder(&self) -> impl Iterator<Item = Block> {
        self.order.iter().map(|&index| self.blocks[index].1)
    }

    /// The reachable blocks, each followed by those that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks: Vec<_> = self.reverse_postorder().collect();
        blocks.sort_by_key(|&block| self.subtrees[self.local(block)].start);
        blocks
    }

    /// A block's immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        Some(self.blocks.get(*self.parents.get(self.local(block))?)?.1)
    }

    /// The reachable blocks that branch to `block`, once for each edge.
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        let edges = self.predecessors.get(self.local(block));
        edges.into_iter().flatten().map(|&from| self.blocks[from].1)
    }

    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        Some(
            self.blocks[self
                .blocks
                .partition_point(|&(label, _)| label <= inst)
                .checked_sub(1)?]
            .1,
        )
    }

    pub fn has_one_edge_in(&self, block: Block) -> bool {
        self.predecessors
            .get(self.local(block))
            .is_some_and(|edges| edges.len() == 1)
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let subtree = |block| {
            self.subtrees
                .get(self.local(block))
                .filter(|subtree| !subtree.is_empty())
        };
        subtree(a)
            .zip(subtree(b))
            .is_some_and(|(a, b)| a.contains(&b.start))
    }

    /// Whether `a` has run whenever `b` runs.
    pub fn precedes(&self, a: Inst, b: Inst) -> bool {
        match self.block_of(a).zip(self.block_of(b)) {
            Some((first, second)) if first != second => self.dominates(first, second),
            same => same.is_some() && a < b,
        }
    }

    fn local(&self, block: Block) -> usize {
        block.index().wrapping_sub(self.first)
    }
}

/// The blocks of an edited function that can run, each after all that lead to it by other than a back edge.
pub(crate) fn blocks_in_order(module: &Module, function: Function) -> Vec<Block> {
    let blocks = Vec::from_iter(module.blocks(function));
    let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let successors = |&block| {
        module
            .successors(block)
            .filter_map(|next| numbers.get(&next).copied())
            .collect::<SmallVec<_>>()
    };
    let order = reverse_postorder(&Vec::from_iter(blocks.iter().map(successors)));
    order.into_iter().map(|number| blocks[number]).collect()
}

pub(super) fn reverse_postorder(successors: &[SmallVec<[usize; 2]>]) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    let mut order = Vec::with_capacity(successors.len());
    let mut stack = Vec::from_iter(seen.first_mut().map(|entry| {
        *entry = true;
        (0, 0)
    }));
    while let Some((block, next)) = stack.pop() {
        let Some(&successor) = successors[block].get(next) else {
            order.push(block);
            continue;
        };
        stack.push((block, next + 1));
        if !std::mem::replace(&mut seen[successor], true) {
            stack.push((successor, 0));
        }
    }
    order.reverse();
    order
}

/// One pass is enough, since structured control flow is reducible: a back edge changes no dominator.
fn immediate_dominators(order: &[usize], predecessors: &[SmallVec<[usize; 2]>]) -> Vec<usize> {
    let (mut parent, mut rank) = (
        vec![NONE; predecessors.len()],
        vec![NONE; predecessors.len()],
    );
    for (place, &block) in order.iter().enumerate() {
        // Latest first, so that a long run of breaks climbs the tree only once.
        let earlier = predecessors[block]
            .iter()
            .rev()
            .copied()
            .filter(|&from| rank[from] != NONE);
        let common = earlier.reduce(|mut a, mut b| {
            while a != b {
                if rank[a] > rank[b] {
                    a = parent[a]
                } else {
                    b = parent[b]
                }
            }
            a
        });
        (parent[block], rank[block]) = (common.unwrap_or(NONE), place);
    }
    parent
}

fn number_subtrees(order: &[usize], parent: &[usize]) -> Vec<std::ops::Range<usize>> {
    let mut sizes = vec![1; parent.len()];
    for &block in order.iter().rev().filter(|&&block| parent[block] != NONE) {
        sizes[parent[block]] += sizes[block];
    }
    let (mut subtrees, mut next_free) = (vec![0..0; parent.len()], vec![0; parent.len()]);
    for &block in order {
        let start = next_free
            .get_mut(parent[block])
            .map_or(0, |free| std::mem::replace(free, *free + sizes[block]));
        (subtrees[block], next_free[block]) = (start..start + sizes[block], start + 1);
    }
    subtrees
}
