//! The descriptor sets through which shaders reach a results buffer and a command's block in it.
//!
//! Usually one reserved set serves a buffer, and its dynamic offset selects the block. But lavapipe
//! maps a page for each bind with a dynamic offset, which is slow, and crashes at Linux's limit of
//! 65,530 mappings. There each reserved set is a fixed *window* on a run of blocks, and one of the
//! device's *index sets*, bound just below it, says which of them is meant.

use ash::vk::{self, DescriptorType as Type};
use spv_instrument_report::{ADDRESSES_BINDING, BLOCK_BINDING, BLOCK_BYTES, RESULTS_BINDING};

use crate::{Error, error::failed, memory::Arena};

/// The alignment of blocks in a window, and so the step from one index set to the next.
pub(crate) const INDEX_BYTES: u32 = 128;
const INDEX_SETS: u32 = BLOCK_BYTES / INDEX_BYTES;
/// Shaders read the window as an array of elements of this size.
const QUAD_BYTES: u32 = 16;
const SETS_PER_POOL: u32 = 128;
/// Each of lavapipe's sets takes a mapping too, and the application needs its share.
const MOST_WINDOWS: u32 = 40_000;

/// What to bind for one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub(crate) set: vk::DescriptorSet,
    pub(crate) block: Selector,
}

/// What selects a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    DynamicOffset(u32),
    IndexSet(vk::DescriptorSet),
    /// The window's first, for a layout that has no room for an index set.
    First,
}

/// Makes and recycles the sets of one device.
pub(crate) struct Sets {
    device: ash::Device,
    pub layout: vk::DescriptorSetLayout,
    /// Present where reserved sets are windows.
    pub index_layout: Option<vk::DescriptorSetLayout>,
    pub address_buffer: vk::Buffer,
    block_type: Type,
    pools: Vec<vk::DescriptorPool>,
    made: u32,
    free: Vec<vk::DescriptorSet>,
}

impl Sets {
    pub fn new(device: &ash::Device, windows: bool) -> Result<Self, Error> {
        let mut sets = Self {
            device: device.clone(),
            layout: vk::DescriptorSetLayout::null(),
            index_layout: None,
            address_buffer: vk::Buffer::null(),
            block_type: match windows {
                true => Type::UNIFORM_BUFFER,
                false => Type::UNIFORM_BUFFER_DYNAMIC,
            },
            pools: Vec::new(),
            made: 0,
            free: Vec::new(),
        };
        sets.layout = sets.create_layout(&sets.bindings())?;
        if windows {
            sets.index_layout = Some(sets.create_layout(&[(0, Type::UNIFORM_BUFFER)])?);
        }
        Ok(sets)
    }

    /// The index sets in order, or none where blocks are selected by dynamic offsets.
    pub fn index_sets(&mut self, arena: &mut Arena) -> Result<Vec<vk::DescriptorSet>, Error> {
        let Some(layout) = self.index_layout else {
            return Ok(Vec::new());
        };
        let mut indices = arena.buffer(&self.device, BLOCK_BYTES as usize / 4)?;
        let index_set = |offset: u32| {
            indices.words()[offset as usize / 4] = offset / QUAD_BYTES;
            let set = self.allocate(layout)?;
            let range = range(indices.handle, offset, QUAD_BYTES.into());
            self.write(set, [(0, Type::UNIFORM_BUFFER)], [range]);
            Ok(set)
        };
        let offsets = (0..INDEX_SETS).map(|index| index * INDEX_BYTES);
        offsets.map(index_set).collect()
    }

    /// A reserved set on `results`, whose blocks start at byte `offset`.
    pub fn take(&mut self, results: vk::Buffer, offset: u32) -> Result<vk::DescriptorSet, Error> {
        let set = self
            .free
            .pop()
            .map_or_else(|| self.allocate(self.layout), Ok)?;
        let ranges = [
            range(results, 0, vk::WHOLE_SIZE),
            range(results, offset, BLOCK_BYTES.into()),
            range(self.address_buffer, 0, vk::WHOLE_SIZE),
        ];
        self.write(set, self.bindings(), ranges);
        Ok(set)
    }

    /// Takes back reserved sets that no command buffer uses any more.
    pub fn give_back(&mut self, sets: &mut Vec<vk::DescriptorSet>) {
        self.free.append(sets);
    }

    const fn bindings(&self) -> [(u32, Type); 3] {
        [
            (RESULTS_BINDING, Type::STORAGE_BUFFER),
            (BLOCK_BINDING, self.block_type),
            (ADDRESSES_BINDING, Type::STORAGE_BUFFER),
        ]
    }

    fn create_layout(&self, bindings: &[(u32, Type)]) -> Result<vk::DescriptorSetLayout, Error> {
        let bindings = bindings.iter().map(|&(binding, ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let bindings: Vec<_> = bindings.collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the description is valid on every device.
        unsafe { self.device.create_descriptor_set_layout(&info, None) }
            .map_err(failed("vkCreateDescriptorSetLayout"))
    }

    fn allocate(&mut self, layout: vk::DescriptorSetLayout) -> Result<vk::DescriptorSet, Error> {
        if self.index_layout.is_some() && self.made >= MOST_WINDOWS {
            return Err(Error::TooManySets);
        }
        let number = (self.made / SETS_PER_POOL) as usize;
        if number == self.pools.len() {
            let sizes = self.bindings().map(|(_, ty)| vk::DescriptorPoolSize {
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
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[number])
            .set_layouts(&layouts);
        // SAFETY: `&mut self` keeps the pool to one thread, and it has room for either layout.
        let sets = unsafe { self.device.allocate_descriptor_sets(&info) }
            .map_err(failed("vkAllocateDescriptorSets"))?;
        self.made += 1;
        Ok(sets[0])
    }

    fn write<const N: usize>(
        &self,
        set: vk::DescriptorSet,
        bindings: [(u32, Type); N],
        ranges: [vk::DescriptorBufferInfo; N],
    ) {
        let writes: [_; N] = std::array::from_fn(|index| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(bindings[index].0)
                .descriptor_type(bindings[index].1)
                .buffer_info(&ranges[index..=index])
        });
        // SAFETY: nothing uses the set, and the arena's buffers are bound and have both usages.
        unsafe { self.device.update_descriptor_sets(&writes, &[]) };
    }
}

fn range(buffer: vk::Buffer, offset: u32, range: u64) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo {
        buffer,
        offset: offset.into(),
        range,
    }
}

impl Drop for Sets {
    fn drop(&mut self) {
        // SAFETY: `Runtime::new` is promised a live, idle device here, and every user of a set
        // holds the runtime alive. A null layout is ignored.
        unsafe {
            for &pool in &self.pools {
                self.device.destroy_descriptor_pool(pool, None);
            }
            for layout in self.index_layout.into_iter().chain([self.layout]) {
                self.device.destroy_descriptor_set_layout(layout, None);
            }
        }
    }
}
