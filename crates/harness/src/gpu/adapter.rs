//! The Vulkan instance, and the choice of a device.

use std::fmt;

use ash::vk;
use spv_instrument_runtime::Quirks;

use super::features::Support;

/// Why no device can be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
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
#[non_exhaustive]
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
const KINDS: [(vk::PhysicalDeviceType, &str); 5] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, "discrete"),
    (vk::PhysicalDeviceType::INTEGRATED_GPU, "integrated"),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, "virtual"),
    (vk::PhysicalDeviceType::CPU, "software"),
    (vk::PhysicalDeviceType::OTHER, "other"),
];

/// Lists the Vulkan devices.
pub fn devices() -> Result<Vec<DeviceInfo>, NoDevice> {
    Ok(Instance::new()?.devices()?.1)
}

pub(super) struct Instance {
    pub raw: ash::Instance,
    pub has_debug_utils: bool,
    /// Keeps the loader in memory.
    _entry: ash::Entry,
}

impl Instance {
    fn new() -> Result<Self, NoDevice> {
        // SAFETY: the system's loader is trusted as any library is.
        let entry =
            unsafe { ash::Entry::load() }.map_err(|error| NoDevice::Loader(error.to_string()))?;
        // SAFETY: the call takes no object.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .map_err(NoDevice::Driver)?;
        let has = |name| {
            offered
                .iter()
                .any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let (debug_utils, portability) = (
            ash::ext::debug_utils::NAME,
            ash::khr::portability_enumeration::NAME,
        );
        let extensions: Vec<_> = [debug_utils, portability]
            .into_iter()
            .filter(|name| has(name))
            .map(|name| name.as_ptr())
            .collect();
        let application = vk::ApplicationInfo::default()
            .application_name(c"spv-instrument")
            .api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        if has(portability) {
            info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        // SAFETY: the loader offers each extension.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(NoDevice::Driver)?;
        Ok(Self {
            raw,
            has_debug_utils: has(debug_utils),
            _entry: entry,
        })
    }

    fn devices(&self) -> Result<(Vec<vk::PhysicalDevice>, Vec<DeviceInfo>), NoDevice> {
        // SAFETY: the instance is live.
        let handles = unsafe { self.raw.enumerate_physical_devices() }.map_err(NoDevice::Driver)?;
        if handles.is_empty() {
            return Err(NoDevice::Driver(vk::Result::ERROR_INCOMPATIBLE_DRIVER));
        }
        let mut infos: Vec<_> = handles
            .iter()
            .enumerate()
            .map(|(index, &handle)| self.describe(index, handle))
            .collect();
        if let Some(index) = preferred(&infos, |_| true) {
            infos[index].default = true;
        }
        Ok((handles, infos))
    }

    fn describe(&self, index: usize, handle: vk::PhysicalDevice) -> DeviceInfo {
        // SAFETY: the handle is this instance's.
        let properties = unsafe { self.raw.get_physical_device_properties(handle) };
        let version = properties.api_version;
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        if version >= vk::API_VERSION_1_2 {
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: the structure is part of Vulkan 1.2.
            unsafe { self.raw.get_physical_device_properties2(handle, &mut all) };
        }
        let text = |name: Result<&std::ffi::CStr, _>| {
            name.unwrap_or_default().to_string_lossy().into_owned()
        };
        DeviceInfo {
            index,
            name: text(properties.device_name_as_c_str()),
            kind: KINDS
                .iter()
                .find(|kind| kind.0 == properties.device_type)
                .map_or("other", |kind| kind.1),
            vulkan: format!(
                "{}.{}.{}",
                vk::api_version_major(version),
                vk::api_version_minor(version),
                vk::api_version_patch(version)
            ),
            driver: format!(
                "{} {}",
                text(driver.driver_name_as_c_str()),
                text(driver.driver_info_as_c_str())
            )
            .trim()
            .to_owned(),
            descriptor_sets: properties.limits.max_bound_descriptor_sets,
            usable: version >= vk::API_VERSION_1_3 && self.queue_family(handle).is_some(),
            default: false,
        }
    }

    /// A family that draws and dispatches, or else one that dispatches.
    fn queue_family(&self, handle: vk::PhysicalDevice) -> Option<(u32, vk::QueueFlags)> {
        // SAFETY: the handle is this instance's.
        let families = unsafe { self.raw.get_physical_device_queue_family_properties(handle) };
        let flags = (0..).zip(families.iter().map(|family| family.queue_flags));
        flags
            .filter(|(_, flags)| flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|(_, flags)| !flags.contains(vk::QueueFlags::GRAPHICS))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device borrowed its adapter, and so is gone.
        unsafe { self.raw.destroy_instance(None) };
    }
}

fn preferred(devices: &[DeviceInfo], accepts: impl Fn(&DeviceInfo) -> bool) -> Option<usize> {
    let candidates = devices
        .iter()
        .filter(|device| device.usable && accepts(device));
    Some(
        candidates
            .min_by_key(|device| KINDS.iter().position(|kind| kind.1 == device.kind))?
            .index,
    )
}

fn is_named(device: &DeviceInfo, name: &str) -> bool {
    // Mesa's software driver is known as lavapipe, but calls its device llvmpipe.
    let text = name.trim().to_lowercase().replace("lavapipe", "llvmpipe");
    match text.parse::<usize>() {
        // A larger number is a model, such as 4090.
        Ok(index @ ..100) => device.index == index,
        _ => device.name.to_lowercase().contains(&text),
    }
}

/// The physical device that scenarios run on. Each scenario gets a logical device of its own.
pub struct Adapter {
    pub(super) instance: Instance,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(crate) draws: bool,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) support: Support,
    info: DeviceInfo,
}

impl Adapter {
    /// Opens the device with this number or with this text in its name. Without `name`, it takes
    /// hardware before software.
    pub fn open(name: Option<&str>) -> Result<Self, NoDevice> {
        let instance = Instance::new()?;
        let (handles, mut devices) = instance.devices()?;
        let chosen = preferred(&devices, |device| {
            name.is_none_or(|name| is_named(device, name))
        });
        let Some((index, (queue_family, flags))) =
            chosen.and_then(|index| Some((index, instance.queue_family(handles[index])?)))
        else {
            let wanted = name.map_or("no device can run scenarios".to_owned(), |name| {
                format!("no usable device matches {name:?}")
            });
            return Err(NoDevice::Unmatched { wanted, devices });
        };
        let handle = handles[index];
        // SAFETY: the handle is this instance's, and a usable device has Vulkan 1.3.
        unsafe {
            Ok(Self {
                handle,
                queue_family,
                memory: instance.raw.get_physical_device_memory_properties(handle),
                draws: flags.contains(vk::QueueFlags::GRAPHICS),
                limits: instance.raw.get_physical_device_properties(handle).limits,
                support: Support::query(&instance.raw, handle).map_err(NoDevice::Driver)?,
                info: devices.swap_remove(index),
                instance,
            })
        }
    }

    /// Which device this is.
    pub const fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// lavapipe keeps vertex fetches within their buffers, robust or not.
    pub(super) fn bounds_fetches(&self) -> bool {
        self.info.name.starts_with("llvmpipe")
    }

    pub(crate) fn quirks(&self) -> Quirks {
        let instance = &self.instance.raw;
        // SAFETY: the handle is the instance's.
        let properties = unsafe { instance.get_physical_device_properties(self.handle) };
        Quirks::of(&properties)
    }

    pub(crate) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the handle is the instance's.
        unsafe {
            self.instance
                .raw
                .get_physical_device_format_properties(self.handle, format)
        }
    }

    /// The properties of an extension that the device has.
    pub(crate) fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the handle is the instance's. Drivers pass over structures that they do not know.
        unsafe {
            self.instance
                .raw
                .get_physical_device_properties2(self.handle, &mut all)
        };
        properties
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
