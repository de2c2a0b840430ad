//! The mappings of `VK_EXT_descriptor_heap` that bind a buffer without a descriptor.

use std::ops::RangeInclusive;

use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{Decoration, StorageClass},
};

/// Some bindings of one set, and where their buffers are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// The set.
    pub set: u32,
    /// The bindings.
    pub bindings: RangeInclusive<u32>,
    /// The kinds of variable that it applies to: `VkSpirvResourceTypeFlagsEXT`.
    pub resources: u32,
    /// Where the buffer is.
    pub source: MappingSource,
}

/// Where a mapped buffer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MappingSource {
    /// In the push data, from this byte on.
    PushData(u32),
    /// At an address that the host knows.
    Address,
    /// At an address that lies in memory, at an address that the host knows.
    IndirectAddress,
    /// At an address that lies in the shader record.
    ShaderRecordAddress,
}

impl Mapping {
    const UNIFORM_BUFFER: u32 = 1 << 5;
    const READ_ONLY_STORAGE_BUFFER: u32 = 1 << 6;
    const READ_WRITE_STORAGE_BUFFER: u32 = 1 << 7;

    /// The source of the first of `mappings` that applies to a buffer's `variable`.
    pub(crate) fn source_of(
        mappings: &[Self],
        module: &Module,
        variable: Id,
    ) -> Option<MappingSource> {
        let (class, block) = module
            .variable_type(variable)
            .filter(|_| !mappings.is_empty())?;
        let set = module.decoration_value(variable, Decoration::DescriptorSet)?;
        let binding = module.decoration_value(variable, Decoration::Binding)?;
        let kind = match class {
            StorageClass::Uniform if module.decoration(block, Decoration::Block).is_some() => {
                Self::UNIFORM_BUFFER
            }
            StorageClass::UniformConstant => return None,
            _ if is_read_only(module, variable, block) => Self::READ_ONLY_STORAGE_BUFFER,
            _ => Self::READ_WRITE_STORAGE_BUFFER,
        };
        let applies = |mapping: &&Self| {
            mapping.set == set
                && mapping.bindings.contains(&binding)
                && mapping.resources & kind != 0
        };
        Some(mappings.iter().find(applies)?.source)
    }
}

fn is_read_only(module: &Module, variable: Id, block: Id) -> bool {
    module
        .decoration(variable, Decoration::NonWritable)
        .is_some()
        || has_read_only_members(module, block)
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
