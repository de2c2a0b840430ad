//! The shape of a function's control flow.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{Block, Function, Inst, spirv::Op};

use super::{scopes::Scopes, variables::Variables};
use crate::analysis::{Dominators, Program};
pub(super) use crate::emit::Edge;

/// Each function is analysed when it is first asked about.
pub(super) struct Flows<'m> {
    program: &'m Program<'m>,
    flows: Vec<OnceCell<Box<Flow<'m>>>>,
    variables: Variables<'m>,
}

impl<'m> Flows<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        Self {
            program,
            flows: program.input.functions().map(|_| OnceCell::new()).collect(),
            variables: Variables::new(program),
        }
    }

    pub fn of(&self, function: Function) -> &Flow<'m> {
        self.flows[function.index()].get_or_init(|| Box::new(Flow::new(self.program, function)))
    }

    pub fn around(&self, inst: Inst) -> Option<&Flow<'m>> {
        Some(self.of(self.program.input.function_of(inst)?))
    }

    pub const fn variables(&self) -> &Variables<'m> {
        &self.variables
    }
}

pub(super) struct Flow<'m> {
    pub program: &'m Program<'m>,
    pub function: Function,
    pub dominators: Dominators,
    pub scopes: Scopes<'m>,
    places: FxHashMap<Block, (usize, Nesting)>,
}

/// The headers of the constructs around a block. A header lies outside its own.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    /// The innermost selection or loop.
    pub construct: Option<Block>,
    /// The innermost loop.
    pub repeat: Option<Block>,
    /// The outermost loop whose continue construct holds the block.
    pub continuing: Option<Block>,
}

impl<'m> Flow<'m> {
    fn new(program: &'m Program<'m>, function: Function) -> Self {
        let input = program.input;
        let dominators = Dominators::new(input, function);
        let mut places = FxHashMap::default();
        // What holds in each header's merge block and continue target, and below each block.
        let (mut targets, mut below) = (FxHashMap::default(), FxHashMap::default());
        for (rank, block) in dominators.reverse_postorder().enumerate() {
            let inherited = || below.get(&dominators.parent(block)?);
            let known = targets.get(&input.label(block)).or_else(inherited);
            let nesting: Nesting = known.copied().unwrap_or_default();
            let mut inside = nesting;
            if let Some(merge) = input.merge(block) {
                inside.construct = Some(block);
                if merge.op() == Op::LoopMerge {
                    inside.repeat = Some(block);
                    let mut latch = inside;
                    latch.continuing.get_or_insert(block);
                    targets.insert(merge.id(1), latch);
                }
                targets.entry(merge.id(0)).or_insert(nesting);
            }
            places.insert(block, (rank, nesting));
            below.insert(block, inside);
        }
        Self {
            program,
            function,
            dominators,
            scopes: Scopes::new(program, function),
            places,
        }
    }

    /// A block's place in reverse postorder, unless it is unreachable.
    pub fn rank(&self, block: Block) -> Option<usize> {
        Some(self.places.get(&block)?.0)
    }

    /// The block that holds `inst`, unless it is unreachable.
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        let input = self.program.input;
        (self.dominators.block_of(inst))
            .filter(|&block| self.rank(block).is_some() && inst <= input.terminator(block).inst())
    }

    pub fn nesting(&self, block: Block) -> Nesting {
        self.places
            .get(&block)
            .map(|place| place.1)
            .unwrap_or_default()
    }

    pub fn is_loop(&self, block: Block) -> bool {
        let merge = self.program.input.merge(block);
        merge.is_some_and(|merge| merge.op() == Op::LoopMerge)
    }

    /// The headers of the loops with which `block` repeats, innermost first.
    pub fn loops(&self, block: Block) -> impl Iterator<Item = Block> {
        let own = Some(block).filter(|&block| self.is_loop(block));
        let innermost = own.or(self.nesting(block).repeat);
        std::iter::successors(innermost, |&header| self.nesting(header).repeat)
    }

    pub fn merge_block(&self, header: Block) -> Option<Block> {
        let input = self.program.input;
        input.block(input.merge(header)?.id(0))
    }

    /// The different blocks to which `block` can branch, in the order in which it names them.
    pub fn ways(&self, block: Block) -> Vec<Block> {
        let mut seen = rustc_hash::FxHashSet::default();
        let successors = self.program.input.successors(block);
        successors.filter(|&way| seen.insert(way)).collect()
    }
}
