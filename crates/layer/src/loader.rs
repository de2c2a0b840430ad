//! The loader's side of the layer interface, from `vk_layer.h`.

use std::ffi::c_void;

use ash::vk;
use spv_instrument_checker::ffi::chain;

pub const INTERFACE_VERSION: u32 = 2;
const LAYER_LINK_INFO: u32 = 0;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// `VkLayerDeviceCreateInfo`, and the start of `VkLayerInstanceCreateInfo`.
#[repr(C)]
struct CreateInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    link: *const Link,
}

/// `VkLayerDeviceLink` or `VkLayerInstanceLink`: how to reach the next layer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    next: *const Link,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// In an instance's link this is another function, which the layer does not use.
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link from the loader's structure of type `tag`, as each layer must.
///
/// # Safety
/// `chain` is the `pNext` that the loader passed to `vkCreateInstance` or `vkCreateDevice`.
pub unsafe fn take_link(chain: *const c_void, tag: vk::StructureType) -> Option<Link> {
    // SAFETY: the tag tells the type, and the loader means these structures to be written.
    unsafe {
        let infos = chain::walk(chain).filter(|&node| (*node).s_type == tag);
        let mut infos = infos.map(|node| node.cast::<CreateInfo>().cast_mut());
        let info = infos.find(|&info| (*info).function == LAYER_LINK_INFO)?;
        let link = *(*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}
