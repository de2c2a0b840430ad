//! The descriptor sets through which shaders on the set route reach a results buffer.

use ash::vk::{self, DescriptorType as Type};
use spv_instrument_report::{ADDRESSES_BINDING, BLOCK_BINDING, BLOCK_BYTES, RESULTS_BINDING};

use crate::{Error, error::failed};

const SETS_PER_POOL: u32 = 128;
const BINDINGS: [(u32, Type); 3] = [
    (RESULTS_BINDING, Type::STORAGE_BUFFER),
    (BLOCK_BINDING, Type::UNIFORM_BUFFER_DYNAMIC),
    (ADDRESSES_BINDING, Type::STORAGE_BUFFER),
];

/// Makes the reserved sets of one device.
pub(crate) struct Sets {
    device: ash::Device,
    pub layout: vk::DescriptorSetLayout,
    address_table: vk::DescriptorBufferInfo,
    pools: Vec<vk::DescriptorPool>,
    made: u32,
}

impl Sets {
    pub fn new(
        device: &ash::Device,
        address_table: vk::DescriptorBufferInfo,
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
        let layout = unsafe { device.create_descriptor_set_layout(&info, None) };
        Ok(Self {
            layout: layout.map_err(failed("vkCreateDescriptorSetLayout"))?,
            device: device.clone(),
            address_table,
            pools: Vec::new(),
            made: 0,
        })
    }

    /// A reserved set on the results buffer in this range.
    pub fn create(
        &mut self,
        results: vk::DescriptorBufferInfo,
    ) -> Result<vk::DescriptorSet, Error> {
        let set = self.allocate()?;
        let ranges = [
            results,
            results.range(BLOCK_BYTES.into()),
            self.address_table,
        ];
        let writes: [_; 3] = std::array::from_fn(|index| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(BINDINGS[index].0)
                .descriptor_type(BINDINGS[index].1)
                .buffer_info(&ranges[index..=index])
        });
        // SAFETY: nothing uses the set, and the arena's buffers are bound and have both usages.
        unsafe { self.device.update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }

    fn allocate(&mut self) -> Result<vk::DescriptorSet, Error> {
        let number = (self.made / SETS_PER_POOL) as usize;
        if number == self.pools.len() {
            let sizes = BINDINGS.map(|(_, ty)| vk::DescriptorPoolSize {
                ty,
                descriptor_count: SETS_PER_POOL,
            });
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(SETS_PER_POOL)
                .pool_sizes(&sizes);
            // SAFETY: the description is valid on every device.
            let pool = unsafe { self.device.create_descriptor_pool(&info, None) };
            self.pools
                .push(pool.map_err(failed("vkCreateDescriptorPool"))?);
        }
        let layouts = [self.layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[number])
            .set_layouts(&layouts);
        // SAFETY: `&mut self` keeps the pool to one thread, and it has room.
        let sets = unsafe { self.device.allocate_descriptor_sets(&info) }
            .map_err(failed("vkAllocateDescriptorSets"))?;
        self.made += 1;
        Ok(sets[0])
    }
}

impl Drop for Sets {
    fn drop(&mut self) {
        // SAFETY: the runtime was promised a live, idle device here, and every user of a set holds
        // the runtime alive.
        unsafe {
            for &pool in &self.pools {
                self.device.destroy_descriptor_pool(pool, None);
            }
            self.device.destroy_descriptor_set_layout(self.layout, None);
        }
    }
}
