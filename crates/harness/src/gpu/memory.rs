//! Buffers and their memory.

use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

use ash::vk::{self, MemoryPropertyFlags as Memory};

use super::Scope;
use crate::error::Result;

/// Vulkan promises every buffer such a type, so nothing needs flushing or a staging copy.
const MAPPABLE: Memory =
    Memory::from_raw(Memory::HOST_VISIBLE.as_raw() | Memory::HOST_COHERENT.as_raw());

/// Who reads a buffer most, which picks its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Device,
    Host,
}

/// A mapped buffer, which must not be used after the scope that made it.
pub(super) struct Buffer {
    /// Null once the buffer is freed.
    handle: Rc<Cell<vk::Buffer>>,
    /// 0 without `SHADER_DEVICE_ADDRESS` usage.
    pub address: u64,
    bytes: NonNull<[u8]>,
}

impl Buffer {
    pub fn handle(&self) -> vk::Buffer {
        self.handle.get()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped, and the device is idle whenever the harness reads or writes.
        unsafe { self.bytes.as_ref() }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`, and no other value points at this range.
        unsafe { self.bytes.as_mut() }
    }

    /// Destroys the buffer but keeps its memory, so that a stale address cannot fault.
    pub fn free(&self, device: &ash::Device) {
        // SAFETY: the device is idle, and the scope will destroy the null that is left.
        unsafe { device.destroy_buffer(self.handle.take(), None) };
    }
}

impl Scope<'_> {
    /// Zeroed buffers, one after the other in memory that goes on for `padding` bytes. Each is given
    /// by its size and the room to leave on both its sides.
    pub(super) fn buffers(
        &self,
        sizes: &[(u64, u64)],
        padding: u64,
        usage: vk::BufferUsageFlags,
        reader: Reader,
    ) -> Result<Vec<Buffer>> {
        let device = self.device;
        let mut total = vk::MemoryRequirements::default().memory_type_bits(u32::MAX);
        let mut placed = Vec::new();
        for &(size, room) in sizes {
            let info = vk::BufferCreateInfo::default().size(size).usage(usage);
            // SAFETY: sizes are above zero, and the device has what `usage` needs.
            let handle = Rc::new(Cell::new(unsafe { device.create_buffer(&info, None) }?));
            let owned = Rc::clone(&handle);
            // SAFETY: whoever destroys the buffer takes its handle.
            self.defer(move |device| unsafe { device.destroy_buffer(owned.take(), None) });
            // SAFETY: the buffer was just made.
            let needs = unsafe { device.get_buffer_memory_requirements(handle.get()) };
            let offset = (total.size + room).next_multiple_of(needs.alignment.max(1));
            total.size = offset + needs.size + room;
            total.memory_type_bits &= needs.memory_type_bits;
            placed.push((handle, offset, size));
        }
        if placed.is_empty() {
            return Ok(Vec::new());
        }
        total.size += padding;
        let has_address = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let preferred = if reader == Reader::Host {
            Memory::HOST_CACHED
        } else {
            Memory::DEVICE_LOCAL
        };
        let memory = self.memory(total, MAPPABLE, preferred, has_address)?;
        // SAFETY: the memory is mappable and `total.size` long, and each offset is aligned and
        // leaves room for its buffer.
        unsafe {
            let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let start =
                NonNull::new(start.cast::<u8>()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
            start.write_bytes(0, total.size as usize);
            let bind = |(handle, offset, size): (Rc<Cell<vk::Buffer>>, u64, u64)| {
                device.bind_buffer_memory(handle.get(), memory, offset)?;
                let info = vk::BufferDeviceAddressInfo::default().buffer(handle.get());
                let address = if has_address {
                    device.get_buffer_device_address(&info)
                } else {
                    0
                };
                Ok(Buffer {
                    handle,
                    address,
                    bytes: NonNull::slice_from_raw_parts(start.add(offset as usize), size as usize),
                })
            };
            placed.into_iter().map(bind).collect()
        }
    }

    pub(super) fn buffer(
        &self,
        size: u64,
        padding: u64,
        usage: vk::BufferUsageFlags,
        reader: Reader,
    ) -> Result<Buffer> {
        let buffer = self
            .buffers(&[(size, 0)], padding, usage, reader)?
            .remove(0);
        self.device.assume_written(buffer.handle());
        Ok(buffer)
    }

    /// The address, a multiple of `alignment`, of a copy of `bytes` on the device.
    pub(super) fn aligned(
        &self,
        bytes: &[u8],
        alignment: u32,
        usage: vk::BufferUsageFlags,
    ) -> Result<u64> {
        let alignment = u64::from(alignment.max(1));
        let mut buffer = self.buffer(
            bytes.len() as u64 + alignment,
            0,
            usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS,
            Reader::Device,
        )?;
        let address = buffer.address.next_multiple_of(alignment);
        let start = (address - buffer.address) as usize;
        buffer.bytes_mut()[start..][..bytes.len()].copy_from_slice(bytes);
        Ok(address)
    }

    /// Takes the first type that has room, since the mappable part of a GPU's memory can be small.
    pub(super) fn memory(
        &self,
        needs: vk::MemoryRequirements,
        required: Memory,
        preferred: Memory,
        has_address: bool,
    ) -> Result<vk::DeviceMemory> {
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if has_address {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .push_next(&mut flags);
        let types = self.device.adapter.memory.memory_types_as_slice();
        for index in candidates(types, needs.memory_type_bits, required, preferred) {
            // SAFETY: the type is this device's, and the memory is this scope's alone.
            match unsafe {
                self.device
                    .allocate_memory(&info.memory_type_index(index), None)
            } {
                // SAFETY: as above.
                Ok(memory) => return Ok(unsafe { self.own(memory, ash::Device::free_memory) }),
                Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into())
    }
}

/// The usable types, the preferred ones first.
fn candidates(
    types: &[vk::MemoryType],
    allowed: u32,
    required: Memory,
    preferred: Memory,
) -> Vec<u32> {
    let special = Memory::PROTECTED | Memory::LAZILY_ALLOCATED | Memory::DEVICE_COHERENT_AMD;
    let flags = (0u32..).zip(types.iter().map(|ty| ty.property_flags));
    let mut usable: Vec<_> = flags
        .filter(|(index, flags)| {
            allowed >> index & 1 != 0 && flags.contains(required) && !flags.intersects(special)
        })
        .collect();
    usable.sort_by_key(|(_, flags)| !flags.contains(preferred));
    usable.into_iter().map(|(index, _)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_a_discrete_gpus_types_and_never_maps_incoherent_memory() {
        let discrete = [
            Memory::empty(),
            Memory::DEVICE_LOCAL,
            Memory::HOST_VISIBLE | Memory::HOST_CACHED,
            MAPPABLE,
            MAPPABLE | Memory::HOST_CACHED,
            MAPPABLE | Memory::DEVICE_LOCAL,
            MAPPABLE | Memory::DEVICE_LOCAL | Memory::DEVICE_COHERENT_AMD,
        ];
        let types = discrete.map(|flags| vk::MemoryType::default().property_flags(flags));
        assert_eq!(
            candidates(&types, !0, MAPPABLE, Memory::DEVICE_LOCAL),
            [5, 3, 4]
        );
        assert_eq!(
            candidates(&types, !0, MAPPABLE, Memory::HOST_CACHED),
            [4, 3, 5]
        );
        assert_eq!(
            candidates(&types, 0b11, Memory::empty(), Memory::DEVICE_LOCAL),
            [1, 0]
        );
    }
}
