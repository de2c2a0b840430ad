//! Makes and recycles the chunks of one device.

use ash::vk::{self, DescriptorType};
use rustc_hash::FxHashMap;
use spv_instrument_report::{
    ADDRESSES_BINDING, BLOCK_BINDING, BLOCK_BYTES, Capacity, RESULTS_BINDING,
};

use crate::{Error, chunk::Chunk, error::failed, memory::Arena};

const SETS_PER_POOL: u32 = 64;

/// The reserved set.
const BINDINGS: [(u32, DescriptorType); 3] = [
    (RESULTS_BINDING, DescriptorType::STORAGE_BUFFER),
    (BLOCK_BINDING, DescriptorType::UNIFORM_BUFFER_DYNAMIC),
    (ADDRESSES_BINDING, DescriptorType::STORAGE_BUFFER),
];

/// Owns every Vulkan object of a runtime.
pub(crate) struct Pool {
    device: ash::Device,
    pub set_layout: vk::DescriptorSetLayout,
    pub arena: Arena,
    pub address_buffer: vk::Buffer,
    alignment: u32,
    max_bytes: u32,
    descriptor_pools: Vec<vk::DescriptorPool>,
    sets_left: u32,
    free: FxHashMap<Capacity, Vec<Chunk>>,
}

impl Pool {
    pub fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
    ) -> Result<Self, Error> {
        let bindings = BINDINGS.map(|(binding, ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the description is valid on every device.
        let set_layout = unsafe { device.create_descriptor_set_layout(&info, None) }
            .map_err(failed("vkCreateDescriptorSetLayout"))?;
        Ok(Self {
            device: device.clone(),
            set_layout,
            arena: Arena::new(memory),
            address_buffer: vk::Buffer::null(),
            alignment: limits.min_uniform_buffer_offset_alignment as u32,
            max_bytes: limits.max_storage_buffer_range,
            descriptor_pools: Vec::new(),
            sets_left: 0,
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
        // The pool comes first, so that failing to make one wastes no buffer.
        let pool = self.descriptor_pool()?;
        let buffer = self.arena.buffer(&self.device, capacity.words() as usize)?;
        let set = self.describe(pool, buffer.handle)?;
        Chunk::new(buffer, set, capacity, self.alignment).ok_or(too_large)
    }

    /// Takes back a chunk that was restarted.
    pub fn give_back(&mut self, chunk: Chunk) {
        self.free.entry(chunk.capacity).or_default().push(chunk);
    }

    /// A pool with room for a set.
    fn descriptor_pool(&mut self) -> Result<vk::DescriptorPool, Error> {
        if let Some(&pool) = self.descriptor_pools.last().filter(|_| self.sets_left > 0) {
            return Ok(pool);
        }
        let sizes = BINDINGS.map(|(_, ty)| vk::DescriptorPoolSize {
            ty,
            descriptor_count: SETS_PER_POOL,
        });
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(SETS_PER_POOL)
            .pool_sizes(&sizes);
        // SAFETY: the description is valid on every device.
        let pool = unsafe { self.device.create_descriptor_pool(&info, None) }
            .map_err(failed("vkCreateDescriptorPool"))?;
        self.descriptor_pools.push(pool);
        self.sets_left = SETS_PER_POOL;
        Ok(pool)
    }

    /// A reserved set whose results and draw blocks are in `results`.
    fn describe(
        &mut self,
        pool: vk::DescriptorPool,
        results: vk::Buffer,
    ) -> Result<vk::DescriptorSet, Error> {
        let layouts = [self.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        self.sets_left -= 1;
        // SAFETY: `&mut self` keeps the descriptor pool to one thread.
        let set = unsafe { self.device.allocate_descriptor_sets(&info) }
            .map_err(failed("vkAllocateDescriptorSets"))?[0];
        let ranges = [
            (results, vk::WHOLE_SIZE),
            (results, BLOCK_BYTES.into()),
            (self.address_buffer, vk::WHOLE_SIZE),
        ]
        .map(|(buffer, range)| {
            [vk::DescriptorBufferInfo::default()
                .buffer(buffer)
                .range(range)]
        });
        let writes = BINDINGS.iter().zip(&ranges).map(|(&(binding, ty), range)| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(range)
        });
        let writes: Vec<_> = writes.collect();
        // SAFETY: the set is new, and both buffers are bound and have both usages.
        unsafe { self.device.update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `Runtime::new` is promised a live, idle device here, and every user of a
        // buffer holds the runtime alive.
        unsafe {
            for &pool in &self.descriptor_pools {
                self.device.destroy_descriptor_pool(pool, None);
            }
            self.device
                .destroy_descriptor_set_layout(self.set_layout, None);
            self.arena.destroy(&self.device);
        }
    }
}
