//! The drivers whose faults a host must avoid.

mod swiftshader;

use ash::vk;

const GOOGLE: u32 = 0x1AE0;
/// The Vulkan version that Mesa 24.0 reports. lavapipe's own version was long stuck at 0.0.1.
const MESA_24: u32 = vk::make_api_version(0, 1, 3, 274);

/// What a device's driver cannot bear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quirks {
    /// SwiftShader crashes on `OpArrayLength` through a non-uniform descriptor.
    pub no_non_uniform_lengths: bool,
    is_swiftshader: bool,
    /// Since Mesa 24, lavapipe maps a page for each bind with a dynamic offset until the command
    /// buffer ends, and crashes at Linux's limit of 65,530 mappings.
    #[doc(hidden)]
    pub no_dynamic_offsets: bool,
}

impl Quirks {
    /// Those of the device with these properties.
    pub fn of(properties: &vk::PhysicalDeviceProperties) -> Self {
        let is_mesa = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32;
        let is_swiftshader = properties.vendor_id == GOOGLE;
        Self {
            no_non_uniform_lengths: is_swiftshader,
            is_swiftshader,
            no_dynamic_offsets: is_mesa
                && properties.device_type == vk::PhysicalDeviceType::CPU
                && properties.api_version >= MESA_24,
        }
    }

    /// The module to give the driver in place of `words`, where it could not bear those. It behaves
    /// the same.
    pub fn bearable(self, words: &[u32]) -> Option<Vec<u32>> {
        self.is_swiftshader.then(|| swiftshader::mend(words))?
    }
}
