//! Buffers, images, views, samplers and acceleration structures.

use std::ffi::c_void;

use ash::vk::{self, BufferUsageFlags2KHR as Usage, Device};

use super::declare::{Allocator, on_success, with_device};
use crate::{
    ffi::chain::{self, ChainCopy},
    state::{Details, Image, Sampler, State, View},
};

/// Calls `then` with a description in which a buffer that may be copied is also a transfer
/// source, and with its usage.
///
/// # Safety
/// `info` is valid.
unsafe fn with_transfers<T>(
    state: &State,
    mut info: vk::BufferCreateInfo<'_>,
    then: impl FnOnce(&vk::BufferCreateInfo<'_>, Usage) -> T,
) -> T {
    type Wide<'a> = vk::BufferUsageFlags2CreateInfoKHR<'a>;
    // SAFETY: the chain is valid, and outlives the copy.
    let (wide, mut chain) = unsafe {
        (
            chain::find::<Wide<'_>>(info.p_next),
            ChainCopy::new(info.p_next),
        )
    };
    let usage = wide.map_or(Usage::from_raw(info.usage.as_raw().into()), |wide| {
        wide.usage
    });
    if state.context.runtime().is_none()
        || !(state.context.captures()
            || usage.intersects(Usage::INDIRECT_BUFFER | Usage::CONDITIONAL_RENDERING_EXT))
    {
        return then(&info, usage);
    }
    match chain.edit::<Wide<'_>>() {
        Ok(Some(wide)) => wide.usage |= Usage::TRANSFER_SRC,
        Ok(None) => info.usage |= vk::BufferUsageFlags::TRANSFER_SRC,
        Err(_) => return then(&info, usage),
    }
    info.p_next = chain.head();
    then(&info, usage | Usage::TRANSFER_SRC)
}

/// `info` for an image that a capture can copy, where that is sure to be valid.
///
/// # Safety
/// `info` is valid.
unsafe fn as_source<'a>(state: &State, info: vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
    use vk::ImageUsageFlags as Usage;
    // SAFETY: the chain of a valid `info` is valid.
    let is_plain = unsafe {
        chain::walk(info.p_next)
            .all(|node| (*node).s_type == vk::StructureType::IMAGE_FORMAT_LIST_CREATE_INFO)
    };
    let is_wanted = state.context.captures()
        && is_plain
        && info.usage.intersects(Usage::SAMPLED | Usage::STORAGE);
    let can_copy = || {
        let features = state.context.format_properties(info.format);
        match info.tiling {
            vk::ImageTiling::OPTIMAL => features.optimal_tiling_features,
            vk::ImageTiling::LINEAR => features.linear_tiling_features,
            _ => vk::FormatFeatureFlags::empty(),
        }
        .contains(vk::FormatFeatureFlags::TRANSFER_SRC)
    };
    if is_wanted && can_copy() {
        info.usage(info.usage | Usage::TRANSFER_SRC)
    } else {
        info
    }
}

hooks! {
    Resources, with_device(|device, state|), report_panic, next, forward, own;

    c"vkCreateBuffer" => fn create_buffer(handle: Device, info: *const vk::BufferCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::Buffer) -> vk::Result {
        with_transfers(state, *info, |info, usage| {
            on_success(next(handle, info, allocator, created), || {
                state.buffers.add(*created, info.size, usage);
                state.objects.add(*created, Details::Buffer { size: info.size });
            })
        })
    }

    c"vkGetDeviceBufferMemoryRequirementsKHR" | c"vkGetDeviceBufferMemoryRequirements"
    => fn get_buffer_requirements(handle: Device, query: *const vk::DeviceBufferMemoryRequirements<'_>, found: *mut c_void) {
        with_transfers(state, *(*query).p_create_info, |info, _| next(handle, &(*query).create_info(info), found));
    }

    c"vkDestroyBuffer" => fn destroy_buffer(handle: Device, buffer: vk::Buffer, allocator: Allocator<'_>) {
        state.buffers.remove(buffer);
        let object = state.objects.get(buffer);
        state.objects.destroy(buffer);
        if !state.leases.end(object, allocator, move |allocator| own(handle, buffer, allocator)) {
            forward();
        }
    }

    c"vkGetBufferDeviceAddressKHR" | c"vkGetBufferDeviceAddressEXT" | c"vkGetBufferDeviceAddress"
    => fn get_buffer_device_address(handle: Device, info: *const vk::BufferDeviceAddressInfo<'_>) -> vk::DeviceAddress {
        let (address, buffer) = (forward(), (*info).buffer);
        if state.buffers.set_address(buffer, address, || state.objects.buffer_name(buffer)) {
            device.queues.buffer_added();
        }
        address
    }

    c"vkCreateBufferView" => fn create_buffer_view(handle: Device, info: *const vk::BufferViewCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::BufferView) -> vk::Result {
        on_success(forward(), || {
            let size = state.buffers.size((*info).buffer).unwrap_or(u64::MAX);
            state.objects.add(*created, Details::View(View::of_buffer(&state.context, &*info, size)));
            state.objects.attach(*created, (*info).buffer);
        })
    }

    c"vkDestroyBufferView" => fn destroy_buffer_view(handle: Device, object: vk::BufferView, allocator: Allocator<'_>) {
        state.objects.destroy(object);
        forward();
    }

    c"vkCreateImage" => fn create_image(handle: Device, info: *const vk::ImageCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::Image) -> vk::Result {
        let info = as_source(state, *info);
        on_success(next(handle, &info, allocator, created), || state.objects.add(*created, Details::Image(Image::new(&info))))
    }

    c"vkGetDeviceImageMemoryRequirementsKHR" | c"vkGetDeviceImageMemoryRequirements" => fn get_image_requirements(handle: Device, query: *const vk::DeviceImageMemoryRequirements<'_>, found: *mut c_void) {
        next(handle, &(*query).create_info(&as_source(state, *(*query).p_create_info)), found);
    }

    c"vkDestroyImage" => fn destroy_image(handle: Device, image: vk::Image, allocator: Allocator<'_>) {
        let object = state.objects.get(image);
        state.objects.destroy(image);
        if !state.leases.end(object, allocator, move |allocator| own(handle, image, allocator)) {
            forward();
        }
    }

    c"vkCreateImageView" => fn create_image_view(handle: Device, info: *const vk::ImageViewCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::ImageView) -> vk::Result {
        on_success(forward(), || {
            let image = state.objects.get((*info).image).and_then(|image| image.details.image());
            state.objects.add(*created, Details::View(View::of_image(&state.context, &*info, image)));
            state.objects.attach(*created, (*info).image);
        })
    }

    c"vkDestroyImageView" => fn destroy_image_view(handle: Device, object: vk::ImageView, allocator: Allocator<'_>) {
        state.objects.destroy(object);
        forward();
    }

    c"vkCreateSampler" => fn create_sampler(handle: Device, info: *const vk::SamplerCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::Sampler) -> vk::Result {
        on_success(forward(), || state.objects.add(*created, Details::Sampler(Sampler::new(&*info))))
    }

    c"vkDestroySampler" => fn destroy_sampler(handle: Device, object: vk::Sampler, allocator: Allocator<'_>) {
        state.objects.destroy(object);
        forward();
    }

    c"vkCreateAccelerationStructureKHR" => fn create_structure(handle: Device, info: *const vk::AccelerationStructureCreateInfoKHR<'_>, allocator: Allocator<'_>, created: *mut vk::AccelerationStructureKHR) -> vk::Result {
        on_success(forward(), || {
            state.objects.add(*created, Details::Plain);
            state.objects.attach(*created, (*info).buffer);
        })
    }

    c"vkDestroyAccelerationStructureKHR" => fn destroy_structure(handle: Device, object: vk::AccelerationStructureKHR, allocator: Allocator<'_>) {
        state.objects.destroy(object);
        forward();
    }

    c"vkCreateAccelerationStructure2KHR"
    => fn create_structure2(handle: Device, info: *const c_void, allocator: Allocator<'_>, created: *mut vk::AccelerationStructureKHR) -> vk::Result {
        on_success(forward(), || state.objects.add(*created, Details::Plain))
    }

    c"vkCreateAccelerationStructureNV" => fn create_structure_nv(handle: Device, info: *const c_void, allocator: Allocator<'_>, created: *mut vk::AccelerationStructureNV) -> vk::Result {
        on_success(forward(), || state.objects.add(*created, Details::Plain))
    }

    c"vkDestroyAccelerationStructureNV" => fn destroy_structure_nv(handle: Device, object: vk::AccelerationStructureNV, allocator: Allocator<'_>) {
        state.objects.destroy(object);
        forward();
    }
}
