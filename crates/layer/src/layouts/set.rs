//! Descriptor set layouts.

use std::{collections::BTreeSet, hash::BuildHasher};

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

            let mutable = chain::find::<vk::MutableDescriptorTypeCreateInfoEXT<'_>>(info.p_next)
                .map_or(&[][..], |all| {
                    array(
                        all.p_mutable_descriptor_type_lists,
                        all.mutable_descriptor_type_list_count,
                    )
                });
            let details = given.iter().enumerate().map(|(index, binding)| {
                let samplers = match binding.descriptor_type {
                    Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => {
                        array(binding.p_immutable_samplers, binding.descriptor_count)
                    }
                    _ => &[],
                };
                let list = mutable.get(index).filter(|_| binding.descriptor_count > 0);
                let types =
                    list.map(|list| array(list.p_descriptor_types, list.descriptor_type_count));
                (
                    binding.binding,
                    samplers,
                    BTreeSet::from_iter(types.unwrap_or_default()),
                )
            });
            let mut details: Vec<_> = details
                .filter(|(_, samplers, types)| !samplers.is_empty() || !types.is_empty())
                .collect();
            details.sort_unstable_by_key(|&(number, ..)| number);
            let outline = Vec::from_iter(details.iter().map(|(number, _, types)| (number, types)));

            let shape = FxBuildHasher.hash_one((&bindings, info.flags, outline));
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
    pub(super) fn is_valid_buffer(&self) -> bool {
        matches!(self.ty, Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC)
            && !self
                .flags
                .contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)
            && !self.has_variable_count()
    }

    pub const fn has_variable_count(&self) -> bool {
        self.flags
            .contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn immutable_samplers_change_the_shape_but_their_handles_do_not() {
        let layout = |sampler: Option<u64>| {
            let samplers = Vec::from_iter(sampler.map(vk::Sampler::from_raw));
            let plain = vk::DescriptorSetLayoutBinding::default().descriptor_count(1);
            let bindings = [sampler.map_or(plain, |_| plain.immutable_samplers(&samplers))];
            // SAFETY: the description is whole.
            unsafe {
                SetLayout::new(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings))
            }
        };
        let [without, first, second] = [None, Some(1), Some(2)].map(layout);
        assert_ne!(without.shape, first.shape);
        assert_eq!(first.shape, second.shape);
        assert_ne!(first.identity, second.identity);
    }
}
