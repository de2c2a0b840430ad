//! `VK_LAYER_SPV_instrument`: checks the shaders of an application that was not changed.
//!
//! The checker does the work on each device. This crate has the loader's entry points, the settings,
//! and the reporter that delivers what the checker finds.
#![allow(non_snake_case, reason = "Vulkan sets the library's name")]

mod hooks;
mod instance;
mod loader;
mod reporter;
mod settings;

use ash::vk;

use crate::loader::{INTERFACE_VERSION, Negotiation};

/// The one function that the loader looks up in the library.
///
/// # Safety
/// `negotiation` points at the loader's structure.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut Negotiation,
) -> vk::Result {
    // The loader unloads a layer with each instance, but a report spans the process. See also build.rs.
    #[cfg(windows)]
    spv_instrument_windows::pin_library();
    // SAFETY: the loader's structure is valid, and is ours to write.
    match unsafe { negotiation.as_mut() } {
        Some(negotiation) if negotiation.version >= INTERFACE_VERSION => {
            negotiation.version = INTERFACE_VERSION;
            negotiation.get_instance_proc_addr = Some(hooks::get_instance_proc_addr);
            negotiation.get_device_proc_addr = Some(spv_instrument_checker::get_device_proc_addr);
            negotiation.get_physical_device_proc_addr = None;
            vk::Result::SUCCESS
        }
        _ => vk::Result::ERROR_INITIALIZATION_FAILED,
    }
}
