//! Allocations: their lives, their mappings, and what is bound to them.

use std::{ffi::c_void, ops::Range};

use ash::vk::{self, DeviceMemory};
use spv_instrument_report::{Check, Notice};

use super::declare::{Allocator, on_success, with_device};
use crate::{
    checks::shadow::{Call, Space},
    device::Device,
    ffi::array,
    state::Details,
};

/// `VK_MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT`.
const ZEROED: vk::MemoryAllocateFlags = vk::MemoryAllocateFlags::from_raw(8);

/// Whether nothing has written new memory, and nothing can out of the checker's sight.
///
/// # Safety
/// `info` is valid.
unsafe fn starts_unwritten(device: &Device, info: &vk::MemoryAllocateInfo<'_>) -> bool {
    use vk::StructureType as Type;
    let context = &device.state.context;
    let (mut link, mut flags) = (
        info.p_next.cast::<vk::BaseInStructure<'_>>(),
        vk::MemoryAllocateFlags::empty(),
    );
    // SAFETY: every structure of a valid chain starts with these two members, and has the type that it says.
    while let Some(structure) = unsafe { link.as_ref() } {
        match structure.s_type {
            Type::MEMORY_ALLOCATE_FLAGS_INFO => {
                // SAFETY: the structure has the type that it says.

                flags = unsafe { *link.cast::<vk::MemoryAllocateFlagsInfo<'_>>() }.flags
            }
            Type::MEMORY_DEDICATED_ALLOCATE_INFO
            | Type::MEMORY_PRIORITY_ALLOCATE_INFO_EXT
            | Type::MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO => {}
            // The others import or export it.
            _ => return false,
        }
        link = structure.p_next;
    }
    if let Some(name) = context
        .enabled
        .unseen_writer
        .filter(|_| flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS))
    {
        let mut notice = Notice::new(format!(
            "memory with a device address counts as written, since {} can write it unseen",
            name.to_string_lossy()
        ));
        notice.check = Some(Check::Uninitialized);
        context.observer.notice(notice);
        return false;
    }
    !flags.contains(ZEROED)
}

fn write(device: &Device, memory: DeviceMemory, range: Range<u64>) {
    if let Some(memory) = device
        .state
        .objects
        .get(memory)
        .filter(|_| device.queues.shadow.is_some())
    {
        device.queues.note(Call::Write(Space(memory.serial), range));
    }
}

/// `forward` maps the memory, and leaves its address at `start`.
///
/// # Safety
/// `start` can be read once that has succeeded.
unsafe fn map(
    device: &Device,
    memory: DeviceMemory,
    [offset, size]: [u64; 2],
    start: *mut *mut c_void,
    forward: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let (mut result, range) = (
        vk::Result::ERROR_UNKNOWN,
        offset..offset.saturating_add(size),
    );
    device.state.memories.remap(memory, || {
        result = forward();
        // SAFETY: the call has succeeded.
        (result == vk::Result::SUCCESS).then(|| (range.clone(), unsafe { *start }))
    });
    on_success(result, || {
        if !device.state.context.settings.ignores_mappings {
            write(device, memory, range)
        }
    })
}

fn bind_buffer(device: &Device, buffer: vk::Buffer, memory: DeviceMemory, offset: u64) {
    let state = &device.state;
    state.objects.attach(buffer, memory);
    state
        .objects
        .get(buffer)
        .inspect(|buffer| buffer.set_offset(offset));
    if let Some(size) = state.buffers.size_if_written_unseen(buffer) {
        write(device, memory, offset..offset.saturating_add(size));
    }
}

/// Writes to an image also reach any buffer that shares its memory.
///
/// # Safety
/// `image` is live.
unsafe fn bind_image(device: &Device, image: vk::Image, memory: DeviceMemory, offset: u64) {
    let state = &device.state;
    state.objects.attach(image, memory);
    if let Some(details) = state
        .objects
        .get(image)
        .and_then(|image| image.details.image())
        .filter(|_| device.queues.shadow.is_some())
    {
        let size = if details.is_measurable {
            // SAFETY: this query is valid for a live image that is neither disjoint nor external.

            unsafe { state.context.ash.get_image_memory_requirements(image) }.size
        } else {
            u64::MAX
        };
        write(device, memory, offset..offset.saturating_add(size));
    }
}

impl Device {
    /// With [`Settings::ignores_mappings`](crate::Settings), says that the host has written all of `buffer`.
    pub fn assume_written(&self, buffer: vk::Buffer) {
        if let Some(region) = crate::checks::shadow::Region::at(
            &self.state,
            crate::state::Place::Buffer(buffer, 0),
            u64::MAX,
        ) {
            self.queues.note(Call::Write(region.space, region.range));
        }
    }
}

hooks! {
    Memory, with_device(|device, state|), report_panic, next, forward, own;

    c"vkAllocateMemory" => fn allocate(handle: vk::Device, info: *const vk::MemoryAllocateInfo<'_>, allocator: Allocator<'_>, created: *mut DeviceMemory) -> vk::Result {
        on_success(forward(), || {
            let (context, size) = (&state.context, (*info).allocation_size);
            let flags = context.memory.memory_types.get((*info).memory_type_index as usize).map(|ty| ty.property_flags).unwrap_or_default();
            state.objects.add(*created, Details::Memory { size, is_host_visible: flags.contains(vk::MemoryPropertyFlags::HOST_VISIBLE) });
            state.memories.add(*created);
            if context.settings.options.checks.contains(Check::Uninitialized) && starts_unwritten(device, &*info) {
                state.objects.get(*created).inspect(|memory| device.queues.note(Call::Allocate(Space(memory.serial), size)));
            }
        })
    }

    c"vkFreeMemory" => fn free(handle: vk::Device, memory: DeviceMemory, allocator: Allocator<'_>) {
        write(device, memory, 0..u64::MAX);
        state.memories.remove(memory);
        state.buffers.free_memory(memory);
        let object = state.objects.get(memory);
        state.objects.destroy(memory);
        if !state.leases.end(object, allocator, move |allocator| own(handle, memory, allocator)) {
            forward();
        }
    }

    c"vkMapMemory" => fn map_memory(handle: vk::Device, memory: DeviceMemory, offset: u64, size: u64, flags: vk::MemoryMapFlags, start: *mut *mut c_void) -> vk::Result {
        map(device, memory, [offset, size], start, forward)
    }

    c"vkMapMemory2KHR" | c"vkMapMemory2" => fn map_memory2(handle: vk::Device, info: *const vk::MemoryMapInfoKHR<'_>, start: *mut *mut c_void) -> vk::Result {
        map(device, (*info).memory, [(*info).offset, (*info).size], start, forward)
    }

    c"vkUnmapMemory" => fn unmap_memory(handle: vk::Device, memory: DeviceMemory) {
        state.memories.remap(memory, || {
            forward();
            None
        });
    }

    c"vkUnmapMemory2KHR" | c"vkUnmapMemory2" => fn unmap_memory2(handle: vk::Device, info: *const vk::MemoryUnmapInfoKHR<'_>) -> vk::Result {
        let mut result = vk::Result::ERROR_UNKNOWN;
        state.memories.remap((*info).memory, || {
            result = forward();
            None
        });
        result
    }

    c"vkBindBufferMemory" => fn bind_buffer_memory(handle: vk::Device, buffer: vk::Buffer, memory: DeviceMemory, offset: u64) -> vk::Result {
        state.buffers.bind(buffer, memory);
        on_success(forward(), || bind_buffer(device, buffer, memory, offset))
    }

    c"vkBindBufferMemory2KHR" | c"vkBindBufferMemory2" => fn bind_buffer_memory2(handle: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo<'_>) -> vk::Result {
        array(infos, count).iter().for_each(|info| state.buffers.bind(info.buffer, info.memory));
        on_success(forward(), || array(infos, count).iter().for_each(|info| bind_buffer(device, info.buffer, info.memory, info.memory_offset)))
    }

    c"vkBindImageMemory" => fn bind_image_memory(handle: vk::Device, image: vk::Image, memory: DeviceMemory, offset: u64) -> vk::Result {
        on_success(forward(), || bind_image(device, image, memory, offset))
    }

    c"vkBindImageMemory2KHR" | c"vkBindImageMemory2" => fn bind_image_memory2(handle: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo<'_>) -> vk::Result {
        on_success(forward(), || array(infos, count).iter().for_each(|info| bind_image(device, info.image, info.memory, info.memory_offset)))
    }
}
