//! Small pieces of mapped memory that are lent out and come back.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::Memory;

use crate::{Error, mapped::Mapped, memory::Arena};

const LEAST_WORDS: usize = 8;
/// Smaller pieces are cut from one of this size.
const PAGE_WORDS: usize = 1024;

pub(crate) struct ScratchPool {
    arena: Arc<Arena>,
    /// The free pieces, by the logarithm of their words.
    free: [Mutex<Vec<Mapped>>; usize::BITS as usize],
}

/// Mapped words that shaders can read by address, and that transfers can write. The device must be
/// done with them when they are dropped.
pub struct Scratch {
    /// Present until it is dropped.
    memory: Option<Mapped>,
    pool: Arc<ScratchPool>,
}

impl ScratchPool {
    pub fn new(arena: Arc<Arena>) -> Arc<Self> {
        Arc::new(Self {
            arena,
            free: std::array::from_fn(|_| Mutex::default()),
        })
    }

    /// Only the first `zeroed` words are touched.
    pub fn take(self: &Arc<Self>, words: usize, zeroed: usize) -> Result<Scratch, Error> {
        let size = words
            .max(LEAST_WORDS)
            .checked_next_power_of_two()
            .ok_or(Error::NoMemoryType)?;
        let mut free = self.free[size.ilog2() as usize].lock();
        if free.is_empty() {
            let mut page = self.arena.allocate(size.max(PAGE_WORDS))?;
            free.extend(std::iter::from_fn(|| page.split_off(size)));
        }
        let mut memory = free.pop().ok_or(Error::NoMemoryType)?;
        drop(free);
        memory.zero(0..zeroed);
        Ok(Scratch {
            memory: Some(memory),
            pool: Arc::clone(self),
        })
    }
}

impl Scratch {
    /// Its device address.
    pub fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.address)
    }

    /// Its buffer, and its offset there in bytes.
    pub fn place(&self) -> (vk::Buffer, u64) {
        self.memory
            .as_ref()
            .map(|memory| (memory.buffer, memory.offset))
            .unwrap_or_default()
    }
}

impl Memory for Scratch {
    fn load(&self, offset: usize, out: &mut [u32]) -> Option<()> {
        self.memory.as_ref()?.load(offset, out)
    }

    #[inline]
    fn store(&mut self, offset: usize, words: &[u32]) -> Option<()> {
        self.memory.as_mut()?.store(offset, words)
    }

    fn zero(&mut self, range: std::ops::Range<usize>) -> Option<()> {
        self.memory.as_mut()?.zero(range)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            self.pool.free[memory.len().ilog2() as usize]
                .lock()
                .push(memory);
        }
    }
}
