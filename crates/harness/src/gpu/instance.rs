//! The Vulkan instance, and the devices that it lists.

use ash::vk;

use super::choice::{DeviceInfo, KINDS, NoDevice, preferred};

/// Lists the Vulkan devices.
pub fn devices() -> Result<Vec<DeviceInfo>, NoDevice> {
    Ok(Instance::new()?.devices()?.1)
}

pub(super) struct Instance {
    pub raw: ash::Instance,
    pub has_debug_utils: bool,
    /// It also keeps the loader in memory.
    pub entry: ash::Entry,
}

impl Instance {
    pub fn new() -> Result<Self, NoDevice> {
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
            entry,
        })
    }

    pub fn devices(&self) -> Result<(Vec<vk::PhysicalDevice>, Vec<DeviceInfo>), NoDevice> {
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
    pub fn queue_family(&self, handle: vk::PhysicalDevice) -> Option<(u32, vk::QueueFlags)> {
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
