//! The instance commands that the layer intercepts. Each makes the application's call even if the
//! layer's own part panics.

use std::ffi::{CStr, c_char};

use ash::vk;
use spv_instrument_checker::{
    ffi::{Function, chain, erase, guard, resolve},
    find_hook, mark_incompatible,
};

use crate::instance::Instance;

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

pub unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the loader passes a name, and null or a live instance. Each hook is a function of its
    // command's type.
    guard(|| unsafe {
        let name = CStr::from_ptr(name);
        let next = || Instance::of(handle)?.next(name);
        Some(erase(match name.to_bytes() {
            b"vkGetInstanceProcAddr" => get_instance_proc_addr as _,
            b"vkCreateInstance" => create_instance as _,
            b"vkCreateDevice" => create_device as _,
            b"vkGetDeviceProcAddr" => return find_hook(name),
            _ if next().is_none() => return None,
            b"vkDestroyInstance" => destroy_instance as _,
            b"vkGetPhysicalDeviceProperties2KHR" | b"vkGetPhysicalDeviceProperties2" => {
                get_properties2 as _
            }
            b"vkCreateDebugUtilsMessengerEXT" => create_messenger as _,
            b"vkDestroyDebugUtilsMessengerEXT" => destroy_messenger as _,
            _ => return find_hook(name).or_else(next),
        }))
    })?
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes on a valid call.
    let result = guard(|| unsafe { Instance::create(&*info, allocator, created) });
    result
        .flatten()
        .unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader passes on a valid call.
    let result = guard(|| unsafe {
        let made = Instance::of(physical)?.create_device(physical, &*info, allocator, created)?;
        Some(made.err().unwrap_or(vk::Result::SUCCESS))
    });
    result
        .flatten()
        .unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: Allocator<'_>) {
    // SAFETY: the application passes null or a live instance, and its call is passed on as it came.
    unsafe {
        if let Some(instance) = Instance::of(handle) {
            guard(|| instance.forget());
            (instance.ash.fp_v1_0().destroy_instance)(handle, allocator);
        }
    }
}

unsafe extern "system" fn get_properties2(
    physical: vk::PhysicalDevice,
    all: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: the application passes a live device and a valid chain, which the driver then fills.
    unsafe {
        let Some(instance) = Instance::of(physical) else {
            return;
        };
        instance
            .ash
            .get_physical_device_properties2(physical, &mut *all);
        if let Some(shaders) =
            chain::find_output::<vk::PhysicalDeviceShaderObjectPropertiesEXT<'_>>((*all).p_next)
        {
            mark_incompatible(&mut shaders.shader_binary_uuid);
        }
    }
}

unsafe extern "system" fn create_messenger(
    handle: vk::Instance,
    info: *const vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::DebugUtilsMessengerEXT,
) -> vk::Result {
    // SAFETY: the application's call is valid, and the function has the type that its name says.
    let create = || unsafe {
        let instance = Instance::of(handle)?;
        let next: vk::PFN_vkCreateDebugUtilsMessengerEXT = resolve(
            &|name| instance.next(name),
            &[c"vkCreateDebugUtilsMessengerEXT"],
        )?;
        let result = next(handle, info, allocator, created);
        if result == vk::Result::SUCCESS {
            guard(|| instance.reporter.messengers.add(*created, &*info));
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_UNKNOWN)
}

unsafe extern "system" fn destroy_messenger(
    handle: vk::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    allocator: Allocator<'_>,
) {
    // SAFETY: the application's call is valid, and the function has the type that its name says.
    unsafe {
        let Some(instance) = Instance::of(handle) else {
            return;
        };
        guard(|| instance.reporter.remove_messenger(messenger));
        if let Some(next) = resolve::<vk::PFN_vkDestroyDebugUtilsMessengerEXT>(
            &|name| instance.next(name),
            &[c"vkDestroyDebugUtilsMessengerEXT"],
        ) {
            next(handle, messenger, allocator);
        }
    }
}
