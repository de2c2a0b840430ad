//! Makes and recycles the chunks of one device.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_report::{Capacity, ResultsBuffer};

use crate::{Error, chunk::Chunk, memory::Arena, sets::Sets};

/// What a block's address must be a multiple of.
const BLOCK_ALIGNMENT: u32 = 16;

pub(crate) struct Pool {
    /// Present on the set route.
    sets: Option<Sets>,
    arena: Arc<Arena>,
    alignment: u32,
    max_bytes: u32,
    free: FxHashMap<Capacity, Vec<Chunk>>,
}

impl Pool {
    /// `address_table` is that of the set route, if that is served.
    pub fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        arena: &Arc<Arena>,
        address_table: Option<vk::DescriptorBufferInfo>,
    ) -> Result<Self, Error> {
        Ok(Self {
            sets: address_table
                .map(|table| Sets::new(device, table))
                .transpose()?,
            arena: Arc::clone(arena),
            alignment: address_table.map_or(BLOCK_ALIGNMENT, |_| {
                limits.min_uniform_buffer_offset_alignment as u32
            }),
            max_bytes: limits.max_storage_buffer_range,
            free: FxHashMap::default(),
        })
    }

    pub fn set_layout(&self) -> vk::DescriptorSetLayout {
        self.sets
            .as_ref()
            .map(|sets| sets.layout)
            .unwrap_or_default()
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
        let memory = self.arena.allocate(capacity.words() as usize)?;
        let range = vk::DescriptorBufferInfo {
            buffer: memory.buffer,
            offset: memory.offset,
            range: bytes,
        };
        let set = self.sets.as_mut().map(|sets| sets.create(range));
        Ok(Chunk {
            set: set.transpose()?.unwrap_or_default(),
            results: ResultsBuffer::new(memory, capacity, self.alignment).ok_or(too_large)?,
            spare_records: None,
            log_tag: 0,
        })
    }

    /// Takes back a chunk that was restarted.
    pub fn give_back(&mut self, chunk: Chunk) {
        self.free
            .entry(chunk.results.capacity())
            .or_default()
            .push(chunk);
    }
}
