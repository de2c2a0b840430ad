//! The allocated descriptor sets, by handle and by pool.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashSet;

use super::set::Set;
use crate::registry::Registry;

#[derive(Default)]
pub struct Sets {
    records: Registry<vk::DescriptorSet, Arc<Set>>,
    pools: Registry<vk::DescriptorPool, FxHashSet<vk::DescriptorSet>>,
}

impl Sets {
    #[inline]
    pub fn get(&self, handle: vk::DescriptorSet) -> Option<Arc<Set>> {
        self.records.get(handle)
    }

    pub fn add(&self, pool: vk::DescriptorPool, handle: vk::DescriptorSet, set: Arc<Set>) {
        self.records.insert(handle, set);
        if self
            .pools
            .update(pool, |members| members.insert(handle))
            .is_none()
        {
            self.pools.insert(pool, FxHashSet::from_iter([handle]));
        }
    }

    pub fn free(&self, pool: vk::DescriptorPool, handles: &[vk::DescriptorSet]) {
        self.pools.update(pool, |members| {
            handles.iter().for_each(|handle| _ = members.remove(handle))
        });
        self.forget(handles.iter().copied());
    }

    pub fn free_pool(&self, pool: vk::DescriptorPool) {
        self.forget(self.pools.remove(pool).unwrap_or_default());
    }

    fn forget(&self, handles: impl IntoIterator<Item = vk::DescriptorSet>) {
        handles
            .into_iter()
            .filter_map(|handle| self.records.remove(handle))
            .for_each(Set::free);
    }
}
