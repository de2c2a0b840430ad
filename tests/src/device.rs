//! What a test can need of the Vulkan device. Without any device these fail the test.

use std::sync::LazyLock;

use ash::vk;

use crate::skip::{Need, need};

static DEVICE: LazyLock<Device> = LazyLock::new(Device::probe);

/// Needs a Vulkan 1.0 to 1.3 feature, spelled as in the specification: `shaderInt64`.
pub fn feature(name: &str) -> Need {
    let field = format!(" {}: ", name.to_lowercase());
    let Some((_, value)) = DEVICE.features.split_once(&field) else {
        panic!("{name} is not a Vulkan 1.0 to 1.3 feature; ask for its extension instead");
    };
    need(value.starts_with('1'), format!("needs the feature {name}"))
}

/// Needs a device extension: `VK_EXT_mesh_shader`.
pub fn extension(name: &str) -> Need {
    let found = DEVICE.extensions.iter().any(|extension| {
        extension
            .extension_name_as_c_str()
            .is_ok_and(|found| found.to_bytes() == name.as_bytes())
    });
    need(found, format!("needs {name}"))
}

/// Needs Vulkan `major`.`minor`.
pub fn api_version(major: u32, minor: u32) -> Need {
    let met = DEVICE.properties.api_version >= vk::make_api_version(0, major, minor, 0);
    need(met, format!("needs Vulkan {major}.{minor}"))
}

/// Needs `count` descriptor sets bound at once. The instrumenter's default set 7 takes 8.
pub fn bound_sets(count: u32) -> Need {
    let met = DEVICE.properties.limits.max_bound_descriptor_sets >= count;
    need(met, format!("needs {count} descriptor sets"))
}

/// The device's descriptor sets, up to 32.
pub fn usable_sets() -> u32 {
    DEVICE.properties.limits.max_bound_descriptor_sets.min(32)
}

pub(crate) fn properties() -> &'static vk::PhysicalDeviceProperties {
    &DEVICE.properties
}

struct Device {
    properties: vk::PhysicalDeviceProperties,
    extensions: Vec<vk::ExtensionProperties>,
    /// The feature structures as ash prints them, less underscores: ` shaderint64: 1,`. That spares
    /// a table of some 150 names.
    features: String,
}

impl Device {
    /// Describes the device that the harness would choose: hardware before software.
    fn probe() -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the system's loader is trusted, each structure outlives the call that gets it,
        // and `entry` keeps the loader in memory until the instance is destroyed after its last use.
        unsafe {
            let entry = ash::Entry::load().expect("this test needs the Vulkan loader");
            let instance = entry
                .create_instance(&info, None)
                .expect("this test needs a driver");
            let devices = instance.enumerate_physical_devices().unwrap_or_default();
            let (device, properties) = (devices.into_iter())
                .map(|device| (device, instance.get_physical_device_properties(device)))
                .min_by_key(|(_, properties)| match properties.device_type {
                    vk::PhysicalDeviceType::DISCRETE_GPU => 0,
                    vk::PhysicalDeviceType::CPU => 2,
                    _ => 1,
                })
                .expect("this test needs a Vulkan device");

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut all = vk::PhysicalDeviceFeatures2::default();
            if properties.api_version >= vk::API_VERSION_1_2 {
                all = all.push_next(&mut v11).push_next(&mut v12);
            }
            if properties.api_version >= vk::API_VERSION_1_3 {
                all = all.push_next(&mut v13);
            }
            instance.get_physical_device_features2(device, &mut all);
            let v10 = all.features;
            let features = format!("{v10:?} {v11:?} {v12:?} {v13:?}").replace('_', "");
            let extensions = instance
                .enumerate_device_extension_properties(device)
                .unwrap();
            instance.destroy_instance(None);
            Self {
                properties,
                extensions,
                features,
            }
        }
    }
}
