//! One access through a physical pointer: where it lies, and what it is called.

use spv_instrument_ir::{
    Id, Inst, Module,
    spirv::{MemoryAccess, Op, StorageClass},
};

use crate::analysis::{Access, AccessKind, ElementName, Path, PathStep, StepKind, pointer_class};

pub(super) struct Subject<'m> {
    pub access: Access<'m>,
    pub inst: Inst,
    pub path: Path,
    pub name: ElementName,
    /// Its bytes.
    pub size: Id,
    pub alignment: u32,
    pub element: Option<Element>,
}

/// An access `start + index * stride` bytes after its path's root, which is aligned for every index
/// or for none.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub start: u32,
    pub stride: u32,
    pub index: Id,
    /// The bytes from the root to where it is if every index that varies is 0.
    pub fixed: u32,
}

impl<'m> Subject<'m> {
    /// `module` is the edited one, which may gain a constant.
    pub fn new(
        input: &Module,
        module: &mut Module,
        access: Access<'m>,
        path: Path,
        size: Id,
    ) -> Self {
        let alignment = alignment(input, &access);
        Self {
            inst: access.instruction.inst(),
            name: element_name(input, path.clone()),
            element: Element::of(module, &path, alignment),
            access,
            path,
            size,
            alignment,
        }
    }
}

pub(super) fn is_physical(module: &Module, pointer: Id) -> bool {
    pointer_class(module, pointer) == Some(StorageClass::PhysicalStorageBuffer)
}

impl Element {
    fn of(module: &mut Module, path: &Path, alignment: u32) -> Option<Self> {
        let (mut start, mut variable) = (0u32, None);
        for step in &path.steps {
            let count = match (step.kind, module.constant(step.index)) {
                (StepKind::Member(_), _) => 1,
                _ if step.bytes == 0 => return None,
                // Larger bits may be a negative number.
                (_, Some(count))
                    if count >> (module.scalar_of(step.index)?.width().clamp(1, 32) - 1) == 0 =>
                {
                    count as u32
                }
                (_, None) if variable.replace(step).is_none() => 0,
                _ => return None,
            };
            start = start.checked_add(step.bytes.checked_mul(count)?)?;
        }
        match variable {
            Some(step) => step.bytes.is_multiple_of(alignment).then_some(Self {
                start,
                stride: step.bytes,
                index: step.index,
                fixed: start,
            }),
            // So the members of a struct are elements of one array.
            None => (start < 1 << 30).then(|| Self {
                start: start % alignment,
                stride: alignment,
                index: module.uint(start / alignment),
                fixed: start,
            }),
        }
    }
}

/// Puts the way to a loaded pointer before its path, so that the name reads `mesh.indices.at[3]`.
/// A pointer that has no name goes by its type's.
pub(crate) fn element_name(module: &Module, mut path: Path) -> ElementName {
    const MAX_LINKS: usize = 4;
    for _ in 0..MAX_LINKS {
        let load = module.def(path.root).filter(|def| def.op() == Op::Load);
        let unnamed = load.filter(|_| module.name(path.root).is_none());
        let Some(outer) = unnamed.and_then(|load| Path::trace(module, load.id(0))) else {
            break;
        };
        path.root = outer.root;
        path.steps.insert_many(0, outer.steps);
    }
    if module.name(path.root).is_none()
        && is_physical(module, path.root)
        && let Some((_, ty)) = module.pointee_of(path.root)
        && module.name(ty).is_some()
    {
        path.root = ty;
    }
    let is_variable = |step: &PathStep| module.constant(step.index).is_none();
    path.name(module, path.steps.iter().rposition(is_variable))
}

/// The power of two that the instruction promises its address to be a multiple of.
fn alignment(module: &Module, access: &Access<'_>) -> u32 {
    let inst = access.instruction;
    let mut mask_at = match inst.op() {
        _ if access.kind == AccessKind::Atomic => {
            let scalar = module.components(access.ty);
            return scalar.map_or(1, |(scalar, _)| (scalar.width() / 8).next_power_of_two());
        }
        Op::Load => 1,
        Op::Store | Op::CopyMemory => 2,
        Op::CopyMemorySized | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => 3,
        Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => 4,
        _ => return 1,
    };
    // A copy can have a second set of operands, for its source.
    let with_operand = MemoryAccess::ALIGNED
        | MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE;
    let second = mask_at + 1 + (inst.literal(mask_at) & with_operand.bits()).count_ones() as usize;
    let is_copy = matches!(inst.op(), Op::CopyMemory | Op::CopyMemorySized);
    if is_copy && access.kind == AccessKind::Read && second < inst.operands().len() {
        mask_at = second;
    }
    let is_aligned = inst.literal(mask_at) & MemoryAccess::ALIGNED.bits() != 0;
    let promised = inst.literal(mask_at + 1);
    if is_aligned && promised.is_power_of_two() {
        promised
    } else {
        1
    }
}
