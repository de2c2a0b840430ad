//! The drivers whose faults a host must avoid.

use ash::vk;

const GOOGLE: u32 = 0x1AE0;

/// What a device's driver cannot bear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quirks {
    /// SwiftShader crashes on `OpArrayLength` through a non-uniform descriptor.
    pub no_non_uniform_lengths: bool,
    /// lavapipe maps a page for each bind with a dynamic offset until the command buffer ends,
    /// and crashes at Linux's limit of 65,530 mappings.
    pub scarce_binds: bool,
}

impl Quirks {
    /// Those of the device with these properties.
    pub fn of(properties: &vk::PhysicalDeviceProperties) -> Self {
        let is_mesa = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32;
        Self {
            no_non_uniform_lengths: properties.vendor_id == GOOGLE,
            scarce_binds: is_mesa && properties.device_type == vk::PhysicalDeviceType::CPU,
        }
    }
}
