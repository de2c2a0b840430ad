//! `buffer-bounds`: where a buffer that is mapped by address lies, which buffer was overrun, and which
//! rule that breaks.

use std::sync::Arc;

use ash::vk::DescriptorType;
use spv_instrument_report::{Check, Finding, halves};

use super::subject::{Command, Origin};
use crate::state::{CheckedStage, Details, HeapMapping, Kind, Mode, Source};

/// Half of the buffer's address or, for an indirect mapping, of the place that holds it.
pub fn mapped_address(
    command: &Command<'_>,
    stage: &CheckedStage,
    set: u32,
    binding: u32,
    high: bool,
) -> Option<u32> {
    let mut places = address_places(stage, set, binding);
    let (push_offset, distance) = places.next()?;
    // Read-only and writable buffers can have mappings of their own, and the input does not say which it is.
    if places.any(|other| other != (push_offset, distance)) {
        return None;
    }
    let pushed = u64::from_ne_bytes(command.bound.constants.read(command.point, push_offset));
    (pushed != 0).then(|| halves(pushed.wrapping_add(distance.into()))[usize::from(high)])
}

/// For each mapping by address of a buffer: the push offset, and what is added to that address.
fn address_places(
    stage: &CheckedStage,
    set: u32,
    binding: u32,
) -> impl Iterator<Item = (u32, u32)> {
    let mappings = stage.mappings.iter().filter(move |mapping| {
        mapping.covers(set, binding)
            && mapping.resources & (HeapMapping::STORAGE_BUFFERS | HeapMapping::UNIFORM_BUFFER) != 0
    });
    mappings.filter_map(|mapping| match mapping.source {
        Source::PushAddress { push_offset } => Some((push_offset, 0)),
        Source::IndirectAddress {
            push_offset,
            address_offset,
        } => Some((push_offset, address_offset)),
        _ => None,
    })
}

pub fn explain(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    name_range(finding, origin);
    finding.values.shift_remove("descriptor");
    restate_rule(finding, origin)
}

/// Says which bytes of which buffer the descriptor holds.
fn name_range(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    let (set, dynamic_offsets) = origin.log.sets.table(finding.number("set_tag")? as u32)?;
    let binding = set.layout.binding(finding.number("binding")? as u32)?;
    let element = finding
        .number("descriptor")
        .or(finding.number("element"))
        .or((binding.descriptors(binding.count) == 1).then_some(0))? as u32;
    let descriptor = set.get(binding.first.checked_add(element)?);
    if descriptor.ty == DescriptorType::INLINE_UNIFORM_BLOCK {
        finding.notes.push(format!(
            "it is an inline uniform block of {} bytes",
            descriptor.bytes
        ));
    }
    let held = descriptor.resource.object()?;
    let (buffer, (start, bytes)) = match held.details {
        Details::Buffer { .. } => (Arc::clone(held), (descriptor.offset, descriptor.bytes)),
        Details::View(view) if finding.check == Check::BufferBounds => (held.parent()?, view.range),
        _ => return None,
    };
    let dynamic = dynamic_offsets
        .get(binding.first_dynamic as usize + element as usize)
        .filter(|_| binding.is_dynamic());
    let offset = start.saturating_add(dynamic.copied().unwrap_or(0).into());
    let share = dynamic
        .map(|dynamic| format!(", with a dynamic offset of {dynamic}"))
        .unwrap_or_default();
    finding.notes.push(format!(
        "the bound range is {bytes} bytes at offset {offset} of {buffer}{share}"
    ));

    Some(())
}

/// The specification states the rules on ranges again for heaps and shader objects, under other numbers.
fn restate_rule(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    let is_mapped = is_mapped_by_address(finding, origin);
    let [uniform, storage] = match (origin.shaders.mode, origin.shaders.kind) {
        _ if is_mapped => ["None-11398"; 2],
        (Mode::Heaps, _) => ["None-11372", "None-11373"],
        (_, Kind::ShaderObject) => ["None-08612", "None-08613"],
        _ => return None,
    };
    let vuid = finding.vuid.as_mut()?;
    *vuid = vuid
        .replace("uniformBuffers-06935", uniform)
        .replace("storageBuffers-06936", storage);
    Some(())
}

pub fn is_mapped_by_address(finding: &Finding, origin: &Origin<'_>) -> bool {
    let place = finding.number("set").zip(finding.number("binding"));
    place.is_some_and(|(set, binding)| {
        address_places(origin.stage, set as u32, binding as u32)
            .next()
            .is_some()
    })
}
