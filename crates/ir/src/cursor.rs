//! The instruction cursor: a place in a block at which code is inserted.

use smallvec::SmallVec;
use spirv::Op;

use crate::{Block, Id, Inst, Module};

/// A place between two instructions of a block. Each insertion goes after the one before it.
///
/// A cursor never stands among a block's phis or variables, or between its merge instruction and
/// its terminator: it moves to the nearest place where any code is legal.
///
/// ```
/// # use spv_instrument_ir::{Id, Inst, Module, spirv::Op};
/// # fn double(module: &mut Module, store: Inst, value: Id) {
/// let uint = module.uint_type();
/// let twice = module.before(store).value(Op::IAdd, uint, &[value, value]);
/// module.set_operand(store, 1, twice.0);
/// # }
/// ```
pub struct Cursor<'m> {
    pub(crate) module: &'m mut Module,
    pub(crate) next: Inst,
}

impl Module {
    /// A cursor before `inst`, or where it was if it has been removed.
    pub fn before(&mut self, inst: Inst) -> Cursor<'_> {
        let next = self.injectable(self.live(inst));
        Cursor { module: self, next }
    }

    /// A cursor after `inst`, or before it if it ends its block.
    pub fn after(&mut self, inst: Inst) -> Cursor<'_> {
        let ends_block =
            self.nodes[inst.index()].block.is_some() && self.get(inst).op() != Op::Label;
        self.before(if ends_block { inst } else { self.next(inst) })
    }

    /// A cursor at a block's first injectable position, after its phis and variables.
    pub fn at_start(&mut self, block: Block) -> Cursor<'_> {
        self.before(self.blocks[block.index()].label)
    }

    /// A cursor before a block's merge instruction and terminator.
    pub fn at_end(&mut self, block: Block) -> Cursor<'_> {
        self.before(self.blocks[block.index()].terminator)
    }

    /// Adds a phi to a block, with a value for each predecessor.
    pub fn add_phi(&mut self, block: Block, ty: Id, result: Id, incoming: &[(Id, Block)]) {
        let pairs: SmallVec<[u32; 4]> = incoming
            .iter()
            .flat_map(|&(value, parent)| [value.0, self.label(parent).0])
            .collect();
        let first = self.next(self.blocks[block.index()].label);
        self.insert(first, Op::Phi, &[&[ty.0, result.0], &pairs]);
    }

    /// Declares `result` as a variable of the function that starts with `first`.
    #[doc(hidden)]
    pub fn add_local(&mut self, first: Block, pointer_type: Id, result: Id) {
        let place = self.next(self.blocks[first.index()].label);
        self.insert(
            place,
            Op::Variable,
            &[&[
                pointer_type.0,
                result.0,
                spirv::StorageClass::Function as u32,
            ]],
        );
    }

    fn injectable(&self, inst: Inst) -> Inst {
        // Debug instructions can lie among the phis and variables that have to stay first.
        let (mut place, mut probe) = (inst, inst);
        loop {
            match self.get(probe).op() {
                Op::Function | Op::FunctionParameter | Op::Label | Op::Phi => {
                    place = self.next(probe)
                }
                Op::Variable | Op::UntypedVariableKHR => place = self.next(probe),
                _ if self.is_debug(probe) => {}
                _ => break,
            }
            probe = self.next(probe);
        }
        let merge = self.nodes[probe.index()]
            .block
            .and_then(|block| self.merge(block));
        merge.map_or(place, |merge| merge.inst())
    }

    /// Whether `inst` only describes the source, and so does nothing when it runs.
    #[inline]
    pub fn is_debug(&self, inst: Inst) -> bool {
        let instruction = self.get(inst);
        matches!(instruction.op(), Op::Line | Op::NoLine)
            || instruction
                .extended()
                .is_some_and(|(set, _)| self.annotations.debug_sets.contains(&set))
    }
}

impl Cursor<'_> {
    /// The module, for looking things up.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// The instruction after the cursor, at which [`Module::before`] makes the same cursor again.
    pub const fn position(&self) -> Inst {
        self.next
    }

    /// Inserts an instruction. `words` start with its result type and id, if it has them.
    pub fn emit(&mut self, op: Op, words: &[u32]) -> Inst {
        self.module.insert(self.next, op, &[words])
    }

    /// Inserts an instruction whose operands are ids, and gives its result.
    pub fn value(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let mut words = SmallVec::<[u32; 8]>::new();
        operands.iter().for_each(|id| words.push(id.0));
        self.value_of_words(op, ty, &words)
    }

    /// Inserts an instruction whose operands include literals, and gives its result.
    pub fn value_of_words(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let result = self.module.fresh_id();
        self.module
            .insert(self.next, op, &[&[ty.0, result.0], operands]);
        result
    }

    /// Moves `inst` here, unless it is a label or terminator or has been removed.
    pub fn take(&mut self, inst: Inst) {
        let node = self.module.nodes[inst.index()];
        if node.block.is_some() || node.removed {
            return;
        }
        if inst == self.next {
            self.next = node.next;
        }
        self.module.unlink(inst);
        self.module.link(inst, self.next);
    }
}
