//! The words of workgroup memory that the check adds.

use spv_instrument_ir::{
    Id, Linker,
    spirv::{Decoration, MemorySemantics, Op, Scope, StorageClass},
};

use super::plan::Plan;
use crate::emit::{At, Context};

#[derive(Clone, Copy)]
pub(super) struct Shadow {
    variable: Id,
    is_block: bool,
    words: u32,
}

impl Shadow {
    pub fn new(context: &mut Context<'_>, plan: &Plan<'_>) -> Self {
        let module = &mut context.module;
        let (uint, length) = (module.uint_type(), module.uint(plan.words));
        let mut ty = module.add_global(Op::TypeArray, None, &[uint.0, length.0]);
        // Beside blocks every variable must be one, and they all overlap, so this starts past their end.
        if let Some((_, end)) = plan.blocks {
            module.decorate(ty, Decoration::ArrayStride, &[4]);
            ty = module.add_global(Op::TypeStruct, None, &[ty.0]);
            module.decorate(ty, Decoration::Block, &[]);
            module.decorate_member(ty, 0, Decoration::Offset, &[end]);
        }
        let variable = module.add_variable(StorageClass::Workgroup, ty, None);
        module.set_name(variable, &format!("{}shadow", Linker::PREFIX));
        if let Some((blocks, _)) = &plan.blocks {
            for &block in blocks.iter().chain([&variable]) {
                if module.decoration(block, Decoration::Aliased).is_none() {
                    module.decorate(block, Decoration::Aliased, &[]);
                }
            }
        }
        Self {
            variable,
            is_block: plan.blocks.is_some(),
            words: plan.words,
        }
    }

    /// Raises a word to at least `value`, and gives what it held.
    pub fn raise(self, at: &mut At<'_, '_>, word: Id, value: Id, semantics: MemorySemantics) -> Id {
        let (pointer, scope) = (self.pointer(at, word), at.uint(Scope::Workgroup as u32));
        let semantics = at.uint(semantics.bits());
        at.number(Op::AtomicUMax, &[pointer, scope, semantics, value])
    }

    /// Zeroes every word, of which the invocation `index` of `count` takes its share.
    pub fn clear(self, at: &mut At<'_, '_>, index: Id, count: Id) {
        let [end, zero, scope] = [self.words, 0, Scope::Workgroup as u32].map(|word| at.uint(word));
        at.repeat([index, end, count], |at, word| {
            // Under the Vulkan memory model a barrier does not cover a plain store.
            let operands = [self.pointer(at, word), scope, zero, zero];
            at.cursor().emit(Op::AtomicStore, &operands.map(|id| id.0));
        });
        at.barrier(Scope::Workgroup);
    }

    fn pointer(self, at: &mut At<'_, '_>, word: Id) -> Id {
        let (uint, member) = (at.module.uint_type(), at.uint(0));
        let ty = at.module.pointer_type(StorageClass::Workgroup, uint);
        if self.is_block {
            at.value(Op::AccessChain, ty, &[self.variable, member, word])
        } else {
            at.value(Op::AccessChain, ty, &[self.variable, word])
        }
    }
}
