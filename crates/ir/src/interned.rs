//! The types and constants that can be shared, by their words.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::Id;

#[derive(Clone, Default)]
pub(crate) struct Interned {
    /// Nearly all have at most two operands, and a key of one number is quick to hash and copy.
    short: FxHashMap<u128, Id>,
    long: FxHashMap<Vec<u32>, Id>,
}

impl Interned {
    pub fn with_capacity(count: usize) -> Self {
        Self {
            short: FxHashMap::with_capacity_and_hasher(count, Default::default()),
            long: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn get(&self, op: Op, ty: Option<Id>, operands: &[u32]) -> Option<Id> {
        match short_key(op, ty, operands) {
            Some(key) => self.short.get(&key),
            None => self.long.get(&long_key(op, ty, operands)),
        }
        .copied()
    }

    pub fn insert(&mut self, op: Op, ty: Option<Id>, operands: &[u32], id: Id) {
        match short_key(op, ty, operands) {
            Some(key) => self.short.insert(key, id),
            None => self.long.insert(long_key(op, ty, operands), id),
        };
    }
}

#[inline]
fn short_key(op: Op, ty: Option<Id>, operands: &[u32]) -> Option<u128> {
    let head = [
        op as u32 | (operands.len() as u32) << 16,
        ty.unwrap_or_default().0,
    ];
    let words = operands.iter().chain(&head);
    (operands.len() <= 2).then(|| words.fold(0, |key, &word| key << 32 | u128::from(word)))
}

fn long_key(op: Op, ty: Option<Id>, operands: &[u32]) -> Vec<u32> {
    [&[op as u32, ty.unwrap_or_default().0], operands].concat()
}
