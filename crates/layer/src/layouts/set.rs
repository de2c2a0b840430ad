//! Descriptor set layouts.

use std::hash::BuildHasher;

use ash::vk::{self, DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type};
use rustc_hash::FxBuildHasher;

use crate::ffi::{array, chain};

#[derive(Clone, Copy, Debug, Hash)]
pub struct SetBinding {
    pub number: u32,
    pub ty: Type,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
    pub flags: vk::DescriptorBindingFlags,
}

#[derive(Debug, Default)]
pub struct SetLayout {
    /// By number.
    pub bindings: Vec<SetBinding>,
    pub flags: Flags,
    /// How many dynamic offsets a set takes.
    pub dynamic_offsets: usize,
    /// Equal wherever two layouts are identically defined.
    pub shape: u64,
    /// Equal only where they are. Samplers can be identically defined without being the same.
    pub identity: u64,
}

impl SetLayout {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo<'_>) -> Self {
        // SAFETY: the caller's promise. Sampler arrays are read only for the types that have them.
        unsafe {
            let given = array(info.p_bindings, info.binding_count);
            let flags =
                chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next)
                    .map_or(&[][..], |flags| {
                        array(flags.p_binding_flags, flags.binding_count)
                    });
            let bindings = given.iter().enumerate().map(|(index, binding)| SetBinding {
                number: binding.binding,
                ty: binding.descriptor_type,
                count: binding.descriptor_count,
                stages: binding.stage_flags,
                flags: flags.get(index).copied().unwrap_or_default(),
            });
            let mut bindings: Vec<_> = bindings.filter(|binding| binding.count > 0).collect();
            bindings.sort_unstable_by_key(|binding| binding.number);

            let samplers = given
                .iter()
                .filter(|binding| {
                    matches!(
                        binding.descriptor_type,
                        Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER
                    )
                })
                .map(|binding| array(binding.p_immutable_samplers, binding.descriptor_count));
            let mutable = chain::find::<vk::MutableDescriptorTypeCreateInfoEXT<'_>>(info.p_next)
                .map_or(&[][..], |all| {
                    array(
                        all.p_mutable_descriptor_type_lists,
                        all.mutable_descriptor_type_list_count,
                    )
                });
            let mutable = mutable
                .iter()
                .map(|list| array(list.p_descriptor_types, list.descriptor_type_count));
            let details = (samplers.collect::<Vec<_>>(), mutable.collect::<Vec<_>>());

            let shape = FxBuildHasher.hash_one((&bindings, info.flags));
            let dynamic = bindings.iter().filter(|binding| {
                matches!(
                    binding.ty,
                    Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC
                )
            });
            Self {
                dynamic_offsets: dynamic.map(|binding| binding.count as usize).sum(),
                identity: FxBuildHasher.hash_one((shape, details)),
                shape,
                flags: info.flags,
                bindings,
            }
        }
    }

    /// What an index set counts against the device's limits.
    pub fn of_index_set() -> Self {
        Self {
            bindings: vec![SetBinding {
                number: 0,
                ty: Type::UNIFORM_BUFFER,
                count: 1,
                stages: vk::ShaderStageFlags::ALL,
                flags: vk::DescriptorBindingFlags::empty(),
            }],
            ..Self::default()
        }
    }

    pub fn binding(&self, number: u32) -> Option<&SetBinding> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |binding| binding.number);
        self.bindings.get(index.ok()?)
    }

    /// The binding and element of each descriptor from this one on, as a write runs over them.
    pub fn elements_from(&self, number: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
        let first = self
            .bindings
            .partition_point(|binding| binding.number < number);
        let bindings = self.bindings[first..].iter();
        let elements = bindings
            .flat_map(|binding| (0..binding.count).map(|element| (binding.number, element)));
        elements.skip(element as usize)
    }

    pub const fn updates_after_bind(&self) -> bool {
        self.flags.contains(Flags::UPDATE_AFTER_BIND_POOL)
    }
}

impl SetBinding {
    pub const fn has_variable_count(&self) -> bool {
        self.flags
            .contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    }
}
