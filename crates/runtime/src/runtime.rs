//! What the command buffers of one device share.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::{Capacity, CommandKind, Draw, Request};

use crate::{
    AddressTable, Binding, Error, Routes, Setup, Sizes,
    memory::Arena,
    pool::Pool,
    printf::Logs,
    scratch::{Scratch, ScratchPool},
};

/// The results buffers and the address table of one device, and the reserved set's layout.
pub struct Runtime {
    device: ash::Device,
    set_layout: vk::DescriptorSetLayout,
    /// A block that names no module.
    idle: Binding,
    addresses: AddressTable,
    scratch: Arc<ScratchPool>,
    pub(crate) sizes: Sizes,
    pub(crate) routes: Routes,
    pub(crate) pool: Mutex<Pool>,
    pub(crate) logs: Logs,
}

impl Runtime {
    /// A runtime for the set route and one queue family.
    ///
    /// # Safety
    /// `limits` and `memory` are those of `device`. The runtime and its recordings are dropped
    /// before the device is destroyed, and no recording is dropped while its commands are pending.
    pub unsafe fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        sizes: Sizes,
    ) -> Result<Arc<Self>, Error> {
        // SAFETY: the set route needs no feature, and the other conditions are the same.
        unsafe {
            Self::with_setup(
                device,
                limits,
                memory,
                &Setup {
                    sizes,
                    ..Setup::default()
                },
            )
        }
    }

    /// # Safety
    /// As for [`Self::new`]. The device also has the queue families, and the features for the routes.
    pub unsafe fn with_setup(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        setup: &Setup,
    ) -> Result<Arc<Self>, Error> {
        let arena = Arc::new(Arena::new(device, memory, setup));
        let addresses = AddressTable::new(&arena, setup)?;
        let mut pool = Pool::new(device, limits, &arena, addresses.descriptor())?;
        let no_modules = Request {
            draw: &Draw::new(CommandKind::Draw, 0, &[]),
            modules: &[],
            count_hits: false,
            input: &|_, _| 0,
        };
        let words = no_modules.words().ok_or(Error::BlockTooLarge)?;
        let idle = pool.take(Capacity::new(words, 0, 0))?.push(&no_modules);
        Ok(Arc::new(Self {
            device: device.clone(),
            set_layout: pool.set_layout(),
            idle: idle.ok_or(Error::BlockTooLarge)?,
            addresses,
            sizes: setup.sizes,
            routes: setup.routes,
            pool: Mutex::new(pool),
            scratch: ScratchPool::new(Arc::clone(&arena)),
            logs: Logs::new(arena, setup.sizes.printf_bytes / 4),
        }))
    }

    /// The layout of the reserved set: two storage buffers and a dynamic uniform buffer, visible
    /// to every stage. It is null without the set route.
    pub const fn set_layout(&self) -> vk::DescriptorSetLayout {
        self.set_layout
    }

    /// A binding under which instrumented shaders run and report nothing. It serves a command
    /// for which [`Recording::push`](crate::Recording::push) failed. Its displaced bytes are zeros.
    pub const fn unchecked(&self) -> Binding {
        self.idle
    }

    /// The live buffers that `device-address` knows.
    pub const fn addresses(&self) -> &AddressTable {
        &self.addresses
    }

    /// So many zeroed words, which must be dropped before the device is destroyed.
    #[doc(hidden)]
    pub fn scratch(&self, words: usize) -> Result<Scratch, Error> {
        self.scratch.take(words, words)
    }

    /// The same, where only the first `zeroed` are defined. The rest may cost no memory until they are written.
    #[doc(hidden)]
    pub fn large_scratch(&self, words: usize, zeroed: usize) -> Result<Scratch, Error> {
        self.scratch.take(words, zeroed)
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
        // SAFETY: the set is of that layout, and the offset is aligned and leaves its range in the buffer.
        unsafe {
            self.device.cmd_bind_descriptor_sets(
                commands,
                point,
                layout,
                set,
                &[binding.set],
                &[binding.offset],
            );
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
        // SAFETY: a barrier is allowed outside a render pass, and every queue has these stages.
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
