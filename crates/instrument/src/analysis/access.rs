//! The instructions that read or write memory through a pointer.

use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{
    Id, Instruction, Module, Placed,
    spirv::{GlslStd450Op, Op},
};

use super::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    Write,
    /// Any atomic, loads and stores included.
    Atomic,
}

impl AccessKind {
    /// What a message puts before the element's name.
    pub const fn phrase(self) -> &'static str {
        match self {
            Self::Read => "read of",
            Self::Write => "write of",
            Self::Atomic => "atomic on",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access<'m> {
    pub instruction: Instruction<'m>,
    pub kind: AccessKind,
    pub pointer: Id,
    /// The type of what is moved, or id 0 where only the pointer says.
    pub ty: Id,
}

impl<'m> Access<'m> {
    /// The accesses of one instruction: a copy has two, its read first.
    #[inline(always)]
    pub fn of(module: &Module, instruction: Instruction<'m>) -> SmallVec<[Self; 2]> {
        let access = |kind, pointer, ty| Self {
            instruction,
            kind,
            pointer: instruction.id(pointer),
            ty,
        };
        let result = || instruction.result_type().unwrap_or_default();
        let operand = |index| module.type_of(instruction.id(index));
        match instruction.op() {
            Op::Load
            | Op::CooperativeMatrixLoadKHR
            | Op::CooperativeMatrixLoadNV
            | Op::CooperativeMatrixLoadTensorNV => {
                smallvec![access(AccessKind::Read, 0, result())]
            }
            Op::Store
            | Op::CooperativeMatrixStoreKHR
            | Op::CooperativeMatrixStoreNV
            | Op::CooperativeMatrixStoreTensorNV => {
                smallvec![access(AccessKind::Write, 0, operand(1))]
            }
            Op::CopyMemory | Op::CopyMemorySized => {
                let typed = module
                    .pointee_of(instruction.id(0))
                    .or(module.pointee_of(instruction.id(1)));
                let ty = typed.map(|(_, ty)| ty).unwrap_or_default();
                smallvec![
                    access(AccessKind::Read, 1, ty),
                    access(AccessKind::Write, 0, ty)
                ]
            }
            Op::AtomicStore => smallvec![access(AccessKind::Atomic, 0, operand(3))],
            op if is_atomic_with_result(op) => smallvec![access(AccessKind::Atomic, 0, result())],
            Op::ExtInst if has_out_parameter(module, instruction) => {
                smallvec![access(AccessKind::Write, 3, Id::default())]
            }
            _ => SmallVec::new(),
        }
    }

    /// Whether it reaches past the element that its pointer points to, by an amount given at run time.
    pub fn is_spread(&self) -> bool {
        matches!(
            self.instruction.op(),
            Op::CooperativeMatrixLoadKHR
                | Op::CooperativeMatrixStoreKHR
                | Op::CooperativeMatrixLoadNV
                | Op::CooperativeMatrixStoreNV
                | Op::CooperativeMatrixLoadTensorNV
                | Op::CooperativeMatrixStoreTensorNV
                | Op::CopyMemorySized
        )
    }

    /// What is moved, with the matrix layout that the path gives it.
    pub fn placed(&self, path: &Path) -> Placed {
        if self.ty == Id::default() || self.ty == path.target.ty {
            path.target
        } else {
            self.ty.into()
        }
    }
}

fn is_atomic_with_result(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

fn has_out_parameter(module: &Module, instruction: Instruction<'_>) -> bool {
    matches!(
        GlslStd450Op::from_u32(instruction.literal(1)),
        Some(GlslStd450Op::Modf | GlslStd450Op::Frexp)
    ) && module
        .def(instruction.id(0))
        .is_some_and(|set| set.string(0) == "GLSL.std.450")
}
