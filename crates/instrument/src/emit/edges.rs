//! Which way a branch of the input is about to go.

use spv_instrument_ir::{Block, Id, Instruction, spirv::Op};

use super::At;
use crate::analysis::may_abort;

/// A way from one block to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub from: Block,
    pub to: Block,
}

impl At<'_, '_> {
    /// Whether the input's `edge` is about to be taken. Only for the end of its first block.
    pub fn takes(&mut self, edge: Edge) -> Id {
        let (branch, label) = (self.input.terminator(edge.from), self.input.label(edge.to));
        let condition = self.condition(branch);
        match (branch.op(), branch.id(1) == label, branch.id(2) == label) {
            (Op::BranchConditional, true, false) => condition,
            (Op::BranchConditional, false, true) => self.not(condition),
            (Op::Switch, false, _) => self.selects_case(branch, |target| target == label),
            (Op::Switch, true, _) => {
                let other = self.selects_case(branch, |target| target != label);
                self.not(other)
            }
            _ => self.module.boolean(true),
        }
    }

    /// What decides a branch now. `endless-loop` puts a condition of its own in place of the input's.
    pub fn condition(&self, branch: Instruction<'_>) -> Id {
        let now = self.module.get(branch.inst());
        if now.op() == branch.op() && !may_abort(self.input) {
            now.id(0)
        } else {
            branch.id(0)
        }
    }

    /// Whether a switch takes a case, other than the default, whose label `is_wanted`.
    pub fn selects_case(&mut self, switch: Instruction<'_>, is_wanted: impl Fn(Id) -> bool) -> Id {
        let (selector, mut any) = (self.condition(switch), self.module.boolean(false));
        let ty = self.input.type_of(selector);
        let is_wide = (self.input.scalar_of(selector)).is_some_and(|scalar| scalar.width() > 32);
        for case in switch
            .operands_from(2)
            .chunks_exact(2 + usize::from(is_wide))
        {
            if let [literal @ .., target] = case
                && is_wanted(Id(*target))
            {
                let value = self.module.intern(Op::Constant, Some(ty), literal);
                let equal = self.test(Op::IEqual, &[selector, value]);
                any = self.or(any, equal);
            }
        }
        any
    }
}
