//! How `VK_EXT_descriptor_heap` gives a shader's sets and bindings their resources.

use std::ops::RangeInclusive;

use spv_instrument_core::{HeapIndex, HeapSlot, MappingSource};

use crate::ffi::newer;

/// A `VkDescriptorSetAndBindingMappingEXT`.
#[derive(Clone, Debug)]
pub struct HeapMapping {
    pub set: u32,
    pub bindings: RangeInclusive<u32>,
    /// `VkSpirvResourceTypeFlagsEXT`.
    pub resources: u32,
    pub source: Source,
    /// The same as the instrumenter takes it.
    pub located: MappingSource,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// Descriptors in a heap, from `offset` on or further.
    Heap {
        offset: u32,
        array_stride: u32,
        /// The push offset and the stride of an index that is added.
        pushed_index: Option<(u32, u32)>,
    },
    PushData {
        push_offset: u32,
    },
    PushAddress {
        push_offset: u32,
    },
    IndirectAddress {
        push_offset: u32,
        address_offset: u32,
    },
    ShaderRecordAddress,
    Other,
}

impl HeapMapping {
    pub const SAMPLER: u32 = 1 << 0;
    pub const COMBINED_IMAGE_SAMPLER: u32 = 1 << 4;
    pub const UNIFORM_BUFFER: u32 = 1 << 5;
    pub const STORAGE_BUFFERS: u32 = 3 << 6;

    /// The values of `VkDescriptorMappingSourceEXT`.
    pub const CONSTANT_OFFSET: u32 = 0;
    pub const PUSH_INDEX: u32 = 1;
    pub const INDIRECT_INDEX: u32 = 2;
    pub const INDIRECT_INDEX_ARRAY: u32 = 3;
    pub const HEAP_DATA: u32 = 4;
    pub const PUSH_DATA: u32 = 5;
    pub const PUSH_ADDRESS: u32 = 6;
    pub const INDIRECT_ADDRESS: u32 = 7;
    pub const SHADER_RECORD_INDEX: u32 = 8;
    pub const SHADER_RECORD_ADDRESS: u32 = 10;

    /// # Safety
    /// `raw` is valid.
    pub unsafe fn new(raw: &newer::Mapping) -> Self {
        let heap = |offset, array_stride, pushed_index| Source::Heap {
            offset,
            array_stride,
            pushed_index,
        };
        let data = &raw.data;
        // SAFETY: the source says which member of the union is set, and only its words are read.
        let source = unsafe {
            match raw.source {
                Self::CONSTANT_OFFSET => heap(data.words[0], data.words[1], None),
                Self::PUSH_INDEX => heap(
                    data.words[0],
                    data.words[3],
                    Some((data.words[1], data.words[2])),
                ),
                Self::INDIRECT_INDEX => heap(data.words[0], data.indirect_index.strides[1], None),
                Self::SHADER_RECORD_INDEX => heap(data.words[0], data.words[3], None),
                Self::PUSH_DATA => Source::PushData {
                    push_offset: data.words[0],
                },
                Self::PUSH_ADDRESS => Source::PushAddress {
                    push_offset: data.words[0],
                },
                Self::INDIRECT_ADDRESS => Source::IndirectAddress {
                    push_offset: data.words[0],
                    address_offset: data.words[1],
                },
                Self::SHADER_RECORD_ADDRESS => Source::ShaderRecordAddress,
                _ => Source::Other,
            }
        };
        let last = raw
            .first_binding
            .saturating_add(raw.binding_count.saturating_sub(1));
        Self {
            set: raw.set,
            bindings: raw.first_binding..=last,
            resources: raw.resources,
            source,
            // SAFETY: `raw` is valid.
            located: unsafe { locate(raw, source) },
        }
    }

    pub fn covers(&self, set: u32, binding: u32) -> bool {
        self.set == set && self.bindings.contains(&binding)
    }
}

/// # Safety
/// `raw` is valid, and has `source`.
unsafe fn locate(raw: &newer::Mapping, source: Source) -> MappingSource {
    let slot = |offset, array_stride, index| HeapSlot {
        offset,
        array_stride,
        index,
    };
    let heap = |own, sampler, embedded: *const std::ffi::c_void| MappingSource::Heap {
        own,
        sampler,
        embeds_sampler: !embedded.is_null(),
    };
    // SAFETY: the source says which member of the union is set.
    let (given, is_indirect) = unsafe {
        match (raw.source, source) {
            (HeapMapping::CONSTANT_OFFSET, _) => {
                let given = raw.data.constant_offset;
                let own = slot(given.heap_offset, given.array_stride, None);
                return heap(
                    own,
                    slot(given.sampler_heap_offset, given.sampler_array_stride, None),
                    given.embedded_sampler,
                );
            }
            (HeapMapping::PUSH_INDEX, _) => {
                (newer::IndirectIndex::from(raw.data.push_index), false)
            }
            (HeapMapping::INDIRECT_INDEX, _) => (raw.data.indirect_index, true),
            (_, Source::PushData { push_offset }) => return MappingSource::PushData(push_offset),
            (_, Source::PushAddress { push_offset }) => return MappingSource::Address(push_offset),
            (_, Source::IndirectAddress { .. }) => return MappingSource::IndirectAddress,
            (_, Source::ShaderRecordAddress) => return MappingSource::ShaderRecordAddress,
            _ => return MappingSource::Untraced,
        }
    };
    let is_shared = given.is_combined != 0;
    let index = |(push_offset, address_offset), stride| {
        Some(HeapIndex {
            push_offset,
            address_offset: is_indirect.then_some(address_offset),
            stride,
            is_shared,
        })
    };
    let own_place = (given.push_offset, given.address_offset);
    let sampler_place = if is_shared {
        own_place
    } else {
        (given.sampler_push_offset, given.sampler_address_offset)
    };
    heap(
        slot(
            given.heap_offset,
            given.strides[1],
            index(own_place, given.strides[0]),
        ),
        slot(
            given.sampler_heap_offset,
            given.sampler_strides[1],
            index(sampler_place, given.sampler_strides[0]),
        ),
        given.embedded_sampler,
    )
}
