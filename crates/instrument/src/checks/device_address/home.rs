//! Where a root is read from, which says how often it can change.

use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Module,
    spirv::{Decoration, Op, StorageClass},
};

use crate::emit::At;

/// The part of a variable from which roots of one type are loaded.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Home {
    base: Id,
    /// `None` for an index that is not constant.
    indices: SmallVec<[Option<u32>; 4]>,
    ty: Id,
}

impl Home {
    /// No real shader nests deeper, and a corrupt one can go round for ever.
    const MAX_STEPS: usize = 32;

    /// Roots that are read from one member share a home. Any other root has its own.
    pub fn of(input: &Module, root: Id) -> Self {
        let (mut base, mut indices, mut is_loaded) = (root, SmallVec::new(), false);
        let constant = |index| u32::try_from(input.constant(index)?).ok();
        for _ in 0..Self::MAX_STEPS {
            let Some(def) = input.def(base) else { break };
            match (def.op(), is_loaded) {
                (Op::CompositeExtract, false) => {
                    indices.insert_many(0, def.operands_from(1).iter().copied().map(Some))
                }
                (Op::CopyLogical, false) => {}
                (Op::Load, false) => is_loaded = true,
                (Op::AccessChain | Op::InBoundsAccessChain, true) => {
                    indices.insert_many(0, def.ids_from(1).map(constant))
                }
                _ => break,
            }
            base = def.id(0);
        }
        Self {
            base,
            indices,
            ty: input.type_of(root),
        }
    }

    /// The class and type of the variable, if the home is one fixed part of it.
    fn fixed_in(&self, input: &Module) -> Option<(StorageClass, Id)> {
        let is_typed = input.def(self.base)?.op() == Op::Variable;
        input
            .pointee_of(self.base)
            .filter(|_| is_typed && !self.indices.contains(&None))
    }

    pub fn is_pushed(&self, input: &Module) -> bool {
        matches!(self.fixed_in(input), Some((StorageClass::PushConstant, _)))
    }

    pub fn is_uniform(&self, input: &Module) -> bool {
        self.fixed_in(input).is_some_and(|(class, ty)| {
            class == StorageClass::Uniform && input.decoration(ty, Decoration::Block).is_some()
        })
    }

    pub fn load_pushed(&self, at: &mut At<'_, '_>) -> Id {
        let indices = self.indices.iter().flatten().map(|&index| at.uint(index));
        let operands: Vec<_> = [self.base].into_iter().chain(indices).collect();
        let pointer = at.module.pointer_type(StorageClass::PushConstant, self.ty);
        let pointer = at.value(Op::AccessChain, pointer, &operands);
        at.load(pointer)
    }
}
