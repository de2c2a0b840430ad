//! Features and extensions by their Vulkan names: which a device has, and how to turn them on.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr;

use ash::vk;

use super::Needs;
use super::features_generated::PROVIDERS;
use crate::error::{Result, Stop};

/// A Vulkan version or an extension, with its structure of features.
pub(super) struct Provider {
    /// Empty for a Vulkan version.
    extension: &'static str,
    depends: &'static [&'static str],
    structure_type: i32,
    pub features: &'static [&'static str],
}

impl Provider {
    pub const fn new(
        extension: &'static str,
        depends: &'static [&'static str],
        structure_type: i32,
        features: &'static [&'static str],
    ) -> Self {
        assert!(features.len() <= Structure::ROOM);
        Self {
            extension,
            depends,
            structure_type,
            features,
        }
    }
}

/// Has the layout of every feature structure, `VkPhysicalDeviceFeatures2` included.
#[repr(C)]
#[derive(Clone, Copy)]
struct Structure {
    structure_type: i32,
    next: *mut c_void,
    values: [vk::Bool32; Self::ROOM],
}

impl Structure {
    const ROOM: usize = 64;

    fn new(provider: &Provider, enabled: &[&str]) -> Self {
        let value = |index: usize| {
            provider
                .features
                .get(index)
                .is_some_and(|name| enabled.contains(name))
                .into()
        };
        Self {
            structure_type: provider.structure_type,
            next: ptr::null_mut(),
            values: std::array::from_fn(value),
        }
    }
}

/// Robustness would hide the faults that scenarios look for. The rest cost speed, or are not
/// valid beside every other.
fn is_left_off(feature: &str) -> bool {
    let parts = [
        "robust",
        "protectedMemory",
        "CaptureReplay",
        "UpdateAfterBind",
        "MultiDevice",
        "FragmentShadingRateMeshShader",
    ];
    parts.iter().any(|part| feature.contains(part))
}

/// What one device has.
pub(crate) struct Support {
    /// The providers that it has, each with those of its features that it has.
    providers: Vec<(&'static Provider, Vec<&'static str>)>,
    /// Every extension, feature and property that it has.
    names: HashSet<String>,
}

impl Support {
    /// # Safety
    /// `device` is one of `instance`'s, and both are of Vulkan 1.3.
    pub(super) unsafe fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
    ) -> Result<Self, vk::Result> {
        // SAFETY: the device is the instance's.
        let extensions = unsafe { instance.enumerate_device_extension_properties(device) }?;
        let extensions = extensions
            .iter()
            .filter_map(|extension| extension.extension_name_as_c_str().ok());
        let mut names: HashSet<_> = extensions
            .map(|name| name.to_string_lossy().into_owned())
            .collect();
        let mut providers = Vec::new();
        for provider in PROVIDERS
            .iter()
            .filter(|provider| provider.extension.is_empty() || names.contains(provider.extension))
        {
            let mut structure = Structure::new(provider, &[]);
            let mut head = Structure::new(&PROVIDERS[0], &[]);
            let is_head = provider.structure_type == head.structure_type;
            if !is_head && !provider.features.is_empty() {
                head.next = (&raw mut structure).cast();
            }
            // SAFETY: each structure has the layout that its type names, and the device knows it.
            unsafe {
                (instance.fp_v1_1().get_physical_device_features2)(device, (&raw mut head).cast())
            };
            let values = if is_head {
                head.values
            } else {
                structure.values
            };
            let features = provider
                .features
                .iter()
                .zip(values)
                .filter(|(_, value)| *value != vk::FALSE);
            providers.push((
                provider,
                features.map(|(name, _)| *name).collect::<Vec<_>>(),
            ));
        }
        names.extend(
            providers
                .iter()
                .flat_map(|(_, features)| features)
                .map(|name| (*name).to_owned()),
        );
        // SAFETY: the device is the instance's.
        names.extend(unsafe { property_names(instance, device) });
        Ok(Self { providers, names })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// A device with every core feature, and the extensions behind `needs`.
    pub(super) fn plan(&self, needs: &Needs) -> Result<Enabled> {
        let mut pending = vec!["VK_KHR_portability_subset", "VK_KHR_maintenance5", ""];
        for alternatives in &needs.alternatives {
            let name = alternatives.iter().find(|name| self.has(name));
            let name = name
                .ok_or_else(|| Stop::Lacks(alternatives.join(" or ")))?
                .as_str();
            let provider = self
                .providers
                .iter()
                .find(|(_, features)| features.contains(&name));
            pending.push(provider.map_or(name, |(provider, _)| provider.extension));
        }
        let mut enabled = Enabled {
            extensions: Vec::new(),
            structures: Vec::new(),
        };
        while let Some(extension) = pending.pop() {
            for (provider, features) in self
                .providers
                .iter()
                .filter(|row| row.0.extension == extension)
            {
                pending.extend(
                    provider
                        .depends
                        .iter()
                        .filter(|name| !enabled.extensions.contains(name)),
                );
                enabled.add(provider, features, &needs.robustness);
            }
        }
        Ok(enabled)
    }
}

/// The properties that capabilities depend on, as vk.xml names them.
///
/// # Safety
/// As for [`Support::query`].
unsafe fn property_names(instance: &ash::Instance, device: vk::PhysicalDevice) -> Vec<String> {
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut subgroups)
        .push_next(&mut floats);
    // SAFETY: the device is the instance's, and has Vulkan 1.3.
    unsafe { instance.get_physical_device_properties2(device, &mut all) };
    let operations = [
        "BASIC",
        "VOTE",
        "ARITHMETIC",
        "BALLOT",
        "SHUFFLE",
        "SHUFFLE_RELATIVE",
        "CLUSTERED",
        "QUAD",
    ];
    let operations = (0..)
        .zip(operations)
        .filter(|(bit, _)| subgroups.supported_operations.as_raw() >> bit & 1 != 0);
    #[rustfmt::skip]
    let controls = [
        ("SignedZeroInfNanPreserve", [floats.shader_signed_zero_inf_nan_preserve_float16, floats.shader_signed_zero_inf_nan_preserve_float32, floats.shader_signed_zero_inf_nan_preserve_float64]),
        ("DenormPreserve", [floats.shader_denorm_preserve_float16, floats.shader_denorm_preserve_float32, floats.shader_denorm_preserve_float64]),
        ("DenormFlushToZero", [floats.shader_denorm_flush_to_zero_float16, floats.shader_denorm_flush_to_zero_float32, floats.shader_denorm_flush_to_zero_float64]),
        ("RoundingModeRTE", [floats.shader_rounding_mode_rte_float16, floats.shader_rounding_mode_rte_float32, floats.shader_rounding_mode_rte_float64]),
        ("RoundingModeRTZ", [floats.shader_rounding_mode_rtz_float16, floats.shader_rounding_mode_rtz_float32, floats.shader_rounding_mode_rtz_float64]),
    ];
    let controls = controls.into_iter().flat_map(|(name, values)| {
        let widths = [16, 32, 64]
            .into_iter()
            .zip(values)
            .filter(|(_, value)| *value != vk::FALSE);
        widths.map(move |(bits, _)| format!("shader{name}Float{bits}"))
    });
    operations
        .map(|(_, name)| format!("VK_SUBGROUP_FEATURE_{name}_BIT"))
        .chain(controls)
        .collect()
}

/// What a device is created with.
pub(super) struct Enabled {
    pub extensions: Vec<&'static str>,
    structures: Vec<Structure>,
}

impl Enabled {
    fn add(&mut self, provider: &'static Provider, features: &[&'static str], robustness: &[&str]) {
        if !provider.extension.is_empty() && !self.extensions.contains(&provider.extension) {
            self.extensions.push(provider.extension);
        }
        let is_new = self
            .structures
            .iter()
            .all(|other| other.structure_type != provider.structure_type);
        if is_new && !provider.features.is_empty() {
            let wanted: Vec<_> = features
                .iter()
                .copied()
                .filter(|name| robustness.contains(name) || !is_left_off(name))
                .collect();
            self.structures.push(Structure::new(provider, &wanted));
        }
    }

    /// The `pNext` chain, which is valid until this value is next changed.
    pub fn chain(&mut self) -> *const c_void {
        self.structures
            .iter_mut()
            .fold(ptr::null_mut::<c_void>(), |next, structure| {
                structure.next = next;
                ptr::from_mut(structure).cast()
            })
            .cast_const()
    }
}
