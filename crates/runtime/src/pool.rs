//! Makes and recycles the chunks of one device.

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_report::Capacity;

use crate::{
    Error,
    chunk::Chunk,
    memory::Arena,
    sets::{INDEX_BYTES, Sets},
};

/// Owns every Vulkan object of a runtime.
pub(crate) struct Pool {
    device: ash::Device,
    pub sets: Sets,
    pub arena: Arena,
    alignment: u32,
    max_bytes: u32,
    free: FxHashMap<Capacity, Vec<Chunk>>,
}

impl Pool {
    pub fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        windows: bool,
    ) -> Result<Self, Error> {
        let alignment = limits.min_uniform_buffer_offset_alignment as u32;
        let windows = windows && alignment <= INDEX_BYTES;
        Ok(Self {
            device: device.clone(),
            sets: Sets::new(device, windows)?,
            arena: Arena::new(memory),
            alignment: if windows { INDEX_BYTES } else { alignment },
            max_bytes: limits.max_storage_buffer_range,
            free: FxHashMap::default(),
        })
    }

    /// An empty chunk.
    pub fn take(&mut self, capacity: Capacity) -> Result<Chunk, Error> {
        if let Some(chunk) = self.free.get_mut(&capacity).and_then(Vec::pop) {
            return Ok(chunk);
        }
        let (bytes, limit) = (4 * capacity.words(), self.max_bytes);
        let too_large = Error::TooLarge { bytes, limit };
        if bytes > limit.into() {
            return Err(too_large);
        }
        let buffer = self.arena.buffer(&self.device, capacity.words() as usize)?;
        Chunk::new(buffer, capacity, self.alignment).ok_or(too_large)
    }

    /// Takes back a chunk that was restarted.
    pub fn give_back(&mut self, mut chunk: Chunk) {
        self.sets.give_back(&mut chunk.sets);
        self.free.entry(chunk.capacity).or_default().push(chunk);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `Runtime::new` is promised a live, idle device here, and every user of a
        // buffer holds the runtime alive.
        unsafe { self.arena.destroy(&self.device) };
    }
}
