//! What the command buffers of one device share.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::{Capacity, CommandKind, Draw};

use crate::{AddressTable, Binding, Error, chunk::Request, pool::Pool};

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
    unchecked: Binding,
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
        let mut pool = Pool::new(device, limits, memory)?;
        let address_words = (sizes.address_bytes / 4).max(4) as usize;
        let address_buffer = pool.arena.buffer(device, address_words)?;
        pool.address_buffer = address_buffer.handle;
        let no_modules = Request {
            draw: Draw::new(CommandKind::Draw, 0, &[]),
            modules: &[],
            count_hits: false,
            descriptor_count: &|_, _| None,
        };
        let words = no_modules.draw.words().ok_or(Error::BlockTooLarge)?;
        let unchecked = pool.take(Capacity::new(words, 0, 0))?.push(&no_modules);
        Ok(Arc::new(Self {
            device: device.clone(),
            set_layout: pool.set_layout,
            unchecked: unchecked.ok_or(Error::BlockTooLarge)?,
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

    /// A binding under which instrumented shaders run and report nothing. It serves a command
    /// for which [`Recording::push`](crate::Recording::push) failed.
    pub const fn unchecked(&self) -> Binding {
        self.unchecked
    }

    /// The live buffers that `device-address` knows.
    pub const fn addresses(&self) -> &AddressTable {
        &self.addresses
    }

    /// Binds `binding` as set number `set`.
    ///
    /// # Safety
    /// `commands` is recording, and `layout` has [`Self::set_layout`] at `set`.
    pub unsafe fn cmd_bind(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        set: u32,
        binding: Binding,
    ) {
        let (sets, offsets) = ([binding.set], [binding.offset]);
        // SAFETY: the caller's promise.
        unsafe {
            self.device
                .cmd_bind_descriptor_sets(commands, point, layout, set, &sets, &offsets);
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
