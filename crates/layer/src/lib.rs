//! `VK_LAYER_SPV_instrument`: checks the shaders of an application that was not changed.
//!
//! `hooks` holds every intercepted command. The other modules hold the state behind them:
//! `pipelines` instruments, `commands` binds the reserved set around each draw, `queues` notices
//! that work is done, and `reporter` delivers what it found. No handle is wrapped.
#![allow(non_snake_case, reason = "Vulkan sets the library's name")]

mod buffers;
mod commands;
mod device;
mod exit;
mod ffi;
mod hooks;
mod instance;
mod layouts;
mod names;
mod pipelines;
mod queues;
mod registry;
mod reporter;
mod settings;

use ash::vk;

use crate::ffi::loader::{INTERFACE_VERSION, Negotiation};

/// The one function that the loader looks up in the library.
///
/// # Safety
/// `negotiation` points at the loader's structure.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut Negotiation,
) -> vk::Result {
    // SAFETY: the caller's promise.
    match unsafe { negotiation.as_mut() } {
        Some(negotiation) if negotiation.version >= INTERFACE_VERSION => {
            negotiation.version = INTERFACE_VERSION;
            negotiation.get_instance_proc_addr = Some(hooks::get_instance_proc_addr);
            negotiation.get_device_proc_addr = Some(hooks::get_device_proc_addr);
            negotiation.get_physical_device_proc_addr = None;
            vk::Result::SUCCESS
        }
        _ => vk::Result::ERROR_INITIALIZATION_FAILED,
    }
}
