//! What the command buffers of one device share.

use std::{ops::Range, sync::Arc};

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::{BLOCK_BYTES, Capacity, CommandKind, Draw};

use crate::{
    AddressTable, Binding, Error,
    chunk::{Chunk, Request},
    pool::Pool,
    sets::{INDEX_BYTES, Selector},
};

/// How much memory results may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// The bytes for records of findings in each results buffer. With `None` they grow with the
    /// number of commands that the buffer serves, from 32 KiB.
    pub record_bytes: Option<u32>,
    /// The bytes for printf lines in each results buffer that serves a module with a printf.
    pub printf_bytes: u32,
    /// The bytes of the address table, of which each live buffer takes 16 in each snapshot.
    pub address_bytes: u32,
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            record_bytes: None,
            printf_bytes: 16 << 20,
            address_bytes: 16 << 20,
        }
    }
}

/// The reserved set's layout, the results buffers and the address table of one device.
pub struct Runtime {
    device: ash::Device,
    set_layout: vk::DescriptorSetLayout,
    index_layout: Option<vk::DescriptorSetLayout>,
    index_sets: Vec<vk::DescriptorSet>,
    /// A set whose first block names no module.
    idle_set: vk::DescriptorSet,
    addresses: AddressTable,
    pub(crate) sizes: Sizes,
    pub(crate) pool: Mutex<Pool>,
}

impl Runtime {
    /// # Safety
    /// `limits` and `memory` are those of `device`. The runtime and its recordings are dropped
    /// before the device is destroyed, and no recording is dropped while its commands are pending.
    pub unsafe fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        sizes: Sizes,
    ) -> Result<Arc<Self>, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::with_windows(device, limits, memory, sizes, false) }
    }

    /// With `windows`, no set is bound with a dynamic offset.
    ///
    /// # Safety
    /// As for [`Self::new`].
    #[doc(hidden)]
    pub unsafe fn with_windows(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        sizes: Sizes,
        windows: bool,
    ) -> Result<Arc<Self>, Error> {
        let mut pool = Pool::new(device, limits, memory, windows)?;
        let address_words = (sizes.address_bytes / 4).max(4) as usize;
        let address_buffer = pool.arena.buffer(device, address_words)?;
        pool.sets.address_buffer = address_buffer.handle;
        let no_modules = Request {
            draw: &Draw::new(CommandKind::Draw, 0, &[]),
            modules: &[],
            count_hits: false,
            descriptor_count: &|_, _| None,
        };
        let words = no_modules.draw.words().ok_or(Error::BlockTooLarge)?;
        let mut idle = pool.take(Capacity::new(words, 0, 0))?;
        let block = idle.push(&no_modules).ok_or(Error::BlockTooLarge)?;
        Ok(Arc::new(Self {
            device: device.clone(),
            set_layout: pool.sets.layout,
            index_layout: pool.sets.index_layout,
            index_sets: pool.sets.index_sets(&mut pool.arena)?,
            idle_set: pool.sets.take(idle.buffer.handle, block.start)?,
            addresses: AddressTable::new(address_buffer),
            sizes,
            pool: Mutex::new(pool),
        }))
    }

    /// The layout of the reserved set: two storage buffers and a dynamic uniform buffer, visible
    /// to every stage.
    pub const fn set_layout(&self) -> vk::DescriptorSetLayout {
        self.set_layout
    }

    /// The layout of an index set, which goes just below the reserved one, where there are any.
    #[doc(hidden)]
    pub const fn index_layout(&self) -> Option<vk::DescriptorSetLayout> {
        self.index_layout
    }

    /// A binding under which instrumented shaders run and report nothing. It serves a command
    /// for which [`Recording::push`](crate::Recording::push) failed.
    pub fn unchecked(&self) -> Binding {
        self.unchecked_for_layout(false)
    }

    /// The same, where the layout may have an index set.
    #[doc(hidden)]
    pub fn unchecked_for_layout(&self, has_index_set: bool) -> Binding {
        Binding {
            set: self.idle_set,
            block: self.selector(0, has_index_set),
        }
    }

    /// What to bind for the block that was just added to `chunk`.
    #[inline(always)]
    pub(crate) fn binding(
        &self,
        chunk: &mut Chunk,
        block: Range<u32>,
        has_index_set: bool,
    ) -> Result<Binding, Error> {
        let reaches_block = || {
            self.index_layout.is_none() || has_index_set && block.end - chunk.window <= BLOCK_BYTES
        };
        let set = match chunk.sets.last() {
            Some(&set) if reaches_block() => set,
            _ => self.add_set(chunk, block.start)?,
        };
        let block = self.selector(block.start - chunk.window, has_index_set);
        Ok(Binding { set, block })
    }

    #[cold]
    fn add_set(&self, chunk: &mut Chunk, block: u32) -> Result<vk::DescriptorSet, Error> {
        let window = self.index_layout.map_or(0, |_| block);
        let set = self.pool.lock().sets.take(chunk.buffer.handle, window)?;
        chunk.sets.push(set);
        chunk.window = window;
        Ok(set)
    }

    /// What selects the block at `offset` in a set's range.
    #[inline]
    fn selector(&self, offset: u32, has_index_set: bool) -> Selector {
        match self.index_sets.get((offset / INDEX_BYTES) as usize) {
            Some(&set) if has_index_set => Selector::IndexSet(set),
            Some(_) => Selector::First,
            None => Selector::DynamicOffset(offset),
        }
    }

    /// The live buffers that `device-address` knows.
    pub const fn addresses(&self) -> &AddressTable {
        &self.addresses
    }

    /// Binds `binding` as set number `set`.
    ///
    /// # Safety
    /// `commands` is recording, and `layout` has [`Self::set_layout`] at `set`.
    #[inline]
    pub unsafe fn cmd_bind(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        set: u32,
        binding: Binding,
    ) {
        let (first, sets, offsets): (_, &[_], &[_]) = match binding.block {
            Selector::DynamicOffset(offset) => (set, &[binding.set], &[offset]),
            Selector::IndexSet(index) => (set.saturating_sub(1), &[index, binding.set], &[]),
            Selector::First => (set, &[binding.set], &[]),
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.device
                .cmd_bind_descriptor_sets(commands, point, layout, first, sets, offsets);
        }
    }

    /// Makes what earlier shaders on the queue wrote visible to the host, which a fence does not.
    ///
    /// # Safety
    /// `commands` is recording, outside any render pass, running or suspended.
    pub unsafe fn cmd_make_visible(&self, commands: vk::CommandBuffer) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
        // SAFETY: the caller's promise.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                vk::PipelineStageFlags::ALL_COMMANDS,
                vk::PipelineStageFlags::HOST,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            );
        }
    }
}
