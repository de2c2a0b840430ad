//! The mappings of `VK_EXT_descriptor_heap`.

use std::ops::RangeInclusive;

use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{Decoration, StorageClass},
};

/// Some bindings of one set, and where their resources are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// The set.
    pub set: u32,
    /// The bindings.
    pub bindings: RangeInclusive<u32>,
    /// The kinds of variable that it applies to: `VkSpirvResourceTypeFlagsEXT`.
    pub resources: u32,
    /// Where the resource is.
    pub source: MappingSource,
}

/// Where a mapped resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MappingSource {
    /// Behind descriptors in the heaps.
    Heap {
        /// The resource's, or a lone sampler's.
        own: HeapSlot,
        /// The sampler's that goes with a combined image sampler.
        sampler: HeapSlot,
        /// Whether the mapping holds the sampler itself, so that it has no descriptor.
        embeds_sampler: bool,
    },
    /// In the push data, from this byte on.
    PushData(u32),
    /// At the address that lies at this byte of the push data.
    Address(u32),
    /// At an address that lies in memory, at an address that the host knows.
    IndirectAddress,
    /// At an address that lies in the shader record.
    ShaderRecordAddress,
    /// Behind a descriptor whose place in the heap only the driver works out.
    Untraced,
}

/// Where the descriptors of a mapping lie in their heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeapSlot {
    /// The first one's byte offset.
    pub offset: u32,
    /// The bytes from one element or binding to the next.
    pub array_stride: u32,
    /// What moves them at run time.
    pub index: Option<HeapIndex>,
}

/// An index that the application gives with each command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeapIndex {
    /// Where it, or its address, lies in the push data.
    pub push_offset: u32,
    /// If it lies in memory: its offset from that address.
    pub address_offset: Option<u32>,
    /// The bytes for each step of it.
    pub stride: u32,
    /// Whether a combined image sampler has its image's in the low 20 bits, and its sampler's above.
    pub is_shared: bool,
}

impl Mapping {
    const SAMPLER: u32 = 1 << 0;
    const SAMPLED_IMAGE: u32 = 1 << 1;
    const READ_ONLY_IMAGE: u32 = 1 << 2;
    const READ_WRITE_IMAGE: u32 = 1 << 3;
    const COMBINED_IMAGE_SAMPLER: u32 = 1 << 4;
    const UNIFORM_BUFFER: u32 = 1 << 5;
    const READ_ONLY_STORAGE_BUFFER: u32 = 1 << 6;
    const READ_WRITE_STORAGE_BUFFER: u32 = 1 << 7;
    const STRUCTURE: u32 = 1 << 8;

    /// The first of `mappings` that applies to `variable`.
    pub fn of<'a>(mappings: &'a [Self], module: &Module, variable: Id) -> Option<&'a Self> {
        let (class, whole) = module
            .variable_type(variable)
            .filter(|_| !mappings.is_empty())?;
        let set = module.decoration_value(variable, Decoration::DescriptorSet)?;
        let binding = module.decoration_value(variable, Decoration::Binding)?;
        let ty = match module.ty(whole) {
            Type::Array { element, .. } | Type::RuntimeArray { element } => element,
            _ => whole,
        };
        let is_read_only = module
            .decoration(variable, Decoration::NonWritable)
            .is_some()
            || has_read_only_members(module, ty);
        let kind = match module.ty(ty) {
            Type::Sampler => Self::SAMPLER,
            Type::SampledImage { .. } => Self::COMBINED_IMAGE_SAMPLER,
            Type::Image(image) if !image.storage => Self::SAMPLED_IMAGE,
            Type::Image(_) if is_read_only => Self::READ_ONLY_IMAGE,
            Type::Image(_) => Self::READ_WRITE_IMAGE,
            Type::AccelerationStructure => Self::STRUCTURE,
            _ if class == StorageClass::UniformConstant => return None,
            _ if class == StorageClass::Uniform
                && module.decoration(ty, Decoration::Block).is_some() =>
            {
                Self::UNIFORM_BUFFER
            }
            _ if is_read_only => Self::READ_ONLY_STORAGE_BUFFER,
            _ => Self::READ_WRITE_STORAGE_BUFFER,
        };
        mappings.iter().find(|mapping| {
            mapping.set == set
                && mapping.bindings.contains(&binding)
                && mapping.resources & kind != 0
        })
    }

    /// How a buffer's `variable` is bound, if that is without a descriptor.
    pub(crate) fn source_of(
        mappings: &[Self],
        module: &Module,
        variable: Id,
    ) -> Option<MappingSource> {
        let source = Self::of(mappings, module, variable)?.source;
        (!matches!(source, MappingSource::Heap { .. } | MappingSource::Untraced)).then_some(source)
    }
}

/// Whether every member of `block` is `NonWritable`.
pub(crate) fn has_read_only_members(module: &Module, block: Id) -> bool {
    let Type::Struct { members } = module.ty(block) else {
        return false;
    };
    (0..members.len() as u32).all(|member| {
        module
            .member_decoration(block, member, Decoration::NonWritable)
            .is_some()
    })
}
