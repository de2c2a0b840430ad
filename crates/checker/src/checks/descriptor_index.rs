//! `descriptor-index`: the length of a descriptor array that the shader declares without one.
//! Each word is one more than its number, so that zero can mean that it is not known.

use super::subject::Command;
use crate::state::{CheckedStage, HeapMapping, Source};

pub fn count(command: &Command<'_>, stage: &CheckedStage, set: u32, binding: u32) -> Option<u32> {
    let count = match &stage.layout {
        Some(layout) => {
            let layout = layout.sets.get(set as usize)?;
            match layout.binding(binding)? {
                // A descriptor buffer does not say how many it holds, so the most has to serve.
                binding if binding.has_variable_count() && !layout.is_for_descriptor_buffers() => {
                    let row = command.bound.sets.rows(command.point).get(set as usize)?;
                    command.log.sets.table(row.tag())?.0.count(binding)
                }
                binding => binding.count,
            }
        }
        // The input does not say which kind of resource it is, so the longest mapping counts.
        None => {
            let mut mappings = stage
                .mappings
                .iter()
                .filter(|mapping| mapping.covers(set, binding));
            let first = mapped_count(command, mappings.next()?, binding)?;
            mappings.try_fold(first, |most, mapping| {
                Some(most.max(mapped_count(command, mapping, binding)?))
            })?
        }
    };
    count.checked_add(1)
}

pub fn heap_bytes(command: &Command<'_>, samplers: bool) -> Option<u32> {
    u32::try_from(command.bound.heaps[usize::from(samplers)]?.bytes)
        .ok()?
        .checked_add(1)
}

/// How many elements of a mapped array start within the heap.
fn mapped_count(command: &Command<'_>, mapping: &HeapMapping, binding: u32) -> Option<u32> {
    let Source::Heap {
        offset,
        array_stride: stride @ 1..,
        pushed_index,
    } = mapping.source
    else {
        return None;
    };
    let [resources, samplers] = command.bound.heaps.map(|heap| Some(heap?.bytes));
    let size = match mapping.resources {
        HeapMapping::SAMPLER => samplers,
        kinds if kinds & HeapMapping::SAMPLER == 0 => resources,
        _ => resources.max(samplers),
    };
    let moved = pushed_index.map_or(0, |(push_offset, index_stride)| {
        let index = u32::from_ne_bytes(command.bound.constants.read(command.point, push_offset));
        u64::from(index) * u64::from(index_stride)
    });
    let elements = size?
        .saturating_sub(moved + u64::from(offset))
        .div_ceil(stride.into());
    // Each binding of a mapping starts one element after the one before.
    elements
        .saturating_sub((binding - mapping.bindings.start()).into())
        .try_into()
        .ok()
}
