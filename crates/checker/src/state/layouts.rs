//! Pipeline layouts and the layouts of generated commands.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use spv_instrument_core::Placement;

use super::{set_layout::SetLayout, updates::Template};
use crate::registry::Registry;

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
    pub templates: Registry<vk::DescriptorUpdateTemplate, Arc<Template>>,
}

impl Layout {
    /// Where the descriptors of each set and binding lie, in order.
    pub fn placements(&self) -> Vec<((u32, u32), Placement)> {
        let sets = (0..).zip(&self.sets);
        sets.flat_map(|(set, layout)| {
            layout
                .placements()
                .map(move |(binding, placement)| ((set, binding), placement))
        })
        .collect()
    }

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
}
