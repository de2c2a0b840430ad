//! Mapped memory, cut from a few large buffers.

use std::ptr::NonNull;

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
use parking_lot::Mutex;

use crate::{Error, Setup, error::failed, mapped::Mapped};

/// Large enough that 4,096 allocations, the least `maxMemoryAllocationCount`, are never needed.
const SLAB_WORDS: usize = 1 << 20;
/// The most that a device can ask of a descriptor's offset.
const ALIGNMENT_WORDS: usize = 64;

/// Hands out memory and frees it all at once: its users recycle it.
pub(crate) struct Arena {
    device: ash::Device,
    types: Vec<vk::MemoryType>,
    has_addresses: bool,
    queue_families: Vec<u32>,
    slabs: Mutex<Slabs>,
}

#[derive(Default)]
struct Slabs {
    objects: Vec<(vk::Buffer, vk::DeviceMemory)>,
    /// What is left of each.
    unused: Vec<Mapped>,
}

impl Arena {
    pub fn new(
        device: &ash::Device,
        memory: &vk::PhysicalDeviceMemoryProperties,
        setup: &Setup,
    ) -> Self {
        let mut queue_families = setup.queue_families.clone();
        queue_families.sort_unstable();
        queue_families.dedup();
        Self {
            device: device.clone(),
            types: memory.memory_types_as_slice().to_vec(),
            has_addresses: setup.routes.has_address(),
            queue_families,
            slabs: Mutex::default(),
        }
    }

    /// At least `words` words for storage and uniform buffers, whose content is undefined.
    pub fn allocate(&self, words: usize) -> Result<Mapped, Error> {
        let (words, mut slabs) = (words.next_multiple_of(ALIGNMENT_WORDS), self.slabs.lock());
        if slabs.unused.iter().rev().all(|rest| rest.len() < words) {
            let mut objects = Default::default();
            let slab = self
                .create_slab(words.max(SLAB_WORDS), &mut objects)
                .inspect_err(|_| {
                    // SAFETY: nothing has used them, and a null handle is ignored.
                    unsafe { self.destroy(objects) }
                })?;
            slabs.objects.push(objects);
            slabs.unused.push(slab);
        }
        let found = slabs
            .unused
            .iter_mut()
            .rev()
            .find_map(|rest| rest.split_off(words));
        found.ok_or(Error::NoMemoryType)
    }

    fn create_slab(
        &self,
        words: usize,
        (buffer, memory): &mut (vk::Buffer, vk::DeviceMemory),
    ) -> Result<Mapped, Error> {
        let mut info = vk::BufferCreateInfo::default()
            .size(4 * words as u64)
            .usage(Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_DST);
        if self.queue_families.len() > 1 {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&self.queue_families);
        }
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut allocation = vk::MemoryAllocateInfo::default();
        if self.has_addresses {
            info.usage |= Usage::SHADER_DEVICE_ADDRESS;
            allocation = allocation.push_next(&mut flags);
        }
        let device = &self.device;
        // SAFETY: the runtime was promised the device's own queue families, and the feature for its
        // routes. The memory is what the buffer asked for, and a mapping is aligned to 64 bytes.
        unsafe {
            *buffer = device
                .create_buffer(&info, None)
                .map_err(failed("vkCreateBuffer"))?;
            let needs = device.get_buffer_memory_requirements(*buffer);
            allocation.allocation_size = needs.size;
            allocation.memory_type_index =
                choose_type(&self.types, needs.memory_type_bits).ok_or(Error::NoMemoryType)?;
            *memory = device
                .allocate_memory(&allocation, None)
                .map_err(failed("vkAllocateMemory"))?;
            device
                .bind_buffer_memory(*buffer, *memory, 0)
                .map_err(failed("vkBindBufferMemory"))?;
            let start = device
                .map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default())
                .and_then(|start| {
                    NonNull::new(start.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)
                })
                .map_err(failed("vkMapMemory"))?;
            let address = match self.has_addresses {
                true => device.get_buffer_device_address(
                    &vk::BufferDeviceAddressInfo::default().buffer(*buffer),
                ),
                false => 0,
            };
            Ok(Mapped::new(
                *buffer,
                address,
                NonNull::slice_from_raw_parts(start, words),
            ))
        }
    }

    /// # Safety
    /// Neither the device nor the host uses them from now on.
    unsafe fn destroy(&self, (buffer, memory): (vk::Buffer, vk::DeviceMemory)) {
        // SAFETY: they are this device's, and unused.
        unsafe {
            self.device.destroy_buffer(buffer, None);
            self.device.free_memory(memory, None);
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for objects in std::mem::take(&mut self.slabs.get_mut().objects) {
            // SAFETY: the runtime was promised a live, idle device here, and every user of the
            // memory holds the runtime alive.
            unsafe { self.destroy(objects) };
        }
    }
}

/// Vulkan promises every plain buffer a coherent type, so nothing is ever flushed or invalidated.
/// Cached memory is best, since the host reads it. The mappable part of a discrete GPU's own
/// memory is worst: it is slow to read, and the application may need all of it.
fn choose_type(types: &[vk::MemoryType], allowed: u32) -> Option<u32> {
    let flags = (0u32..).zip(types.iter().map(|ty| ty.property_flags));
    let usable = flags.filter(|(index, flags)| {
        allowed >> index & 1 != 0
            && flags.contains(Memory::HOST_VISIBLE | Memory::HOST_COHERENT)
            && !flags.contains(Memory::DEVICE_COHERENT_AMD)
    });
    let cost = |flags: Memory| {
        (
            !flags.contains(Memory::HOST_CACHED),
            flags.contains(Memory::DEVICE_LOCAL),
        )
    };
    Some(usable.min_by_key(|&(_, flags)| cost(flags))?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_cached_system_memory_and_never_takes_incoherent_memory() {
        let mappable = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let discrete = [
            Memory::DEVICE_LOCAL,
            Memory::HOST_VISIBLE | Memory::HOST_CACHED,
            mappable | Memory::DEVICE_LOCAL,
            mappable,
            mappable | Memory::HOST_CACHED,
        ];
        let types = discrete.map(|flags| vk::MemoryType::default().property_flags(flags));
        let chosen = [0b11111, 0b01111, 0b00111, 0b00011].map(|bits| choose_type(&types, bits));
        assert_eq!(chosen, [Some(4), Some(3), Some(2), None]);
    }
}
