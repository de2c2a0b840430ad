//! The lengths with which variable-sized descriptor arrays were allocated.

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::registry::Registry;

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

    pub fn add(&self, pool: vk::DescriptorPool, set: vk::DescriptorSet, count: u32) {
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
