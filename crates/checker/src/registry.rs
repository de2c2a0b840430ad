//! Records of the application's objects, by handle.

use std::hash::{BuildHasher, Hash};

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 16;

/// On a cache line of its own, so that threads which use different shards never meet.
#[repr(align(64))]
struct Shard<K, V>(RwLock<FxHashMap<K, V>>);

/// A map that many threads use at once. A record is removed before its object is destroyed, since
/// another thread can be given the same handle right after.
pub struct Registry<K, V>([Shard<K, V>; SHARDS]);

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self([const { Shard(RwLock::new(FxHashMap::with_hasher(FxBuildHasher))) }; SHARDS])
    }

    /// Removes every record.
    pub fn drain(&self) -> Vec<V> {
        let shards = self
            .0
            .iter()
            .map(|shard| std::mem::take(&mut *shard.0.write()));
        shards.flat_map(FxHashMap::into_values).collect()
    }
}

impl<K: Copy + Eq + Hash, V> Registry<K, V> {
    pub fn insert(&self, key: K, value: V) {
        self.shard(key).write().insert(key, value);
    }

    pub fn remove(&self, key: K) -> Option<V> {
        self.shard(key).write().remove(&key)
    }

    pub fn read<T>(&self, key: K, read: impl FnOnce(&V) -> T) -> Option<T> {
        self.shard(key).read().get(&key).map(read)
    }

    /// What `choose` gives for each record, in no order.
    pub fn collect<T>(&self, choose: impl Fn(K, &V) -> Option<T>) -> Vec<T> {
        self.0
            .iter()
            .flat_map(|shard| {
                Vec::from_iter(
                    shard
                        .0
                        .read()
                        .iter()
                        .filter_map(|(&key, value)| choose(key, value)),
                )
            })
            .collect()
    }

    pub fn update<T>(&self, key: K, update: impl FnOnce(&mut V) -> T) -> Option<T> {
        self.shard(key).write().get_mut(&key).map(update)
    }

    fn shard(&self, key: K) -> &RwLock<FxHashMap<K, V>> {
        // The map itself uses the hash's lowest and highest bits.
        &self.0[(FxBuildHasher.hash_one(key) >> 20) as usize % SHARDS].0
    }
}

impl<K: Copy + Eq + Hash, V: Clone> Registry<K, V> {
    pub fn get(&self, key: K) -> Option<V> {
        self.read(key, V::clone)
    }

    pub fn values(&self) -> Vec<V> {
        let values = |shard: &Shard<K, V>| shard.0.read().values().cloned().collect::<Vec<_>>();
        self.0.iter().flat_map(values).collect()
    }
}
