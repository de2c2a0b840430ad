//! Where the application has mapped its memory, so that the checker can read descriptors there.

use std::{ffi::c_void, ops::Range, sync::Arc};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::{Details, Object};
use crate::registry::Registry;

/// The mapped bytes of an allocation, and the address of the first.
pub struct Mapping(Range<u64>, *mut c_void);

// SAFETY: mapped memory belongs to no thread.
unsafe impl Send for Mapping {}

/// Each lock is held over every call that maps, unmaps or frees the memory.
#[derive(Default)]
pub struct Memories(Registry<vk::DeviceMemory, Arc<Mutex<Option<Mapping>>>>);

impl Memories {
    pub fn add(&self, memory: vk::DeviceMemory) {
        self.0.insert(memory, Arc::default());
    }

    /// Call it before the memory is freed.
    pub fn remove(&self, memory: vk::DeviceMemory) {
        // The empty mapping keeps a reader that is waiting from mapping it.
        self.0
            .remove(memory)
            .inspect(|mapping| *mapping.lock() = Some(Mapping(0..0, std::ptr::null_mut())));
    }

    /// `change` makes the application's call, and gives what is then mapped.
    pub fn remap(
        &self,
        memory: vk::DeviceMemory,
        change: impl FnOnce() -> Option<(Range<u64>, *mut c_void)>,
    ) {
        let mapping = self.0.get(memory).unwrap_or_default();
        let mut mapping = mapping.lock();
        *mapping = change().map(|(range, start)| Mapping(range, start));
    }

    /// Up to `most` bytes of `buffer` from `offset` on, if the host can see them.
    pub fn read(
        &self,
        device: &ash::Device,
        buffer: &Object,
        offset: u64,
        most: u64,
    ) -> Option<Vec<u8>> {
        let memory = buffer.parent()?;
        let (
            Details::Memory {
                size,
                is_host_visible: true,
            },
            Details::Buffer { size: bytes },
        ) = (memory.details, buffer.details)
        else {
            return None;
        };
        let (handle, start) = (
            vk::DeviceMemory::from_raw(memory.handle),
            buffer.offset().checked_add(offset)?,
        );
        let copy = |range: &Range<u64>, first: *mut c_void| {
            let length = range
                .end
                .min(size)
                .checked_sub(start)?
                .min(bytes.checked_sub(offset)?)
                .min(most) as usize;
            let (skipped, mut bytes) = (
                start.checked_sub(range.start).filter(|_| length > 0)? as usize,
                vec![0; length],
            );
            // SAFETY: the bytes lie in the mapped range, and the lock keeps that mapped.
            unsafe {
                bytes
                    .as_mut_ptr()
                    .copy_from_nonoverlapping(first.cast::<u8>().add(skipped), length)
            };
            Some(bytes)
        };
        let mapping = self.0.get(handle).filter(|_| !memory.is_lost())?;
        match &*mapping.lock() {
            Some(Mapping(range, first)) => copy(range, *first),
            // SAFETY: the memory is live, visible to the host and not mapped, and the lock keeps it so.
            None => unsafe {
                let bytes = copy(
                    &(0..size),
                    device
                        .map_memory(handle, 0, vk::WHOLE_SIZE, Default::default())
                        .ok()?,
                );
                device.unmap_memory(handle);
                bytes
            },
        }
    }
}
