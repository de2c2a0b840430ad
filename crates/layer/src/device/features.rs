//! Turns on the features that instrumented code needs, and notes those that bear on the checks.

use std::ffi::{CStr, c_char};

use ash::{khr, vk};
use spv_instrument_report::Notice;
use spv_instrument_runtime::Features;

use crate::{
    ffi::{
        array,
        chain::{self, ChainCopy, UnknownStructure},
    },
    instance::Instance,
};

/// What a device was made with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Enabled {
    pub features: Features,
    pub robust_buffers: bool,
    pub robust_images: bool,
    pub null_descriptors: bool,
    pub device_addresses: bool,
    pub descriptor_heaps: bool,
    pub generated_commands: bool,
    pub protected_queues: bool,
}

/// The application's `VkDeviceCreateInfo` with the layer's additions.
pub struct Request<'a> {
    pub enabled: Enabled,
    original: vk::DeviceCreateInfo<'a>,
    chain: ChainCopy,
    /// `pEnabledFeatures`, which must be null where the chain has `VkPhysicalDeviceFeatures2`.
    core: Option<vk::PhysicalDeviceFeatures>,
    extensions: Vec<*const c_char>,
}

impl<'a> Request<'a> {
    /// # Safety
    /// `info` is valid for `physical`, and outlives the request.
    pub unsafe fn new(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'a>,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let in_chain = chain::find::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next);
            let given = in_chain
                .map(|all| &all.features)
                .or(info.p_enabled_features.as_ref());
            let core = given.copied().unwrap_or_default();
            let mut request = Self {
                enabled: Enabled::default(),
                original: *info,
                chain: ChainCopy::new(info.p_next),
                core: in_chain.is_none().then_some(core),
                extensions: array(
                    info.pp_enabled_extension_names,
                    info.enabled_extension_count,
                )
                .to_vec(),
            };
            request.enabled = request.asked_for(&core);

            let supported = instance.ash.get_physical_device_features(physical);
            let stores = Features::new(&supported, false);
            match request.enable_stores(stores) {
                Ok(()) => request.enabled.features = stores,
                Err(UnknownStructure(tag)) => instance.reporter.notice(Notice::new(format!(
                    "cannot turn on the features that graphics shaders need: they come after a \
                     structure of unknown type {} in the device's pNext chain",
                    tag.as_raw()
                ))),
            }

            let offered = instance
                .ash
                .enumerate_device_extension_properties(physical)
                .unwrap_or_default();
            let offers = |name| {
                offered
                    .iter()
                    .any(|offer| offer.extension_name_as_c_str() == Ok(name))
            };
            if offers(khr::storage_buffer_storage_class::NAME) {
                request.add_extension(khr::storage_buffer_storage_class::NAME);
            }
            request.enabled.features.draw_parameters = offers(khr::shader_draw_parameters::NAME)
                && request.enable_draw_parameters().is_ok();
            request
        }
    }

    /// It points into `self`.
    pub fn info(&self) -> vk::DeviceCreateInfo<'_> {
        let mut info = self.original.enabled_extension_names(&self.extensions);
        info.p_next = self.chain.head();
        match &self.core {
            Some(core) => info.enabled_features(core),
            None => info,
        }
    }

    fn asked_for(&self, core: &vk::PhysicalDeviceFeatures) -> Enabled {
        let info = &self.original;
        macro_rules! on {
            ($structure:ident.$feature:ident) => {
                // SAFETY: `new` was promised a valid chain.
                unsafe { chain::find::<vk::$structure<'_>>(info.p_next) }
                    .is_some_and(|features| features.$feature != 0)
            };
        }
        // SAFETY: `new` was promised a valid structure.
        let queues = unsafe { array(info.p_queue_create_infos, info.queue_create_info_count) };
        let mut queue_flags = queues.iter().map(|queue| queue.flags);
        Enabled {
            features: Features::new(core, false),
            robust_buffers: core.robust_buffer_access != 0
                || on!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2),
            robust_images: on!(PhysicalDeviceVulkan13Features.robust_image_access)
                || on!(PhysicalDeviceImageRobustnessFeatures.robust_image_access)
                || on!(PhysicalDeviceRobustness2FeaturesEXT.robust_image_access2),
            null_descriptors: on!(PhysicalDeviceRobustness2FeaturesEXT.null_descriptor),
            device_addresses: on!(PhysicalDeviceVulkan12Features.buffer_device_address)
                || on!(PhysicalDeviceBufferDeviceAddressFeatures.buffer_device_address)
                || on!(PhysicalDeviceBufferDeviceAddressFeaturesEXT.buffer_device_address),
            descriptor_heaps: self.has_extension(c"VK_EXT_descriptor_heap"),
            generated_commands: self.has_extension(c"VK_EXT_device_generated_commands"),
            protected_queues: queue_flags
                .any(|flags| flags.contains(vk::DeviceQueueCreateFlags::PROTECTED)),
        }
    }

    fn enable_stores(&mut self, stores: Features) -> Result<(), UnknownStructure> {
        if let Some(core) = &mut self.core {
            stores.enable(core);
        } else if stores != self.enabled.features
            && let Some(all) = self.chain.edit::<vk::PhysicalDeviceFeatures2<'_>>()?
        {
            stores.enable(&mut all.features);
        }
        Ok(())
    }

    /// The extension turns the feature on in every version, but no structure may then say no.
    fn enable_draw_parameters(&mut self) -> Result<(), UnknownStructure> {
        if let Some(features) = self
            .chain
            .edit::<vk::PhysicalDeviceVulkan11Features<'_>>()?
        {
            features.shader_draw_parameters = vk::TRUE;
        }
        if let Some(features) = self
            .chain
            .edit::<vk::PhysicalDeviceShaderDrawParametersFeatures<'_>>()?
        {
            features.shader_draw_parameters = vk::TRUE;
        }
        self.add_extension(khr::shader_draw_parameters::NAME);
        Ok(())
    }

    fn has_extension(&self, name: &CStr) -> bool {
        // SAFETY: `new` was promised valid names.
        self.extensions
            .iter()
            .any(|&enabled| unsafe { CStr::from_ptr(enabled) } == name)
    }

    fn add_extension(&mut self, name: &'static CStr) {
        if !self.has_extension(name) {
            self.extensions.push(name.as_ptr());
        }
    }
}
