//! Mapped buffers, cut from a few large allocations.

use std::ptr::NonNull;

use ash::vk::{self, MemoryPropertyFlags as Memory};

use crate::{Error, error::failed};

/// Large enough that 4,096 allocations, the least `maxMemoryAllocationCount`, are never needed.
const SLAB_BYTES: u64 = 4 << 20;

/// A buffer and its mapped words. It lives as long as its [`Arena`].
#[derive(Debug)]
pub(crate) struct MappedBuffer {
    pub handle: vk::Buffer,
    words: NonNull<[u32]>,
}

// SAFETY: no other value points at these words, and mapped memory belongs to no thread.
unsafe impl Send for MappedBuffer {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for MappedBuffer {}

impl MappedBuffer {
    /// The words, for use while the device does not write them.
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: the range is mapped and aligned, and `&mut self` makes the host's use exclusive.
        unsafe { self.words.as_mut() }
    }

    /// The first `count` words as they stand, while the device may be writing them.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = u32> {
        let first = self.words.cast::<u32>();
        // SAFETY: each index is within the mapped range.
        (0..count.min(self.words.len())).map(move |at| unsafe { first.add(at).read_volatile() })
    }
}

struct Slab {
    memory: vk::DeviceMemory,
    memory_type: u32,
    start: NonNull<u8>,
    size: u64,
    used: u64,
}

// SAFETY: mapped memory belongs to no thread.
unsafe impl Send for Slab {}

/// Hands out buffers and frees them all at once: their users recycle them.
pub(crate) struct Arena {
    types: Vec<vk::MemoryType>,
    slabs: Vec<Slab>,
    buffers: Vec<vk::Buffer>,
}

impl Arena {
    pub fn new(memory: &vk::PhysicalDeviceMemoryProperties) -> Self {
        Self {
            types: memory.memory_types_as_slice().to_vec(),
            slabs: Vec::new(),
            buffers: Vec::new(),
        }
    }

    /// A storage and uniform buffer of `words` words, whose content is undefined.
    pub fn buffer(&mut self, device: &ash::Device, words: usize) -> Result<MappedBuffer, Error> {
        let info = vk::BufferCreateInfo::default()
            .size(4 * words as u64)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER);
        // SAFETY: the description is valid on every device.
        let handle =
            unsafe { device.create_buffer(&info, None) }.map_err(failed("vkCreateBuffer"))?;
        let start = self.bind(device, handle).inspect_err(|_| {
            // SAFETY: nothing has used the buffer.
            unsafe { device.destroy_buffer(handle, None) }
        })?;
        self.buffers.push(handle);
        let words = NonNull::slice_from_raw_parts(start.cast(), words);
        Ok(MappedBuffer { handle, words })
    }

    fn bind(&mut self, device: &ash::Device, buffer: vk::Buffer) -> Result<NonNull<u8>, Error> {
        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
        let memory_type =
            choose_type(&self.types, needs.memory_type_bits).ok_or(Error::NoMemoryType)?;
        let offset_in = |slab: &Slab| slab.used.next_multiple_of(needs.alignment.max(4));
        let has_room = |slab: &Slab| {
            slab.memory_type == memory_type && offset_in(slab) + needs.size <= slab.size
        };
        let index = match self.slabs.iter().rposition(has_room) {
            Some(index) => index,
            None => {
                let size = needs.size.max(SLAB_BYTES);
                self.slabs.push(Slab::new(device, memory_type, size)?);
                self.slabs.len() - 1
            }
        };
        let slab = &mut self.slabs[index];
        let offset = offset_in(slab);
        // SAFETY: the type, alignment and size are those that the buffer asked for.
        unsafe { device.bind_buffer_memory(buffer, slab.memory, offset) }
            .map_err(failed("vkBindBufferMemory"))?;
        slab.used = offset + needs.size;
        // SAFETY: the whole slab is mapped, and the offset lies within it.
        Ok(unsafe { slab.start.add(offset as usize) })
    }

    /// # Safety
    /// Neither the device nor the host uses any of the buffers from now on.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        // SAFETY: the caller's promise.
        unsafe {
            for buffer in self.buffers.drain(..) {
                device.destroy_buffer(buffer, None);
            }
            for slab in self.slabs.drain(..) {
                device.free_memory(slab.memory, None);
            }
        }
    }
}

impl Slab {
    fn new(device: &ash::Device, memory_type: u32, size: u64) -> Result<Self, Error> {
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(memory_type);
        // SAFETY: the type is one of this device's.
        let memory =
            unsafe { device.allocate_memory(&info, None) }.map_err(failed("vkAllocateMemory"))?;
        // SAFETY: the memory is host-visible and not yet mapped.
        let start = unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }
            .and_then(|start| NonNull::new(start.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED))
            .map_err(failed("vkMapMemory"))
            // SAFETY: nothing is bound to the memory.
            .inspect_err(|_| unsafe { device.free_memory(memory, None) })?;
        Ok(Self {
            memory,
            memory_type,
            start,
            size,
            used: 0,
        })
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
