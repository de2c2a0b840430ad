//! The chosen physical device, and what it can do.

use ash::vk;
use spv_instrument_checker::Target;

use super::choice::{DeviceInfo, NoDevice, is_named, preferred};
use super::features::Support;
use super::instance::Instance;

/// The physical device that scenarios run on. Each scenario gets a logical device of its own.
pub struct Adapter {
    pub(super) instance: Instance,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(crate) draws: bool,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) support: Support,
    pub(crate) target: Target,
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
            let properties = instance.raw.get_physical_device_properties(handle);
            let support = Support::query(&instance.raw, handle).map_err(NoDevice::Driver)?;
            let mut target = Target::of(&properties);
            target.draw_parameters = support.has("shaderDrawParameters");
            Ok(Self {
                handle,
                queue_family,
                memory: instance.raw.get_physical_device_memory_properties(handle),
                draws: flags.contains(vk::QueueFlags::GRAPHICS),
                limits: properties.limits,
                support,
                target,
                info: devices.swap_remove(index),
                instance,
            })
        }
    }

    /// Which device this is.
    pub const fn info(&self) -> &DeviceInfo {
        &self.info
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
