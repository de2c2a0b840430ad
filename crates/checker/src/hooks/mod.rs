//! Every device command that the checker intercepts, each declared once with `hooks!`.

#[macro_use]
mod declare;
mod arguments;
mod barriers;
mod binds;
mod descriptors;
mod draws;
mod fixed;
mod generated;
mod memory;
mod objects;
mod opaque;
mod pipelines;
mod recording;
mod resources;
mod sets;
mod transfers;
mod unknown;
mod waits;

use std::ffi::{CStr, c_char};

use ash::vk;
use declare::Allocator;

use crate::{
    command_buffers,
    device::Device,
    ffi::{Function, erase, guard},
};

/// The checker's hook for a device command, if it has one.
pub fn find_hook(name: &CStr) -> Option<Function> {
    let groups = [
        arguments::find,
        barriers::find,
        binds::find,
        descriptors::find,
        draws::find,
        fixed::find,
        generated::find,
        memory::find,
        objects::find,
        opaque::find,
        pipelines::find,
        recording::find,
        resources::find,
        sets::find,
        transfers::find,
        waits::find,
    ];
    let function = match name.to_bytes() {
        b"vkGetDeviceProcAddr" => get_device_proc_addr as _,
        b"vkDestroyDevice" => destroy_device as _,
        _ => return groups.iter().find_map(|find| find(name)),
    };
    // SAFETY: it is a function, and has the type of the command of this name.
    Some(unsafe { erase(function) })
}

/// `vkGetDeviceProcAddr` for a checked device.
///
/// # Safety
/// `handle` is a live device, and `name` a terminated string.
pub unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> Option<Function> {
    // SAFETY: the device is alive, and the name is terminated.
    guard(|| unsafe {
        let (name, device) = (CStr::from_ptr(name), Device::of(handle)?);
        let next = (device.get_device_proc_addr)(handle, name.as_ptr())?;
        // What only some settings need should cost the others nothing.
        let context = &device.state.context;
        if !context.captures() && fixed::find(name).is_some()
            || !context.reads_descriptors() && barriers::find(name).is_some()
        {
            return Some(next);
        }
        find_hook(name).or_else(|| Some(unknown::hook(&device, &name.to_string_lossy(), next)))
    })?
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator<'_>) {
    // SAFETY: the application passes null or a live device.
    let Some(device) = (unsafe { Device::of(handle) }) else {
        return;
    };
    let destroy = device.state.context.ash.fp_v1_0().destroy_device;
    // The checker's objects go with the record.
    guard(move || {
        device.watcher.stop();
        device.queues.all_done();
        device.queues.destroy_fences();
        command_buffers::forget(device.pools.drain().into_iter().flatten());
        device.forget();
    });
    // SAFETY: the application's call is passed on as it came.
    unsafe { destroy(handle, allocator) };
}
