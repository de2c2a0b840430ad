//! Splitting blocks while control flow stays structured.

use smallvec::SmallVec;
use spirv::Op;

use crate::{Block, Cursor, Id, Inst, Module};

/// The blocks of an `if` that a cursor made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Selection {
    /// Runs if the condition holds.
    pub then: Block,
    /// The block from which `merge` is entered if the condition does not hold.
    pub otherwise: Block,
    /// Holds what followed the cursor.
    pub merge: Block,
}

impl Cursor<'_> {
    /// Ends the block here with a branch to a new block, which takes the rest. Gives the two.
    ///
    /// Phis in the successors follow, and a loop keeps its header. A cursor outside any function
    /// cannot split, and makes [`Module::finish`] fail.
    pub fn split(&mut self) -> (Block, Block) {
        let Some(mut block) = self.module.block_of(self.next) else {
            let missing = format!("block around instruction {}", self.next.number());
            self.module
                .overflow
                .get_or_insert(crate::Error::NotFound(missing));
            let (_, scratch) = self.module.add_function(&[]);
            return (scratch, scratch);
        };
        if let Some(merge) = self
            .module
            .merge(block)
            .filter(|merge| merge.op() == Op::LoopMerge)
        {
            let merge = merge.inst();
            let at_end = self.next == merge;
            block = self.module.empty_loop_header(block, merge);
            if at_end {
                self.next = self.module.at_end(block).position();
            }
        }
        (block, self.module.cut(block, self.next))
    }

    /// Inserts `if (condition) {}`. The cursor stays before the same instruction, after the `if`.
    pub fn selection(&mut self, condition: Id) -> Selection {
        let (header, merge) = self.split();
        let then = self.module.add_block_before(merge);
        self.module
            .branch_on(header, condition, [then, merge], merge);
        Selection {
            then,
            otherwise: header,
            merge,
        }
    }

    /// Inserts `if (condition) {} else {}`, like [`selection`](Self::selection).
    pub fn selection_with_else(&mut self, condition: Id) -> Selection {
        let (header, merge) = self.split();
        let arms = [
            self.module.add_block_before(merge),
            self.module.add_block_before(merge),
        ];
        self.module.branch_on(header, condition, arms, merge);
        Selection {
            then: arms[0],
            otherwise: arms[1],
            merge,
        }
    }
}

impl Module {
    /// Gives a new block that starts at `first` and that `block` branches to.
    fn cut(&mut self, block: Block, first: Inst) -> Block {
        let (old_label, new_label) = (self.label(block), self.fresh_id());
        let data = self.blocks[block.index()];
        let branch = self.insert(first, Op::Branch, &[&[new_label.0]]);
        let label = self.insert(first, Op::Label, &[&[new_label.0]]);
        self.blocks[block.index()].terminator = branch;
        self.nodes[branch.index()].block = Some(block);
        let tail = self.register_block(label, data.terminator, data.function);

        let mut parents = SmallVec::<[(Inst, usize); 8]>::new();
        for successor in self.successors(tail) {
            let head = self
                .block_body(successor)
                .take_while(|inst| inst.op() == Op::Phi || self.is_debug(inst.inst()));
            for phi in head.filter(|inst| inst.op() == Op::Phi) {
                let indices = (1..phi.operands().len())
                    .step_by(2)
                    .filter(|&index| phi.id(index) == old_label);
                parents.extend(indices.map(|index| (phi.inst(), index)));
            }
        }
        parents
            .into_iter()
            .for_each(|(phi, index)| self.set_operand(phi, index, new_label.0));
        tail
    }

    /// Back edges must reach the block with the `OpLoopMerge`, so that block keeps it and its phis.
    /// Gives the new block that takes the rest.
    fn empty_loop_header(&mut self, header: Block, merge: Inst) -> Block {
        let first = self.at_start(header).position();
        let body = self.cut(header, first);
        self.unlink(merge);
        self.link(merge, self.blocks[header.index()].terminator);

        let exits = [self.get(merge).id(0), self.get(merge).id(1)];
        let terminator = self.terminator(body);
        let targets = [terminator.id(1), terminator.id(2)];
        let forks = terminator.op() == Op::BranchConditional && targets[0] != targets[1];
        let terminator = terminator.inst();
        if exits[1] == self.label(header) {
            // The loop was its own continue target, which has to be where the back edge now starts.
            let latch = self.cut(body, terminator);
            self.set_operand(merge, 1, self.label(latch).0);
        } else if forks && !targets.iter().any(|target| exits.contains(target)) {
            // The loop's merge had covered this branch. Its arms meet only at the continue target.
            let never = self.fresh_id();
            let after = self.next(terminator);
            let label = self.insert(after, Op::Label, &[&[never.0]]);
            let unreachable = self.insert(after, Op::Unreachable, &[]);
            self.register_block(label, unreachable, self.blocks[header.index()].function);
            self.insert(terminator, Op::SelectionMerge, &[&[never.0, 0]]);
        }
        body
    }

    /// Gives an empty block that lies before `target` and branches to it.
    fn add_block_before(&mut self, target: Block) -> Block {
        let (id, data) = (self.fresh_id(), self.blocks[target.index()]);
        let label = self.insert(data.label, Op::Label, &[&[id.0]]);
        let branch = self.insert(data.label, Op::Branch, &[&[self.label(target).0]]);
        self.register_block(label, branch, data.function)
    }

    pub(crate) fn branch_on(
        &mut self,
        header: Block,
        condition: Id,
        arms: [Block; 2],
        merge: Block,
    ) {
        let [then, otherwise] = arms.map(|arm| self.label(arm).0);
        let branch = self.blocks[header.index()].terminator;
        self.insert(branch, Op::SelectionMerge, &[&[self.label(merge).0, 0]]);
        self.replace(
            branch,
            Op::BranchConditional,
            &[condition.0, then, otherwise],
        );
    }
}
