//! The accesses to workgroup memory, grouped by the memory that they can share.

use std::collections::BTreeMap;

use spv_instrument_ir::{
    Id, Inst, Module,
    spirv::{Op, StorageClass},
};

use super::{CHECK, matrices::Matrix};
use crate::emit::is_block;
use crate::{
    analysis::{Access, AccessKind, Path, StepKind, pointer_class},
    emit::Context,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite];

    pub const fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic update",
        }
    }

    pub const fn conflicts_with(self, other: Self) -> bool {
        matches!(
            (self, other),
            (Self::Write, _)
                | (_, Self::Write)
                | (Self::Read, Self::AtomicWrite)
                | (Self::AtomicWrite, Self::Read)
        )
    }

    fn of(access: &Access<'_>) -> Self {
        match access.kind {
            AccessKind::Read => Self::Read,
            AccessKind::Write => Self::Write,
            AccessKind::Atomic if access.instruction.op() == Op::AtomicLoad => Self::AtomicRead,
            AccessKind::Atomic => Self::AtomicWrite,
        }
    }
}

pub(super) struct Touch {
    pub inst: Inst,
    pub kind: Kind,
    pub path: Path,
    /// Set if it goes on from the element that the path leads to.
    pub matrix: Option<Matrix>,
}

/// The accesses of each variable that could race. Explicitly laid out blocks all start at the same
/// address, so they make one group. Other accesses are counted as proven, or listed as skipped.
pub(super) fn find(context: &mut Context<'_>) -> Vec<Vec<Touch>> {
    let input = context.input;
    let mut groups = BTreeMap::<Option<Id>, Vec<Touch>>::new();
    let vectors = context.program.vector_accesses(StorageClass::Workgroup);
    let mut all_traced = vectors.is_empty();
    for inst in vectors {
        context.skip(
            CHECK,
            inst,
            "the extent of a cooperative vector is not known",
        );
    }
    let accesses =
        (context.program.instructions()).flat_map(|instruction| Access::of(input, instruction));
    let is_shared = |pointer| pointer_class(input, pointer) == Some(StorageClass::Workgroup);
    for access in accesses.filter(|access| is_shared(access.pointer)) {
        match trace(input, &access) {
            Ok(touch) => {
                let variable = Some(touch.path.root).filter(|&root| !is_block(input, root));
                groups.entry(variable).or_default().push(touch);
            }
            Err(reason) => {
                context.skip(CHECK, access.instruction.inst(), reason);
                all_traced = false;
            }
        }
    }
    let (racy, calm): (Vec<_>, Vec<_>) =
        groups.into_values().partition(|touches| can_race(touches));
    for touch in calm.iter().flatten() {
        if all_traced {
            context.proven(CHECK);
        } else {
            context.skip(
                CHECK,
                touch.inst,
                "it could race only with accesses that are not checked",
            );
        }
    }
    racy
}

/// The kinds of access that occur.
pub(super) fn kinds(touches: &[Touch]) -> Vec<Kind> {
    let occurs = |kind: &Kind| touches.iter().any(|touch| touch.kind == *kind);
    Kind::ALL.into_iter().filter(occurs).collect()
}

fn can_race(touches: &[Touch]) -> bool {
    let kinds = kinds(touches);
    kinds
        .iter()
        .any(|a| kinds.iter().any(|&b| a.conflicts_with(b)))
}

fn trace(input: &Module, access: &Access<'_>) -> Result<Touch, &'static str> {
    let is_direct = |path: &Path| {
        input.variable_type(path.root).is_some()
            && path.steps.iter().all(|step| step.kind != StepKind::Pointer)
    };
    let mut path = (Path::trace(input, access.pointer).filter(is_direct))
        .ok_or("the pointer is a parameter, or is selected or computed, and cannot be traced to its variable")?;
    let mut matrix = None;
    if access.is_spread() {
        let reason = "it is a sized copy, or a cooperative matrix that is not a subgroup's KHR one with a plain layout";
        matrix = Some(Matrix::of(input, access, &path).ok_or(reason)?);
    } else {
        path.target = access.placed(&path);
    }
    if is_block(input, path.root) && !is_contiguous(input, &path) {
        return Err(
            "a whole composite in an explicitly laid out block can have gaps that other blocks use",
        );
    }
    Ok(Touch {
        inst: access.instruction.inst(),
        kind: Kind::of(access),
        path,
        matrix,
    })
}

fn is_contiguous(input: &Module, path: &Path) -> bool {
    let bytes = (input.components(path.target.ty))
        .map(|(scalar, count)| u64::from(scalar.width() / 8) * u64::from(count));
    bytes.is_some() && bytes == input.extent(path.target, &|_| None)
}
