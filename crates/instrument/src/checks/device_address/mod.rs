//! `device-address`: an access through a physical pointer that leaves its buffer, or is misaligned.
//!
//! Each access is compared with the window of its pointer's root, in a way that is quick and can
//! doubt too much. Only a doubtful access is judged exactly, and only one
//! that is not wholly in a live buffer is dropped.

mod bits;
mod flow;
mod groups;
mod home;
mod look;
mod places;
mod remedy;
mod subject;
mod windows;

use look::Look;
use spv_instrument_ir::{
    Id,
    spirv::{Capability, StorageClass},
};
use spv_instrument_report::Check;
use subject::{Element, Subject, is_physical};
use windows::Windows;
pub(super) use {
    bits::{address, sum},
    subject::element_name,
};

use crate::{
    analysis::{Access, Path},
    emit::{Ahead, Context},
};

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
    let (mut windows, mut subjects) = (None, Vec::new());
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
        if !windows
            .get_or_insert_with(|| Windows::new(context))
            .is_lost(context, access.pointer)
        {
            subjects.push(Subject::new(input, &mut context.module, access, path, size));
        }
    }
    let Some(mut windows) = windows else { return };
    let mut left = &subjects[..];
    while !left.is_empty() && context.within_limit().is_ok() {
        let outcomes = match groups::first(context, left) {
            (count @ groups::LEAST_MEMBERS.., ahead) => {
                groups::check(context, &mut windows, &left[..count], ahead)
            }
            _ => None,
        };
        let outcomes = outcomes.unwrap_or_else(|| vec![check(context, &mut windows, &left[0])]);
        for (subject, &valid) in left.iter().zip(&outcomes) {
            remedy::guard(&mut context.before(subject.inst), subject, valid);
        }
        left = &left[outcomes.len()..];
    }
    windows.finish(context);
}

/// Gives whether the access may run.
fn check<'m>(context: &mut Context<'m>, windows: &mut Windows<'m>, subject: &Subject<'_>) -> Id {
    let Subject { inst, size, .. } = *subject;
    let (pointer, window) = (
        subject.access.pointer,
        windows.of(context, subject.access.pointer),
    );
    let at = &mut context.before(inst);
    let low_bits = at.uint(subject.alignment - 1);
    let leaves = match subject.element {
        Some(Element {
            start,
            stride,
            index,
            ..
        }) => {
            let shape = [size, low_bits, at.uint(start), at.uint(stride)];
            let count = windows.elements(at, window, subject.path.root, shape);
            let is_within = at.below(inst, index, count);
            at.expected.push((inst, is_within));
            at.not(is_within)
        }
        None => {
            let arguments = [window, address(at, pointer), size, low_bits];
            at.call_helper("leaves_window", &arguments)
        }
    };
    let (is_reached, is_intact) = (at.valid_so_far(inst), at.is_intact(pointer, inst));
    // lavapipe loads through a uniform address even where no invocation runs, and so none has looked.
    let (is_doubtful, no) = (at.and(leaves, is_reached), at.module.boolean(false));
    let is_allowed = at.when_value(is_doubtful, no, |at| {
        let look = Look {
            window,
            address: address(at, pointer),
            size,
            low_bits,
        };
        let base = at.call_helper("window_base", &[window]);
        let sites = look.lay_out(at, subject, base, &Ahead::default());
        look.judge(at, &sites, is_intact)
    });
    let stays = at.not(leaves);
    at.or(stays, is_allowed)
}
