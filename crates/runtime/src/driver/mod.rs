//! The drivers whose faults a host must avoid.

mod swiftshader;

use ash::vk;

const GOOGLE: u32 = 0x1AE0;

/// The faults of a device's driver, each of which needs a workaround.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quirks {
    /// SwiftShader crashes on `OpArrayLength` through a non-uniform descriptor.
    pub no_non_uniform_lengths: bool,
    /// lavapipe runs a short branch that no invocation takes, and loads through any address in it.
    pub runs_untaken_branches: bool,

    is_swiftshader: bool,
}

impl Quirks {
    /// Those of the device with these properties.
    pub fn of(properties: &vk::PhysicalDeviceProperties) -> Self {
        let is_mesa = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32;
        let is_lavapipe = is_mesa && properties.device_type == vk::PhysicalDeviceType::CPU;
        let is_swiftshader = properties.vendor_id == GOOGLE;
        Self {
            no_non_uniform_lengths: is_swiftshader,
            runs_untaken_branches: is_lavapipe,

            is_swiftshader,
        }
    }

    /// The module to give the driver in place of `words`, where it would crash on those. It behaves
    /// the same.
    pub fn bearable(self, words: &[u32]) -> Option<Vec<u32>> {
        self.is_swiftshader.then(|| swiftshader::rewrite(words))?
    }
}
