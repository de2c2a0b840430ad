//! The devices as users see them, and the choice among them.

use std::fmt;

use ash::vk;

/// Why no device can be used.
#[derive(Debug, thiserror::Error)]
pub enum NoDevice {
    /// The loader library is missing.
    #[error("cannot load the Vulkan loader ({0}); {INSTALL}")]
    Loader(String),
    /// The loader found no driver that works.
    #[error("no Vulkan driver with a device was found ({0:?}); {INSTALL}")]
    Driver(vk::Result),
    /// No device is the one asked for, or none is usable.
    #[error("{wanted}; the Vulkan devices are:{}", list(.devices))]
    Unmatched {
        /// What was looked for.
        wanted: String,
        /// What there is.
        devices: Vec<DeviceInfo>,
    },
}

const INSTALL: &str = "install your GPU's driver, or Mesa's lavapipe to run without a GPU \
                       (on Debian and Ubuntu: apt install mesa-vulkan-drivers)";

fn list(devices: &[DeviceInfo]) -> String {
    devices
        .iter()
        .map(|device| format!("\n  {device}"))
        .collect()
}

/// A Vulkan device as users see it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct DeviceInfo {
    /// Its place in the loader's list, from 0.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// Its Vulkan version.
    pub vulkan: String,
    /// Its driver's name and version.
    pub driver: String,
    /// How many descriptor sets it can bind at once.
    pub descriptor_sets: u32,
    /// Whether scenarios can run on it, which takes Vulkan 1.3.
    pub usable: bool,
    /// Whether it is the one taken when none is named.
    pub default: bool,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            index,
            name,
            kind,
            vulkan,
            driver,
            descriptor_sets,
            ..
        } = self;
        write!(
            f,
            "{index}: {name}: {kind}, Vulkan {vulkan}, {driver}, {descriptor_sets} descriptor sets"
        )?;
        f.write_str(match (self.usable, self.default) {
            (false, _) => " (scenarios need Vulkan 1.3)",
            (_, true) => " (default)",
            _ => "",
        })
    }
}

/// In order of preference.
pub(super) const KINDS: [(vk::PhysicalDeviceType, &str); 5] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, "discrete"),
    (vk::PhysicalDeviceType::INTEGRATED_GPU, "integrated"),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, "virtual"),
    (vk::PhysicalDeviceType::CPU, "software"),
    (vk::PhysicalDeviceType::OTHER, "other"),
];

pub(super) fn preferred(
    devices: &[DeviceInfo],
    accepts: impl Fn(&DeviceInfo) -> bool,
) -> Option<usize> {
    let candidates = devices
        .iter()
        .filter(|device| device.usable && accepts(device));
    Some(
        candidates
            .min_by_key(|device| KINDS.iter().position(|kind| kind.1 == device.kind))?
            .index,
    )
}

pub(super) fn is_named(device: &DeviceInfo, name: &str) -> bool {
    // Mesa's software driver is known as lavapipe, but calls its device llvmpipe.
    let text = name.trim().to_lowercase().replace("lavapipe", "llvmpipe");
    match text.parse::<usize>() {
        // A larger number is a model, such as 4090.
        Ok(index @ ..100) => device.index == index,
        _ => device.name.to_lowercase().contains(&text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(index: usize, name: &str, kind: &'static str, usable: bool) -> DeviceInfo {
        let (name, vulkan, driver) = (name.to_owned(), String::new(), String::new());
        DeviceInfo {
            index,
            name,
            kind,
            vulkan,
            driver,
            descriptor_sets: 8,
            usable,
            default: false,
        }
    }

    #[test]
    fn prefers_usable_hardware_and_finds_devices_by_name_or_number() {
        let devices = [
            device(0, "llvmpipe (LLVM 21)", "software", true),
            device(1, "Old GPU", "discrete", false),
            device(2, "Small GPU", "integrated", true),
            device(3, "GPU 4090", "discrete", true),
        ];
        assert_eq!(preferred(&devices, |_| true), Some(3));
        assert_eq!(preferred(&devices[..3], |_| true), Some(2));
        let chosen = ["Lavapipe", "2", "4090", "gpu", "old", "7"]
            .map(|name| preferred(&devices, |device| is_named(device, name)));
        assert_eq!(chosen, [Some(0), Some(2), Some(3), Some(3), None, None]);
    }
}
