//! Descriptor set layouts, pipeline layouts and the layouts of generated commands.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};

use super::variable_counts::VariableCounts;
use crate::{
    ffi::{array, chain},
    registry::Registry,
};

#[derive(Clone, Copy, Debug)]
pub struct SetBinding {
    pub number: u32,
    pub ty: Type,
    pub count: u32,
    pub flags: vk::DescriptorBindingFlags,
}

#[derive(Debug, Default)]
pub struct SetLayout {
    /// By number.
    bindings: Vec<SetBinding>,
    pub flags: vk::DescriptorSetLayoutCreateFlags,
}

/// A pipeline layout, or what a shader object is given in its place.
pub struct Layout {
    pub sets: Vec<Arc<SetLayout>>,
    /// Where the application's own push constant ranges end.
    pub push_end: u32,
}

#[derive(Default)]
pub struct Layouts {
    pub set_layouts: Registry<vk::DescriptorSetLayout, Arc<SetLayout>>,
    pub pipeline_layouts: Registry<vk::PipelineLayout, Arc<Layout>>,
    /// For each layout of generated commands: where the bytes that its tokens push end.
    pub generated_push_ends: Registry<u64, u32>,
    pub variable_counts: VariableCounts,
}

impl SetBinding {
    pub const fn has_variable_count(&self) -> bool {
        self.flags
            .contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    }
}

impl SetLayout {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo<'_>) -> Self {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        let (given, flags) = unsafe {
            let flags =
                chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next);
            (
                array(info.p_bindings, info.binding_count),
                flags.map_or(&[][..], |flags| {
                    array(flags.p_binding_flags, flags.binding_count)
                }),
            )
        };
        let bindings = given.iter().enumerate().map(|(index, binding)| SetBinding {
            number: binding.binding,
            ty: binding.descriptor_type,
            count: binding.descriptor_count,
            flags: flags.get(index).copied().unwrap_or_default(),
        });
        let mut bindings: Vec<_> = bindings.filter(|binding| binding.count > 0).collect();
        bindings.sort_unstable_by_key(|binding| binding.number);
        Self {
            bindings,
            flags: info.flags,
        }
    }

    pub fn binding(&self, number: u32) -> Option<&SetBinding> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |binding| binding.number);
        self.bindings.get(index.ok()?)
    }

    pub fn is_for_descriptor_buffers(&self) -> bool {
        self.flags
            .contains(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT)
    }
}

impl Layout {
    /// The sets and bindings of the storage buffers that must be valid if a shader so much as names
    /// them. Every descriptor in a descriptor buffer counts as partially bound.
    pub fn valid_buffers(&self) -> impl Iterator<Item = (u32, u32)> {
        let sets = (0..)
            .zip(&self.sets)
            .filter(|(_, set)| !set.is_for_descriptor_buffers());
        sets.flat_map(|(number, set)| {
            let valid = set.bindings.iter().filter(|binding| {
                matches!(
                    binding.ty,
                    Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC
                ) && !binding
                    .flags
                    .contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)
                    && !binding.has_variable_count()
            });
            valid.map(move |binding| (number, binding.number))
        })
    }
}

impl Layouts {
    pub fn describe(
        &self,
        sets: &[vk::DescriptorSetLayout],
        ranges: &[vk::PushConstantRange],
    ) -> Layout {
        let ends = ranges
            .iter()
            .map(|range| range.offset.saturating_add(range.size));
        Layout {
            sets: sets
                .iter()
                .map(|&set| self.set_layouts.get(set).unwrap_or_default())
                .collect(),
            push_end: ends.max().unwrap_or(0),
        }
    }

    /// # Safety
    /// `sets` were just allocated with `info`.
    pub unsafe fn add_sets(
        &self,
        info: &vk::DescriptorSetAllocateInfo<'_>,
        sets: &[vk::DescriptorSet],
    ) {
        // SAFETY: the driver accepted the structure, so its chain and arrays are valid.
        let (layouts, counts) = unsafe {
            let counts = chain::find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo<'_>>(
                info.p_next,
            )
            .map_or(&[][..], |all| {
                array(all.p_descriptor_counts, all.descriptor_set_count)
            });
            (array(info.p_set_layouts, info.descriptor_set_count), counts)
        };
        let is_variable = |layout: &Arc<SetLayout>| {
            layout
                .bindings
                .last()
                .is_some_and(SetBinding::has_variable_count)
        };
        for (index, (&set, &layout)) in sets.iter().zip(layouts).enumerate() {
            if self.set_layouts.read(layout, is_variable) == Some(true) {
                let count = counts.get(index).copied().unwrap_or(0);
                self.variable_counts.add(info.descriptor_pool, set, count);
            }
        }
    }
}
