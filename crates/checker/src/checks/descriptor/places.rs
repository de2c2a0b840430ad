//! Descriptors that lie outside their heap or descriptor buffer, or in the wrong part of it.

use spv_instrument_report::{
    Finding,
    descriptor::{NO_SET, Traits},
};

use super::Fault;
use crate::{
    checks::{Origin, buffer_bounds},
    state::DescriptorBuffer,
};

/// `start` is the set's offset in `buffer`, and `offset` the descriptor's in the set.
pub(super) fn in_buffer(
    origin: &Origin<'_>,
    buffer: DescriptorBuffer,
    start: u64,
    offset: u64,
) -> Fault {
    let (alignment, name) = (
        origin.state.context.limits.descriptor_buffer_alignment,
        name_at(origin, buffer.address),
    );
    if !start.is_multiple_of(alignment.max(1)) {
        let reason = format!(
            "its set starts at offset {start} of the descriptor buffer{name}, which is no multiple of {alignment}"
        );
        return Fault::new(
            "VUID-vkCmdSetDescriptorBufferOffsetsEXT-pOffsets-08061",
            reason,
        );
    }
    let (offset, bytes) = (
        start.saturating_add(offset),
        buffer.bytes.unwrap_or(u32::MAX.into()),
    );
    Fault::new(
        "None-08116",
        format!(
            "its descriptor at offset {offset} ends past the descriptor buffer{name}, which holds {bytes} bytes"
        ),
    )
}

pub(super) fn in_heap(
    finding: &Finding,
    origin: &Origin<'_>,
    needs: Traits,
    missing: Traits,
) -> Option<Fault> {
    let (offset, samplers) = (
        finding.number("offset")?,
        missing.intersects(Traits::SAMPLER),
    );
    let is_buffer = needs.intersects(Traits::UNIFORM_BUFFER | Traits::STORAGE_BUFFER);
    let is_mapped = finding
        .number("set")
        .is_some_and(|set| set != u64::from(NO_SET));
    let alignments = origin.state.context.limits.heaps;
    if is_buffer && is_mapped && buffer_bounds::is_mapped_by_address(finding, origin) {
        let (rule, alignment) = match needs.intersects(Traits::UNIFORM_BUFFER) {
            true => ("None-11441", alignments.uniform_address),
            false => ("None-11442", alignments.storage_address),
        };
        return Some(Fault::new(
            rule,
            format!("it is mapped to an address that is no multiple of {alignment}"),
        ));
    }
    let heap = origin.log.heap(finding.command.index, samplers)?;
    let place = format!(
        "its descriptor is at offset {offset} of the {} heap{}",
        if samplers { "sampler" } else { "resource" },
        name_at(origin, heap.address)
    );
    Some(if missing.intersects(Traits::IN_RANGE) {
        Fault::new(
            "None-11309",
            format!("{place}, which holds {} bytes", heap.bytes),
        )
    } else if missing.intersects(Traits::NOT_RESERVED) {
        Fault::new(
            "None-11309",
            format!(
                "{place}, in the {} bytes that are reserved from offset {}",
                heap.reserved_bytes, heap.reserved_start
            ),
        )
    } else {
        let (alignment, mapped, direct) = if samplers {
            (
                alignments.sampler,
                "None-11299",
                "VUID-RuntimeSpirv-samplerDescriptorAlignment-11348",
            )
        } else if is_buffer {
            (
                alignments.buffer,
                "None-11297",
                "VUID-RuntimeSpirv-bufferDescriptorAlignment-11384",
            )
        } else if needs.intersects(Traits::STRUCTURE) {
            (
                alignments.buffer,
                "None-11297",
                "VUID-RuntimeSpirv-Result-11350",
            )
        } else {
            (
                alignments.image,
                "None-11298",
                "VUID-RuntimeSpirv-imageDescriptorAlignment-11349",
            )
        };
        Fault::new(
            if is_mapped { mapped } else { direct },
            format!("{place}, which is no multiple of {alignment}"),
        )
    })
}

/// The name of the buffer at `address` after a space, or nothing.
fn name_at(origin: &Origin<'_>, address: u64) -> String {
    origin
        .state
        .buffers
        .name_at(address)
        .map(|name| format!(" `{name}`"))
        .unwrap_or_default()
}
