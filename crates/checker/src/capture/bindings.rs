//! The descriptors that a command's shaders can reach, whether in sets, descriptor buffers or heaps.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use spv_instrument_core::{HeapSlot, MappingSource, Placement};
use spv_instrument_ir::{Resource, ResourceKind as Kind};

use crate::state::{BoundSet, Descriptor, Heap, Held, Log, Place, Set, SetLayout, State};

/// The most descriptors of one binding that are read from a descriptor buffer or heap.
const MOST_OPAQUE: u64 = 1 << 16;

/// Where the descriptors of one binding are. They are read as it is recorded, and again if it is captured.
pub enum Origin {
    Unbound,
    Set(Arc<Set>, Vec<u32>),
    /// The address of the first, the stride and their count, and the same for samplers that lie apart.
    Opaque([u64; 3], Option<[u64; 3]>),
    /// A buffer's bytes that are bound without a descriptor.
    Address(u64, u64),
    Bytes(Vec<u8>),
    Unknown(&'static str),
}

/// What a binding holds.
pub enum Contents {
    /// Its count, and the elements that are written. Some may never be used unless it `is_whole`.
    Descriptors {
        count: u32,
        written: Vec<(u32, Descriptor)>,
        is_whole: bool,
    },
    Bytes(Vec<u8>),
}

impl Origin {
    pub fn in_set(log: &Log, tag: u32, layout: Option<&SetLayout>, binding: u32) -> Self {
        let (start, declared) = match (log.sets.get(tag), log.sets.table(tag)) {
            (_, Some((set, offsets))) => return Self::Set(Arc::clone(set), offsets.to_vec()),
            (Some(&BoundSet::Buffer { buffer, offset }), _) => (
                buffer.address.saturating_add(offset),
                layout.and_then(|layout| layout.binding(binding)),
            ),
            _ => return Self::Unbound,
        };
        match declared.and_then(|declared| Some((declared.placement?, declared.count))) {
            Some((
                Placement::Buffer {
                    offset,
                    size,
                    range: u32::MAX,
                },
                count,
            )) => Self::Opaque(
                [
                    start.saturating_add(offset.into()),
                    size.into(),
                    count.into(),
                ],
                None,
            ),
            Some((Placement::Buffer { offset, range, .. }, _)) => {
                Self::Address(start.saturating_add(offset.into()), range.into())
            }
            _ => Self::Unknown("its place in the descriptor buffer is not known"),
        }
    }

    /// `before` is how many bindings of the mapping come first, and `pushed` all the push data.
    pub fn in_heap(
        state: &State,
        heaps: [Option<Heap>; 2],
        resource: &Resource,
        (source, before): (MappingSource, u32),
        pushed: &[u8],
    ) -> Self {
        let number = |bytes: &[u8], offset: u32, length: usize| {
            bytes
                .iter()
                .skip(offset as usize)
                .take(length)
                .rfold(0, |high, &low| high << 8 | u64::from(low))
        };
        let stored = |push_offset, distance: u32| {
            let (buffer, offset) = state.locate(Place::Address(
                number(pushed, push_offset, 8).checked_add(distance.into())?,
            ))?;
            Some(number(
                &state
                    .memories
                    .read(&state.context.ash, &buffer, offset, 4)?,
                0,
                4,
            ))
        };
        let array = |slot: HeapSlot, samplers: bool| {
            let (heap, stride) = (heaps[usize::from(samplers)]?, u64::from(slot.array_stride));
            let moved = slot.index.map_or(Some(0), |index| {
                let given = index
                    .address_offset
                    .map_or(Some(number(pushed, index.push_offset, 4)), |distance| {
                        stored(index.push_offset, distance)
                    })?;
                let is_shared = index.is_shared && resource.kind == Kind::CombinedImageSampler;
                Some(
                    u64::from(index.stride)
                        * if !is_shared {
                            given
                        } else if samplers {
                            given >> 20
                        } else {
                            given % (1 << 20)
                        },
                )
            })?;
            let first = moved.checked_add(u64::from(slot.offset) + u64::from(before) * stride)?;
            Some([
                heap.address.checked_add(first)?,
                stride,
                heap.bytes
                    .saturating_sub(first)
                    .div_ceil(stride.max(1))
                    .min(resource.count.map_or(u64::MAX, u64::from)),
            ])
        };
        match source {
            MappingSource::Heap {
                embeds_sampler: true,
                ..
            } if resource.kind == Kind::Sampler => {
                Self::Unknown("its sampler is embedded in the mapping")
            }
            MappingSource::Heap {
                own,
                sampler,
                embeds_sampler,
            } => {
                let samplers = (resource.kind == Kind::CombinedImageSampler && !embeds_sampler)
                    .then(|| array(sampler, true))
                    .flatten();
                array(own, resource.kind == Kind::Sampler).map_or(
                    Self::Unknown("its heap or its index cannot be read"),
                    |own| Self::Opaque(own, samplers),
                )
            }
            MappingSource::PushData(offset) => {
                Self::Bytes(pushed.get(offset as usize..).unwrap_or_default().to_vec())
            }
            MappingSource::Address(offset) => Self::Address(
                number(pushed, offset, 8),
                if resource.kind == Kind::UniformBuffer {
                    1 << 16
                } else {
                    u64::MAX
                },
            ),
            _ => Self::Unknown(
                "its heap mapping reads an address or an index that the host does not see",
            ),
        }
    }

    /// `None` where nothing is known of it.
    pub fn read(&self, state: &State, resource: &Resource) -> Option<Contents> {
        let (count, written, is_whole) = match self {
            Self::Unknown(_) => return None,
            Self::Unbound => (resource.count.unwrap_or(1), Vec::new(), false),
            Self::Bytes(bytes) => return Some(Contents::Bytes(bytes.clone())),
            &Self::Address(address, bytes) => {
                let mut descriptor = state.describe_range(
                    Type::STORAGE_BUFFER,
                    address,
                    bytes,
                    vk::Format::UNDEFINED,
                );
                descriptor.ty = if resource.kind == Kind::UniformBuffer {
                    Type::UNIFORM_BUFFER
                } else {
                    Type::STORAGE_BUFFER
                };
                (
                    1,
                    Vec::from_iter(
                        descriptor
                            .resource
                            .object()
                            .is_some()
                            .then_some((0, descriptor)),
                    ),
                    true,
                )
            }
            Self::Set(set, offsets) => {
                let binding = set.layout.binding(resource.binding)?;
                if binding.ty == Type::INLINE_UNIFORM_BLOCK {
                    let mut bytes = set.inline(binding.number);
                    bytes.resize(set.count(binding).min(1 << 20) as usize, 0);
                    return Some(Contents::Bytes(bytes));
                }
                let (count, written) = (
                    set.count(binding),
                    set.written().saturating_sub(binding.first),
                );
                let elements = 0..count.min(written).min(resource.count.unwrap_or(u32::MAX));
                let written = elements
                    .filter(|_| !set.is_freed())
                    .map(|element| (element, set.get_as_bound(binding.first + element, offsets)));
                (
                    count,
                    written.collect(),
                    !binding
                        .flags
                        .contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND),
                )
            }
            &Self::Opaque(own, samplers) => {
                let at = |[first, stride, _]: [u64; 3], element: u64| {
                    state.opaque_descriptor(first.checked_add(element * stride)?)
                };
                let read = |element| {
                    let mut descriptor = at(own, element)?;
                    descriptor.sampler = samplers
                        .and_then(|samplers| at(samplers, element))
                        .map_or(descriptor.sampler, |apart| apart.sampler);
                    Some((element as u32, descriptor))
                };
                (
                    own[2].min(1 << 20) as u32,
                    (0..own[2].min(MOST_OPAQUE)).filter_map(read).collect(),
                    resource.count == Some(1),
                )
            }
        };
        let mut written: Vec<(u32, Descriptor)> = written;
        written.retain(|(_, descriptor)| {
            !matches!(
                if resource.kind == Kind::Sampler {
                    &descriptor.sampler
                } else {
                    &descriptor.resource
                },
                Held::Nothing
            )
        });
        Some(Contents::Descriptors {
            count,
            written,
            is_whole,
        })
    }
}
