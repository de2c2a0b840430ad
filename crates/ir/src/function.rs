//! Functions and their basic blocks.

use std::num::NonZeroU32;

use spirv::Op;

use crate::{Id, Inst, Instruction, Module, Section};

/// A function of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function(pub(crate) u32);

impl Function {
    /// Its place among the module's functions, for dense side tables.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A basic block of one module. When it is split, the handle stays with its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(NonZeroU32);

impl Block {
    pub(crate) fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// Its place among the module's blocks in the order they were made, for dense side tables.
    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FunctionData {
    pub start: Inst,
    pub end: Inst,
}

#[derive(Clone, Copy)]
pub(crate) struct BlockData {
    pub label: Inst,
    pub terminator: Inst,
    pub function: Function,
}

/// Walks a function's blocks without borrowing the module, so that they can be edited on the way.
/// Blocks that are split off the current one come next.
///
/// ```
/// # fn count(module: &mut spv_instrument_ir::Module, function: spv_instrument_ir::Function) {
/// let mut blocks = spv_instrument_ir::BlockCursor::new(function);
/// while let Some(block) = blocks.next(module) {
///     module.at_start(block).emit(spv_instrument_ir::spirv::Op::Nop, &[]);
/// }
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BlockCursor {
    function: Function,
    current: Option<Block>,
}

impl BlockCursor {
    /// A cursor before the function's first block.
    pub const fn new(function: Function) -> Self {
        Self {
            function,
            current: None,
        }
    }

    /// Moves to the next block, if there is one.
    pub fn next(&mut self, module: &Module) -> Option<Block> {
        let FunctionData { start, end } = module.functions[self.function.index()];
        let from = self
            .current
            .map_or(start, |block| module.terminator(block).inst());
        let block = module
            .between(from, end)
            .find_map(|inst| module.nodes[inst.inst().index()].block)?;
        self.current = Some(block);
        Some(block)
    }
}

impl Module {
    /// The functions, those of the input first.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function> + Clone + use<> {
        (0..self.functions.len() as u32).map(Function)
    }

    /// The function that `id` names.
    pub fn function(&self, id: Id) -> Option<Function> {
        let start = self.def(id)?.inst();
        let index = self
            .functions
            .binary_search_by_key(&start, |function| function.start)
            .ok()?;
        Some(Function(index as u32))
    }

    /// A function's `OpFunction`.
    pub fn definition(&self, function: Function) -> Instruction<'_> {
        self.get(self.functions[function.index()].start)
    }

    /// A function's id.
    pub fn function_id(&self, function: Function) -> Id {
        self.definition(function).result().unwrap_or_default()
    }

    /// A function's parameters.
    pub fn parameters(&self, function: Function) -> impl Iterator<Item = Id> {
        let head = self
            .body(function)
            .take_while(|inst| inst.op() != Op::Label);
        head.filter(|inst| inst.op() == Op::FunctionParameter)
            .filter_map(Instruction::result)
    }

    /// The instructions between a function's `OpFunction` and `OpFunctionEnd` as they now stand.
    pub fn body(&self, function: Function) -> impl Iterator<Item = Instruction<'_>> {
        let FunctionData { start, end } = self.functions[function.index()];
        self.between(start, end)
    }

    /// The instructions that the input had in a function. This does not borrow the module.
    pub fn input_body(&self, function: Function) -> impl Iterator<Item = Inst> + Clone + use<> {
        let FunctionData { start, end } = self.functions[function.index()];
        (start.0 + 1..end.0.min(self.input_count)).map(Inst)
    }

    /// The function that holds `inst`.
    pub fn function_of(&self, inst: Inst) -> Option<Function> {
        if !self.is_input(inst) {
            return Some(self.blocks[self.block_of(inst)?.index()].function);
        }
        let index = self
            .functions
            .partition_point(|function| function.end < inst);
        self.functions
            .get(index)
            .filter(|function| function.start <= inst)
            .map(|_| Function(index as u32))
    }

    /// The functions that `function` calls or gives as callbacks, once for each use.
    pub fn callees(&self, function: Function) -> impl Iterator<Item = Function> {
        self.body(function)
            .filter(|inst| inst.may_call())
            .flat_map(Instruction::callees)
    }

    /// `root` and every function that it can call, once each.
    pub fn reachable(&self, root: Function) -> Vec<Function> {
        let mut seen = rustc_hash::FxHashSet::from_iter([root]);
        let mut found = vec![root];
        let mut next = 0;
        while let Some(&function) = found.get(next) {
            found.extend(self.callees(function).filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }

    /// Adds a function with parameters of these types that returns nothing, and gives its one block.
    pub fn add_function(&mut self, parameters: &[Id]) -> (Function, Block) {
        let void = self.void_type();
        let types: Vec<_> = [void].iter().chain(parameters).map(|ty| ty.0).collect();
        let signature = self.intern(Op::TypeFunction, None, &types);
        let (id, label) = (self.fresh_id(), self.fresh_id());
        let function = self.begin_function(&[void.0, id.0, 0, signature.0]);
        let end = self.functions[function.index()].end;
        for ty in parameters {
            let parameter = self.fresh_id();
            self.insert(end, Op::FunctionParameter, &[&[ty.0, parameter.0]]);
        }
        let label = self.insert(end, Op::Label, &[&[label.0]]);
        let terminator = self.insert(end, Op::Return, &[]);
        (function, self.register_block(label, terminator, function))
    }

    /// A function's blocks in order. An imported function has none.
    pub fn blocks(&self, function: Function) -> impl Iterator<Item = Block> {
        let mut cursor = BlockCursor::new(function);
        std::iter::from_fn(move || cursor.next(self))
    }

    /// The block that the label `id` starts.
    pub fn block(&self, id: Id) -> Option<Block> {
        self.nodes[self.def(id)?.inst().index()].block
    }

    /// A block's label id.
    pub fn label(&self, block: Block) -> Id {
        self.get(self.blocks[block.index()].label)
            .result()
            .unwrap_or_default()
    }

    /// A block's last instruction.
    pub fn terminator(&self, block: Block) -> Instruction<'_> {
        self.get(self.blocks[block.index()].terminator)
    }

    /// A block's `OpSelectionMerge` or `OpLoopMerge`.
    pub fn merge(&self, block: Block) -> Option<Instruction<'_>> {
        let earlier = |inst: &Instruction<'_>| Some(self.get(self.prev(inst.inst())));
        let mut before = std::iter::successors(Some(self.terminator(block)), earlier).skip(1);
        let last = before.find(|inst| !matches!(inst.op(), Op::Line | Op::NoLine))?;
        matches!(last.op(), Op::SelectionMerge | Op::LoopMerge).then_some(last)
    }

    /// A block's instructions after its label, the terminator included.
    pub fn block_body(&self, block: Block) -> impl Iterator<Item = Instruction<'_>> {
        let BlockData {
            label, terminator, ..
        } = self.blocks[block.index()];
        self.between(label, self.next(terminator))
    }

    /// The blocks that a block branches to, once for each edge.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let terminator = self.terminator(block);
        let targets: smallvec::SmallVec<[usize; 2]> = match terminator.op() {
            Op::Branch => (0..1).collect(),
            Op::BranchConditional => (1..3).collect(),
            Op::Switch => terminator.id_operands().skip(1).collect(),
            _ => Default::default(),
        };
        targets
            .into_iter()
            .filter_map(move |index| self.block(terminator.id(index)))
    }

    /// The block that now holds `inst`. It costs the distance to the nearer end of that block.
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        let outside = |op| matches!(op, Op::Function | Op::FunctionParameter | Op::FunctionEnd);
        let (mut back, mut forth) = (self.live(inst), self.live(inst));
        loop {
            for end in [back, forth] {
                let node = self.nodes[end.index()];
                if node.block.is_some() || outside(node.op) || self.is_marker(end) {
                    return node.block;
                }
            }
            (back, forth) = (self.prev(back), self.next(forth));
        }
    }

    /// `inst`, or what followed it if it was removed.
    pub(crate) fn live(&self, mut inst: Inst) -> Inst {
        while self.is_removed(inst) {
            inst = self.next(inst);
        }
        inst
    }

    pub(crate) fn is_marker(&self, inst: Inst) -> bool {
        (self.input_count..self.input_count + Section::COUNT as u32).contains(&inst.0)
    }

    /// Adds an `OpFunction` with these words, and its `OpFunctionEnd`.
    pub(crate) fn begin_function(&mut self, words: &[u32]) -> Function {
        let place = self
            .functions
            .last()
            .map_or(self.end_of(Section::Functions), |last| self.next(last.end));
        let start = self.insert(place, Op::Function, &[words]);
        let end = self.insert(place, Op::FunctionEnd, &[]);
        self.functions.push(FunctionData { start, end });
        Function(self.functions.len() as u32 - 1)
    }

    pub(crate) fn register_block(
        &mut self,
        label: Inst,
        terminator: Inst,
        function: Function,
    ) -> Block {
        let block = Block::at(self.blocks.len());
        self.blocks.push(BlockData {
            label,
            terminator,
            function,
        });
        self.nodes[label.index()].block = Some(block);
        self.nodes[terminator.index()].block = Some(block);
        block
    }
}
