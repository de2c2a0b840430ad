//! `device-address`: an access through a physical pointer that leaves its buffer, or is misaligned.
//!
//! Each access is compared with the window of its pointer's root, in a way that is quick and can
//! doubt too much. Only a doubtful access is judged exactly, and only one
//! that is not wholly in a live buffer is dropped.

mod bits;
mod flow;
mod home;
mod places;
mod windows;

use bits::address;
use spv_instrument_ir::{
    Id, Module,
    spirv::{Capability, MemoryAccess, Op, StorageClass},
};
use spv_instrument_report::{Check, ValueType};
use windows::Windows;

use crate::{
    analysis::{Access, AccessKind, ElementName, Path, PathStep, StepKind, pointer_class},
    emit::{Context, Remedy},
    record::Report,
};

/// What `address_fault` in shaders/addresses.wgsl gives. The faults before these are dropped.
const MISALIGNED: u32 = 4;
const IN_ANOTHER_BUFFER: u32 = 5;
const UNKNOWN_SIZE: &str = "the size of the access is not known";

pub(super) fn run(context: &mut Context<'_>) {
    let input = context.input;
    if !context.is_on(Check::DeviceAddress)
        || !input.has_capability(Capability::PhysicalStorageBufferAddresses)
    {
        return;
    }
    let program = context.program;
    for inst in program.vector_accesses(StorageClass::PhysicalStorageBuffer) {
        context.skip(Check::DeviceAddress, inst, UNKNOWN_SIZE);
    }
    let mut windows = None;
    let accesses = program
        .instructions()
        .flat_map(|inst| Access::of(input, inst));
    for access in accesses.filter(|access| is_physical(input, access.pointer)) {
        let inst = access.instruction.inst();
        let measured = Path::trace(input, access.pointer).and_then(|path| {
            let size = context.before(inst).access_bytes(&access, &path)?;
            Some((path, size.id))
        });
        let Some((path, size)) = measured else {
            context.skip(Check::DeviceAddress, inst, UNKNOWN_SIZE);
            continue;
        };
        let windows = windows.get_or_insert_with(|| Windows::new(context));
        if !windows.is_lost(context, access.pointer) {
            check(context, windows, &access, path, size);
        }
    }
    if let Some(windows) = windows {
        windows.finish(context);
    }
}

fn is_physical(module: &Module, pointer: Id) -> bool {
    pointer_class(module, pointer) == Some(StorageClass::PhysicalStorageBuffer)
}

fn check<'m>(
    context: &mut Context<'m>,
    windows: &mut Windows<'m>,
    access: &Access<'_>,
    path: Path,
    size: Id,
) {
    let window = windows.of(context, access.pointer);
    let at = &mut context.before(access.instruction.inst());
    let (inst, alignment) = (access.instruction.inst(), alignment(at.input, access));
    let low_bits = at.uint(alignment - 1);
    let leaves = match Element::of(at.input, &path, alignment) {
        Some(Element {
            start,
            stride,
            index,
        }) => {
            let shape = [size, low_bits, at.uint(start), at.uint(stride)];
            let count = windows.elements(at, window, path.root, shape);
            let index = at.index_word(index);
            at.test(Op::UGreaterThanEqual, &[index, count])
        }
        None => {
            let arguments = [window, address(at, access.pointer), size, low_bits];
            at.call_helper("leaves_window", &arguments)
        }
    };
    let is_reached = at.valid_so_far(inst);
    let is_intact = at.is_intact(access.pointer, inst);
    let (is_doubtful, passes) = (at.and(leaves, is_reached), at.module.boolean(true));
    let valid = at.when_value(is_doubtful, passes, |at| {
        let address = address(at, access.pointer);
        let fault = at.call_helper("address_fault", &[window, address, size, low_bits]);
        let is_no_error = at.compare_bits(Op::UGreaterThanEqual, fault, IN_ANOTHER_BUFFER.into());
        let follows_error = at.not(is_intact);
        let is_silent = at.or(is_no_error, follows_error);
        let stays = at.compare_bits(Op::INotEqual, fault, IN_ANOTHER_BUFFER.into());
        let base = at.call_helper("window_base", &[window]);
        let name = element_name(at.input, path);
        let report = Report::new(Check::DeviceAddress, inst, "")
            .value_as("address", address, ValueType::Address)
            .value_as("base", base, ValueType::Address)
            .value("bytes", size)
            .note("it covers {bytes} {bytes:byte:bytes} at {address}")
            .element(&name);
        let subject = format!("{} {}", access.kind.phrase(), name.text);
        at.require_one_of(
            is_silent,
            fault,
            report.clone(),
            wordings(&subject, alignment),
        );
        let text = format!("{subject} is out of the bounds of its buffer, and lands in another");
        let note = "it was carried out, since a host may offset a base on purpose";
        at.require(stays, report.text(text).warning().note(note));
        at.compare_bits(Op::UGreaterThanEqual, fault, MISALIGNED.into())
    });
    at.guard(inst, valid, Remedy::Skip);
}

/// The headline and VUID of each error, in the order of shaders/addresses.wgsl.
fn wordings(
    subject: &str,
    alignment: u32,
) -> [(String, Option<&'static str>); IN_ANOTHER_BUFFER as usize] {
    const IN_A_BUFFER: &str = "VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819";
    const ALIGNED: &str = "VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315";
    let misaligned = format!("is misaligned: its address must be a multiple of {alignment}");
    [
        ("is out of the bounds of its buffer", IN_A_BUFFER),
        ("straddles the end of its buffer", IN_A_BUFFER),
        (
            "is in no live buffer: the address was freed or never valid",
            IN_A_BUFFER,
        ),
        ("goes through a null pointer", IN_A_BUFFER),
        (&misaligned, ALIGNED),
    ]
    .map(|(fault, vuid)| (format!("{subject} {fault}"), Some(vuid)))
}

/// An access `start + index * stride` bytes after its path's root, which is aligned for every index
/// or for none.
struct Element {
    start: u32,
    stride: u32,
    index: Id,
}

impl Element {
    fn of(module: &Module, path: &Path, alignment: u32) -> Option<Self> {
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
        let step = variable.filter(|step| step.bytes % alignment == 0)?;
        Some(Self {
            start,
            stride: step.bytes,
            index: step.index,
        })
    }
}

/// Puts the way to a loaded pointer before its path, so that the name reads `mesh.indices.at[3]`.
/// A pointer that has no name goes by its type's.
fn element_name(module: &Module, mut path: Path) -> ElementName {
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
