//! Where a descriptor lies in its heap, and whether it may.

use spv_instrument_ir::{
    Id,
    spirv::{BuiltIn, Decoration, Op},
};
use spv_instrument_report::{Input, descriptor::Traits};

use super::needs::Shape;
use crate::{
    HeapAlignments, HeapIndex, HeapSlot, Mapping, MappingSource,
    analysis::{Path, StepKind},
    emit::{At, Bounded},
};

/// How many low bits of a shared index are the image's.
const IMAGE_INDEX_BITS: u32 = 20;

/// The traits that a descriptor lacks by its place, and its byte offset.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub missing: Id,
    pub offset: Id,
}

/// `Ok(None)` where there is no descriptor to check, and the reason where it cannot be found.
pub(super) fn place(
    at: &mut At<'_, '_>,
    alignments: HeapAlignments,
    path: &Path,
    shape: Shape,
) -> Result<Option<Placed>, &'static str> {
    let (input, options) = (at.input, at.options);
    let alignment = match shape {
        Shape::Sampler => alignments.sampler,
        Shape::Image(_) | Shape::Combined(_) => alignments.image,
        _ => alignments.buffer,
    };
    if let Some(heap) = path.heap(input) {
        let descriptor = path
            .heap_buffer
            .and_then(|buffer| Path::trace(input, input.get(buffer).id(0)));
        let offset = direct_offset(at, descriptor.as_ref().unwrap_or(path));
        return Ok(Some(judge(
            at,
            heap == BuiltIn::SamplerHeapEXT,
            offset,
            alignment,
        )));
    }
    let Some(mapping) = Mapping::of(&options.mappings, input, path.root) else {
        return Ok(None);
    };
    let (own, sampler, embeds_sampler) = match (mapping.source, shape) {
        (
            MappingSource::Heap {
                embeds_sampler: true,
                ..
            },
            Shape::Sampler,
        ) => return Ok(None),
        (
            MappingSource::Heap {
                own,
                sampler,
                embeds_sampler,
            },
            _,
        ) => (own, sampler, embeds_sampler),
        (MappingSource::Address(offset), Shape::UniformBuffer) => {
            return Ok(Some(judge_address(at, offset, alignments.uniform_address)));
        }
        (MappingSource::Address(offset), Shape::StorageBuffer) => {
            return Ok(Some(judge_address(at, offset, alignments.storage_address)));
        }
        (MappingSource::Untraced, _) => {
            return Err(
                "its heap mapping reads an index array, the shader record or the heap's own bytes",
            );
        }
        _ => return Ok(None),
    };
    let (_, binding) = path.binding(input).unwrap_or_default();
    let mut element = at.exactly(binding - mapping.bindings.start());
    if let Some(step) = path.descriptor() {
        let index = at.bounded(step.index, u32::MAX);
        element = at.sum(index, element);
    }
    let is_combined = matches!(shape, Shape::Combined(_));
    let offset = mapped_offset(
        at,
        own,
        element,
        is_combined.then_some((0, IMAGE_INDEX_BITS)),
    );
    let placed = judge(at, shape == Shape::Sampler, offset, alignment);
    if !is_combined || embeds_sampler {
        return Ok(Some(placed));
    }
    let offset = mapped_offset(
        at,
        sampler,
        element,
        Some((IMAGE_INDEX_BITS, u32::BITS - IMAGE_INDEX_BITS)),
    );
    let (sampler, is_placed) = (
        judge(at, true, offset, alignments.sampler),
        at.is_zero(placed.missing),
    );
    Ok(Some(Placed {
        missing: at.select(is_placed, sampler.missing, placed.missing),
        offset: at.select(is_placed, sampler.offset, placed.offset),
    }))
}

/// The offset that a shader's own access chains reach. Their strides can be specialization constants.
fn direct_offset(at: &mut At<'_, '_>, path: &Path) -> Id {
    let (input, mut offset) = (at.input, at.exactly(0));
    for step in &path.steps {
        let by_id = match step.kind {
            StepKind::Member(member) => {
                input.member_decoration(step.container, member, Decoration::OffsetIdEXT)
            }
            _ => input.decoration(step.container, Decoration::ArrayStrideIdEXT),
        };
        let mut bytes = match by_id {
            Some(&[id]) => at.bounded(Id(id), u32::MAX),
            _ => at.exactly(step.bytes),
        };
        if !matches!(step.kind, StepKind::Member(_)) {
            let index = at.bounded(step.index, u32::MAX);
            bytes = at.product(index, bytes);
        }
        offset = at.sum(offset, bytes);
    }
    offset.id
}

/// `field` is the first bit and the width of this descriptor's part of a shared index.
fn mapped_offset(
    at: &mut At<'_, '_>,
    slot: HeapSlot,
    element: Bounded,
    field: Option<(u32, u32)>,
) -> Id {
    let start = at.exactly(slot.offset);
    let offset = at.scaled_sum(element, slot.array_stride, start);
    let Some(HeapIndex {
        push_offset,
        address_offset,
        stride,
        is_shared,
    }) = slot.index
    else {
        return offset.id;
    };
    let mut index = at.read_input(Input::Pushed {
        offset: push_offset,
    });
    if let Some(address_offset) = address_offset {
        let (high, address_offset) = (
            at.read_input(Input::Pushed {
                offset: push_offset.saturating_add(4),
            }),
            at.uint(address_offset),
        );
        index = at.call_helper("word_at", &[index, high, address_offset]);
    }
    if let Some((first, width)) = field.filter(|_| is_shared) {
        let operands = [index, at.uint(first), at.uint(width)];
        index = at.number(Op::BitFieldUExtract, &operands);
    }
    let index = at.bounded(index, u32::MAX);
    at.scaled_sum(index, stride, offset).id
}

/// Only its first byte is judged, since a driver may read fewer than its type's usual size.
/// A fault in the sampler heap also lacks `SAMPLER`, which tells the heaps apart.
fn judge(at: &mut At<'_, '_>, samplers: bool, offset: Id, alignment: u32) -> Placed {
    let one_more = at.read_input(Input::HeapBytes { samplers });
    let [start, bytes] =
        [false, true].map(|bytes| at.read_input(Input::HeapReserved { samplers, bytes }));
    let (minus_one, zero) = (at.uint(u32::MAX), at.uint(0));
    let (size, distance) = (
        at.add(one_more, minus_one),
        at.number(Op::ISub, &[offset, start]),
    );
    let (is_inside, is_reserved, is_aligned) = (
        at.less(offset, size),
        at.less(distance, bytes),
        is_multiple(at, offset, alignment),
    );
    let [outside, reserved, misaligned] = [Traits::IN_RANGE, Traits::NOT_RESERVED, Traits::ALIGNED]
        .map(|fault| at.uint((fault | Traits::SAMPLER.only_if(samplers)).0));
    let missing = at.select(is_aligned, zero, misaligned);
    let missing = at.select(is_reserved, reserved, missing);
    let (missing, is_off) = (at.select(is_inside, missing, outside), at.is_zero(one_more));
    Placed {
        missing: at.select(is_off, zero, missing),
        offset,
    }
}

/// A buffer that is mapped by a pushed address has that address's low word as its offset.
fn judge_address(at: &mut At<'_, '_>, push_offset: u32, alignment: u32) -> Placed {
    let offset = at.read_input(Input::Pushed {
        offset: push_offset,
    });
    let (is_aligned, zero, misaligned) = (
        is_multiple(at, offset, alignment),
        at.uint(0),
        at.uint(Traits::ALIGNED.0),
    );
    Placed {
        missing: at.select(is_aligned, zero, misaligned),
        offset,
    }
}

fn is_multiple(at: &mut At<'_, '_>, offset: Id, alignment: u32) -> Id {
    let alignment = at.uint(alignment.max(1));
    let rest = at.number(Op::UMod, &[offset, alignment]);
    at.is_zero(rest)
}
