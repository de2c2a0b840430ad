//! A stage's heap mappings. One that reads the push data where the address goes is made to read the
//! displaced bytes through that address.

use std::{ffi::c_void, sync::Arc};

use spv_instrument_core::Mapping;
use spv_instrument_ir::{Interface, ResourceKind};
use spv_instrument_report::layout::block;

use crate::{
    ffi::{
        array,
        chain::{self, ChainCopy},
        newer::{self, IndirectIndex, MappingData, MappingInfo},
    },
    state::HeapMapping,
    target::ADDRESS_BYTES,
    unchecked::Unchecked,
};

/// Where a draw block has the displaced bytes.
const DISPLACED: u32 = 4 * block::DISPLACED as u32;

pub struct Mappings {
    /// Those that apply to a variable of the stage, as the application gave them.
    pub used: Arc<[HeapMapping]>,
    /// The stage's chain and the list that it points to, if any mapping was changed.
    edited: Option<(ChainCopy, Vec<newer::Mapping>)>,
}

impl Mappings {
    /// # Safety
    /// `chain` is a stage's valid `pNext`, and outlives the result.
    pub unsafe fn new(
        chain: *const c_void,
        interface: &Interface,
        slot: u32,
    ) -> Result<Self, Unchecked> {
        // SAFETY: a valid chain has as many valid mappings as it says.
        let mut all = unsafe {
            chain::find::<MappingInfo>(chain)
                .map_or(&[][..], |info| array(info.mappings, info.count))
        }
        .to_vec();
        let (mut used, mut is_edited) = (Vec::new(), false);
        for raw in &mut all {
            // SAFETY: as above.
            let mapping = unsafe { HeapMapping::new(raw) };
            let covered = interface
                .resources
                .iter()
                .filter(|resource| mapping.covers(resource.set, resource.binding));
            let kinds = covered.fold(0, |kinds, resource| kinds | resource_bits(resource.kind))
                & mapping.resources;
            if kinds != 0 {
                // SAFETY: as above.
                is_edited |= unsafe {
                    redirect(raw, kinds & HeapMapping::COMBINED_IMAGE_SAMPLER != 0, slot)
                }?;
                used.push(HeapMapping {
                    resources: kinds,
                    ..mapping
                });
            }
        }
        // SAFETY: the chain outlives the copy.
        let mut edited = is_edited.then(|| (unsafe { ChainCopy::new(chain) }, all));
        if let Some((chain, all)) = &mut edited {
            let info = chain.edit::<MappingInfo>().ok().flatten();
            info.ok_or(Unchecked::MappingReadsAddress)?.mappings = all.as_ptr();
        }
        Ok(Self {
            used: used.into(),
            edited,
        })
    }

    pub fn edited_chain(&self) -> Option<*const c_void> {
        Some(self.edited.as_ref()?.0.head())
    }

    /// As the instrumenter takes them.
    pub fn located(&self) -> impl Iterator<Item = Mapping> {
        self.used.iter().map(|mapping| Mapping {
            set: mapping.set,
            bindings: mapping.bindings.clone(),
            resources: mapping.resources,
            source: mapping.located,
        })
    }
}

/// The `VkSpirvResourceTypeFlagsEXT` that a variable of this kind can fall under.
const fn resource_bits(kind: ResourceKind) -> u32 {
    match kind {
        ResourceKind::Sampler => HeapMapping::SAMPLER,
        ResourceKind::CombinedImageSampler => HeapMapping::COMBINED_IMAGE_SAMPLER,
        ResourceKind::StorageBuffer => HeapMapping::STORAGE_BUFFERS,
        ResourceKind::UniformBuffer => HeapMapping::UNIFORM_BUFFER,
        // Older compilers give a uniform texel buffer a sampled image's type.
        ResourceKind::UniformTexelBuffer => {
            !(HeapMapping::SAMPLER | HeapMapping::STORAGE_BUFFERS | HeapMapping::UNIFORM_BUFFER)
        }
        _ => {
            !(HeapMapping::SAMPLER
                | HeapMapping::COMBINED_IMAGE_SAMPLER
                | HeapMapping::STORAGE_BUFFERS
                | HeapMapping::UNIFORM_BUFFER)
        }
    }
}

/// Says whether it changed `mapping`, which serves a combined image sampler if `has_sampler`.
///
/// # Safety
/// `mapping` is valid.
unsafe fn redirect(
    mapping: &mut newer::Mapping,
    has_sampler: bool,
    slot: u32,
) -> Result<bool, Unchecked> {
    let displaced = |push_offset: u32| {
        (push_offset.wrapping_sub(slot) < ADDRESS_BYTES).then(|| DISPLACED + push_offset - slot)
    };
    let own_sampler = |embedded: *const c_void, is_combined, push_offset| {
        (has_sampler && embedded.is_null() && is_combined == 0).then_some(push_offset)
    };
    let data = mapping.data;
    // SAFETY: the source says which member of the union is set, and only its words are read.
    let (push_offset, sampler_push_offset) = unsafe {
        match mapping.source {
            HeapMapping::PUSH_INDEX => {
                let source = data.push_index;
                (
                    source.push_offset,
                    own_sampler(
                        source.embedded_sampler,
                        source.is_combined,
                        source.sampler_push_offset,
                    ),
                )
            }
            HeapMapping::INDIRECT_INDEX => {
                let source = data.indirect_index;
                (
                    source.push_offset,
                    own_sampler(
                        source.embedded_sampler,
                        source.is_combined,
                        source.sampler_push_offset,
                    ),
                )
            }
            HeapMapping::INDIRECT_INDEX_ARRAY => {
                let source = data.indirect_array;
                (
                    source.words[1],
                    own_sampler(
                        source.embedded_sampler,
                        source.is_combined,
                        source.sampler_push_offset,
                    ),
                )
            }
            HeapMapping::HEAP_DATA => (data.words[1], None),
            HeapMapping::PUSH_ADDRESS | HeapMapping::INDIRECT_ADDRESS => (data.words[0], None),
            _ => return Ok(false),
        }
    };
    let offsets = [push_offset, sampler_push_offset.unwrap_or(push_offset)].map(displaced);
    (mapping.source, mapping.data) = match (mapping.source, offsets) {
        (_, [None, None]) => return Ok(false),
        (HeapMapping::PUSH_ADDRESS, _) => (
            HeapMapping::INDIRECT_ADDRESS,
            MappingData {
                words: [slot, DISPLACED, 0, 0],
            },
        ),
        (HeapMapping::PUSH_INDEX, [Some(address_offset), Some(sampler_address_offset)]) => {
            // SAFETY: this is the member that the source names.
            let source = unsafe { data.push_index };
            let indirect_index = IndirectIndex {
                push_offset: slot,
                address_offset,
                sampler_push_offset: slot,
                sampler_address_offset,
                ..source.into()
            };
            (HeapMapping::INDIRECT_INDEX, MappingData { indirect_index })
        }
        _ => return Err(Unchecked::MappingReadsAddress),
    };
    Ok(true)
}
