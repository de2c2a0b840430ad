//! `descriptor-index`: an index past a descriptor array.

use spv_instrument_ir::{Id, Module};
use spv_instrument_report::{Check, Input};

use super::Use;
use crate::{analysis::Path, emit::At, record::Report};

pub(super) fn report(module: &Module, used: Use<'_, '_>, step: usize) -> Report {
    let name = used.path.name(module, Some(step));
    let text = format!(
        "{} {}, but the array has {{limit}} {{limit:descriptor:descriptors}}",
        used.phrase(),
        name.text
    );
    Report::new(Check::DescriptorIndex, used.inst, text)
        .element(&name)
        .vuid("VUID-{command}-None-10068")
}

/// A runtime-sized array's count. The host gives one more, so its silence becomes `u32::MAX`.
pub(super) fn count(at: &mut At<'_, '_>, path: &Path) -> Id {
    let (set, binding) = path.binding(at.input).unwrap_or_default();
    let number = at.host_input(Input::DescriptorCount { set, binding });
    let (number, minus_one) = (at.uint(number), at.uint(u32::MAX));
    let one_more = at.call_helper("input", &[number]);
    at.add(one_more, minus_one)
}
