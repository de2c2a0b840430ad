//! `descriptor-index`: an index past a descriptor array.

use spv_instrument_ir::{
    Id, Module,
    spirv::{BuiltIn, Decoration, Op},
};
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

/// Whether the host can tell the length of the runtime-sized array that `path` starts in.
pub(super) fn is_countable(module: &Module, path: &Path) -> bool {
    path.binding(module).is_some() || path.heap(module).is_some()
}

/// A runtime-sized array's count, or `u32::MAX` where the host is silent.
pub(super) fn count(at: &mut At<'_, '_>, path: &Path) -> Id {
    let Some((heap, step)) = path.heap(at.input).zip(path.descriptor()) else {
        let (set, binding) = path.binding(at.input).unwrap_or_default();
        return from_host(at, Input::DescriptorCount { set, binding });
    };
    let bytes = from_host(
        at,
        Input::HeapBytes {
            samplers: heap == BuiltIn::SamplerHeapEXT,
        },
    );
    let stride = match at
        .input
        .decoration_value(step.container, Decoration::ArrayStrideIdEXT)
    {
        Some(stride) => at.index_word(Id(stride)),
        None => at.uint(step.bytes.max(1)),
    };
    at.number(Op::UDiv, &[bytes, stride])
}

/// The host gives one more, so its silence becomes `u32::MAX`.
fn from_host(at: &mut At<'_, '_>, input: Input) -> Id {
    let (one_more, minus_one) = (at.read_input(input), at.uint(u32::MAX));
    at.add(one_more, minus_one)
}
