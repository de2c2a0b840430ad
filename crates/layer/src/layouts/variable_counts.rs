//! The lengths with which variable-sized descriptor arrays were allocated.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Layouts, SetBinding, SetLayout};
use crate::{
    ffi::{array, chain},
    registry::Registry,
};

/// Only sets that have such an array are recorded.
#[derive(Default)]
pub struct VariableCounts {
    counts: Registry<vk::DescriptorSet, u32>,
    pools: Mutex<FxHashMap<vk::DescriptorPool, FxHashSet<vk::DescriptorSet>>>,
}

impl VariableCounts {
    pub fn get(&self, set: vk::DescriptorSet) -> Option<u32> {
        self.counts.get(set)
    }

    fn add(&self, pool: vk::DescriptorPool, set: vk::DescriptorSet, count: u32) {
        self.counts.insert(set, count);
        self.pools.lock().entry(pool).or_default().insert(set);
    }

    pub fn free(&self, pool: vk::DescriptorPool, sets: &[vk::DescriptorSet]) {
        for set in sets
            .iter()
            .filter(|&&set| self.counts.remove(set).is_some())
        {
            if let Some(members) = self.pools.lock().get_mut(&pool) {
                members.remove(set);
            }
        }
    }

    pub fn free_pool(&self, pool: vk::DescriptorPool) {
        let members = self.pools.lock().remove(&pool);
        for set in members.unwrap_or_default() {
            self.counts.remove(set);
        }
    }
}

impl Layouts {
    /// # Safety
    /// `sets` were just allocated with `info`.
    pub unsafe fn add_sets(
        &self,
        info: &vk::DescriptorSetAllocateInfo<'_>,
        sets: &[vk::DescriptorSet],
    ) {
        // SAFETY: the caller's promise.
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
