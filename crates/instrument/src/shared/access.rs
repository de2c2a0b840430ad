//! The instructions that read or write memory through a pointer.

use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{
    Id, Instruction, Module, Placed, Type,
    spirv::{GlslStd450Op, Op},
};

use super::{At, Bounded, MatrixLayout, Path};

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

impl At<'_, '_> {
    /// The bytes from the access's pointer to the end of the last scalar that it touches, if its
    /// memory has an explicit layout or it is [spread](Access::is_spread).
    pub fn access_bytes(&mut self, access: &Access<'_>, path: &Path) -> Option<Bounded> {
        match access.instruction.op() {
            Op::CopyMemorySized => Some(self.bounded(access.instruction.id(2), u32::MAX)),
            Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => {
                self.tensor_bytes(access)
            }
            _ if access.is_spread() => Some(MatrixLayout::of(self.input, access)?.bytes(self)),
            _ => self.extent(access.placed(path)),
        }
    }

    /// [`Module::extent`], computed in the shader where a specialization constant sets it.
    pub fn extent(&mut self, of: Placed) -> Option<Bounded> {
        let input = self.input;
        if let Some(bytes) = input.extent(of, &|length| input.constant(length)) {
            return Some(self.exactly(u32::try_from(bytes).ok()?));
        }
        let (start, last) = match input.ty(of.ty) {
            Type::Struct { members } => {
                let members =
                    (0..members.len() as u32).filter_map(|member| input.member(of.ty, member));
                let last = members.max_by_key(|step| step.offset)?;
                (self.exactly(last.offset), last.part)
            }
            Type::Array { length, .. } | Type::IdVector { count: length, .. } => {
                let (element, before_last) = (input.element(of)?, self.one_less(length));
                (self.scaled(before_last, element.stride), element.part)
            }
            _ => return None,
        };
        let rest = self.extent(last)?;
        Some(self.sum(start, rest))
    }

    pub(super) fn one_less(&mut self, count: Id) -> Bounded {
        let (count, minus_one) = (self.index_word(count), self.uint(u32::MAX));
        let less = self.add(count, minus_one);
        self.bounded(less, u32::MAX)
    }
}
