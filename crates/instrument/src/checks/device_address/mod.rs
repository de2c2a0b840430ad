//! `device-address`: an access through a physical pointer that leaves its buffer, or is misaligned.
//!
//! Each access is compared with the window of its pointer's root. Only one that leaves the window
//! is searched for and judged, so a wrong guess at the root costs time and raises no alarm.

mod bits;
mod flow;
mod places;
mod windows;

use bits::address;
use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{Capability, MemoryAccess, Op, StorageClass},
};
use spv_instrument_report::{Check, ValueType};
use windows::Windows;

use crate::shared::{Access, AccessKind, At, Context, Path, PathStep, Remedy, Report, StepKind};

/// The end of each headline, in the order of the faults in shaders/addresses.wgsl.
const FAULTS: [&str; 5] = [
    "is out of the bounds of its buffer",
    "straddles the end of its buffer",
    "is in no live buffer: the address was freed or never valid",
    "goes through a null pointer",
    "is misaligned: its address must be a multiple of",
];
const MISALIGNED: usize = 4;
const NO_FAULT: u32 = FAULTS.len() as u32;

pub(super) fn run(context: &mut Context<'_>) {
    let input = context.input;
    if !context.is_on(Check::DeviceAddress)
        || !input.has_capability(Capability::PhysicalStorageBufferAddresses)
    {
        return;
    }
    let mut windows = None;
    let accesses = context
        .program
        .instructions()
        .flat_map(|inst| Access::of(input, inst));
    for access in accesses.filter(|access| is_physical(input, access.pointer)) {
        let inst = access.instruction.inst();
        let measured = Path::trace(input, access.pointer).and_then(|path| {
            let size = context.before(inst).access_bytes(&access, &path)?;
            Some((path, size.id))
        });
        let Some((path, size)) = measured else {
            context.skip(
                Check::DeviceAddress,
                inst,
                "the size of the access is not known",
            );
            continue;
        };
        let windows = windows.get_or_insert_with(|| Windows::new(context));
        let window = windows.of(context, access.pointer);
        check(&mut context.before(inst), &access, path, window, size);
    }
    if let Some(windows) = windows {
        windows.finish(context);
    }
}

fn is_physical(module: &Module, pointer: Id) -> bool {
    let ty = module.ty(module.type_of(pointer));
    matches!(
        ty,
        Type::Pointer {
            class: StorageClass::PhysicalStorageBuffer,
            ..
        }
    )
}

fn check(at: &mut At<'_, '_>, access: &Access<'_>, path: Path, window: Id, size: Id) {
    let (inst, alignment) = (access.instruction.inst(), alignment(at.input, access));
    let arguments = [
        window,
        address(at, access.pointer),
        size,
        at.uint(alignment - 1),
    ];
    let (leaves, is_reached) = (
        at.call_helper("leaves_window", &arguments),
        at.valid_so_far(inst),
    );
    let (is_doubtful, passes) = (at.and(leaves, is_reached), at.module.boolean(true));
    let valid = at.when_value(is_doubtful, passes, |at| {
        let (fault, none) = (
            at.call_helper("address_fault", &arguments),
            at.uint(NO_FAULT),
        );
        let valid = at.test(Op::IEqual, &[fault, none]);
        let pair = at.module.type_of(arguments[1]);
        let base = at
            .cursor()
            .value_of_words(Op::VectorShuffle, pair, &[window.0, window.0, 0, 1]);

        let path = named(at.input, path);
        let is_variable = |step: &PathStep| {
            !matches!(step.kind, StepKind::Member(_)) && at.input.constant(step.index).is_none()
        };
        let name = path.name(at.input, path.steps.iter().rposition(is_variable));
        let report = Report::new(Check::DeviceAddress, inst, "")
            .value_as("address", arguments[1], ValueType::Address)
            .value_as("base", base, ValueType::Address)
            .value("bytes", size)
            .note("it covers {bytes} {bytes:byte:bytes} at {address}")
            .element(&name);
        let wordings = FAULTS.iter().enumerate().map(|(fault, end)| {
            let text = format!("{} {} {end}", access.kind.phrase(), name.text);
            match fault {
                MISALIGNED => (
                    format!("{text} {alignment}"),
                    Some("VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315"),
                ),
                _ => (
                    text,
                    Some("VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819"),
                ),
            }
        });
        at.require_one_of(valid, fault, report, wordings);
        valid
    });
    at.guard(inst, valid, Remedy::Skip);
}

/// Puts the way to a loaded pointer before its path, so that the name reads `mesh.indices.at[3]`.
/// A pointer that has no name goes by its type's.
fn named(module: &Module, mut path: Path) -> Path {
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
    path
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
