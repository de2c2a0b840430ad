//! A second version of some blocks, with a branch that chooses between the two.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use crate::{Block, Id, Inst, Module};

/// Blocks that are entered only at the first, and left only for `after` or the function's caller.
#[doc(hidden)]
pub struct Region {
    /// Branches to the first, and has no merge instruction.
    pub before: Block,
    /// In the function's order.
    pub blocks: Vec<Block>,
    pub after: Block,
}

impl Module {
    /// Runs a copy of `region` in its place if `condition` holds. The copy leaves out the instructions
    /// that `wanted` refuses, and uses the ids in `replaced`, which gains each id that it defines.
    ///
    /// Values that are used after the region need phis, which are left to the caller.
    #[doc(hidden)]
    pub fn fork(
        &mut self,
        region: &Region,
        condition: Id,
        replaced: &mut FxHashMap<Id, Id>,
        wanted: impl Fn(Inst) -> bool,
    ) {
        let Some(&first) = region.blocks.first() else {
            return;
        };
        let mut originals = Vec::new();
        for &block in &region.blocks {
            originals.push(self.blocks[block.index()].label);
            let body = self.block_body(block).map(|inst| inst.inst());
            originals.extend(body.filter(|&inst| wanted(inst)));
        }
        for &inst in &originals {
            if let Some(result) = self.get(inst).result() {
                let copy = self.fresh_id();
                self.copy_decorations(result, copy);
                replaced.insert(result, copy);
            }
        }
        let data = self.blocks[first.index()];
        let (mut label, mut start) = (data.label, None);
        for inst in originals {
            let (op, words) = self.words_with(inst, |id| replaced.get(&id).copied().unwrap_or(id));
            let copy = self.insert(data.label, op, &[&words]);
            if op == Op::Label {
                label = copy;
            } else if self.nodes[inst.index()].block.is_some() {
                start.get_or_insert(self.register_block(label, copy, data.function));
            }
        }
        let arms = [start.unwrap_or(first), first];
        self.branch_on(region.before, condition, arms, region.after);
    }

    /// What [`Cursor::emit`](crate::Cursor::emit) takes to repeat `inst` with other ids, its result's included.
    #[doc(hidden)]
    pub fn words_with(&self, inst: Inst, other: impl Fn(Id) -> Id) -> (Op, SmallVec<[u32; 8]>) {
        let original = self.get(inst);
        let head = original
            .result_type()
            .into_iter()
            .chain(original.result().map(&other));
        let mut words: SmallVec<_> = head.map(|id| id.0).collect();
        let first = words.len();
        words.extend_from_slice(original.operands());
        for index in original.id_operands() {
            words[first + index] = other(original.id(index)).0;
        }
        (original.op(), words)
    }
}
