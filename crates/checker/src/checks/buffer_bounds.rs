//! `buffer-bounds`: where a buffer that is mapped by address lies, and which rule an overrun breaks.

use spv_instrument_report::{Finding, halves};

use super::subject::{Command, Origin};
use crate::state::{CheckedStage, HeapMapping, Kind, Mode, Source};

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

/// For each mapping by address of a storage buffer: the push offset, and what is added to that address.
fn address_places(
    stage: &CheckedStage,
    set: u32,
    binding: u32,
) -> impl Iterator<Item = (u32, u32)> {
    let mappings = stage.mappings.iter().filter(move |mapping| {
        mapping.covers(set, binding) && mapping.resources & HeapMapping::STORAGE_BUFFERS != 0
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

/// The specification states the rules on ranges again for heaps and shader objects, under other numbers.
pub fn explain(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    let is_mapped =
        (finding.number("set").zip(finding.number("binding"))).is_some_and(|(set, binding)| {
            address_places(origin.stage, set as u32, binding as u32)
                .next()
                .is_some()
        });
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
