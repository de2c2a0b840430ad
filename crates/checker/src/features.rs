//! Turns on the features that instrumented code needs, and notes those that bear on the checks.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, vk};
use spv_instrument_report::Notice;
use spv_instrument_runtime::Features;

use crate::{
    ffi::{
        array,
        chain::{self, ChainCopy, UnknownStructure},
        newer,
    },
    host::Observer,
};

const UNSEEN_WRITERS: [&CStr; 7] = [
    c"VK_KHR_device_address_commands",
    c"VK_KHR_copy_memory_indirect",
    c"VK_NV_copy_memory_indirect",
    c"VK_EXT_memory_decompression",
    c"VK_NV_memory_decompression",
    c"VK_NV_cooperative_vector",
    c"VK_NV_cluster_acceleration_structure",
];

/// What a device was made with.
#[derive(Clone, Debug, Default)]
pub struct Enabled {
    pub features: Features,
    pub robust_buffers: bool,
    pub robust_images: bool,
    /// `robustBufferAccess` itself, which makes descriptors larger, and its second version, which covers indices.
    pub robust_descriptors: bool,
    pub robust_indices: bool,
    pub indirect_first_instance: bool,
    pub mesh_shaders: bool,
    pub nv_mesh_shaders: bool,
    pub ray_tracing: bool,
    pub descriptor_buffers: bool,
    /// Whether a command buffer can have bindings that were made in another.
    pub inherits_bindings: bool,
    pub null_descriptors: bool,
    /// Why `bufferDeviceAddress` could not be turned on.
    pub no_addresses: Option<&'static str>,
    pub descriptor_heaps: bool,
    /// `VK_EXT_device_generated_commands`, and then either that or its NV form.
    pub generated_shaders: bool,
    pub generated_commands: bool,
    pub protected_queues: bool,
    /// An extension whose commands write to device addresses out of the checker's sight.
    pub unseen_writer: Option<&'static CStr>,
    pub queue_families: Vec<u32>,
}

/// The application's `VkDeviceCreateInfo` with our additions.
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
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        observer: &dyn Observer,
        info: &vk::DeviceCreateInfo<'a>,
    ) -> Self {
        // SAFETY: `info` is valid, and so are its chain and its arrays.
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

            let supported = instance.get_physical_device_features(physical);
            let stores = Features::new(&supported, false);
            match request.enable_stores(stores) {
                Ok(()) => request.enabled.features = stores,
                Err(UnknownStructure(tag)) => observer.notice(Notice::new(format!(
                    "cannot turn on the features that graphics shaders need: they come after a \
                     structure of unknown type {} in the device's pNext chain",
                    tag.as_raw()
                ))),
            }

            let offered = instance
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
            let version = instance
                .get_physical_device_properties(physical)
                .api_version;
            request.enabled.no_addresses = request
                .enable_addresses(version, offers(khr::buffer_device_address::NAME))
                .err();
            request.enabled.features.buffer_addresses = request.enabled.no_addresses.is_none();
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
        // SAFETY: `new` was promised a valid chain.
        let heaps = unsafe { chain::find::<newer::DescriptorHeapFeatures>(info.p_next) };
        let generated_shaders = self.has_extension(c"VK_EXT_device_generated_commands");
        let mut queue_flags = queues.iter().map(|queue| queue.flags);
        Enabled {
            features: Features::new(core, false),
            robust_buffers: core.robust_buffer_access != 0
                || on!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2),
            robust_images: on!(PhysicalDeviceVulkan13Features.robust_image_access)
                || on!(PhysicalDeviceImageRobustnessFeatures.robust_image_access)
                || on!(PhysicalDeviceRobustness2FeaturesEXT.robust_image_access2),
            null_descriptors: on!(PhysicalDeviceRobustness2FeaturesEXT.null_descriptor),
            robust_descriptors: core.robust_buffer_access != 0,
            robust_indices: on!(PhysicalDeviceRobustness2FeaturesEXT.robust_buffer_access2),
            indirect_first_instance: core.draw_indirect_first_instance != 0,
            mesh_shaders: self.has_extension(ext::mesh_shader::NAME),
            nv_mesh_shaders: self.has_extension(ash::nv::mesh_shader::NAME),
            ray_tracing: self.has_extension(khr::ray_tracing_pipeline::NAME),
            descriptor_buffers: self.has_extension(ext::descriptor_buffer::NAME),
            inherits_bindings: self.has_extension(c"VK_NV_command_buffer_inheritance"),
            no_addresses: None,
            unseen_writer: UNSEEN_WRITERS
                .into_iter()
                .find(|name| self.has_extension(name)),
            descriptor_heaps: heaps.is_some_and(|heaps| heaps.descriptor_heap != 0),
            generated_shaders,
            generated_commands: generated_shaders
                || self.has_extension(ash::nv::device_generated_commands::NAME),
            queue_families: queues
                .iter()
                .map(|queue| queue.queue_family_index)
                .collect(),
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

    /// Vulkan 1.3 and the extension each require the feature. The error says what stands in the way.
    fn enable_addresses(&mut self, version: u32, has_extension: bool) -> Result<(), &'static str> {
        // SAFETY: `new` was promised a valid chain.
        let group =
            unsafe { chain::find::<vk::DeviceGroupDeviceCreateInfo<'_>>(self.original.p_next) };
        if version < vk::API_VERSION_1_1 || version < vk::API_VERSION_1_3 && !has_extension {
            return Err("the device lacks bufferDeviceAddress");
        } else if self.has_extension(ext::buffer_device_address::NAME) {
            return Err("VK_EXT_buffer_device_address rules out bufferDeviceAddress");
        } else if group.is_some_and(|group| group.physical_device_count > 1) {
            return Err("the device is a group of several");
        }
        let unknown = |_| "bufferDeviceAddress cannot be turned on behind a structure of unknown type in the device's pNext chain";
        type Alone<'a> = vk::PhysicalDeviceBufferDeviceAddressFeatures<'a>;
        // SAFETY: as above.
        let (in_core, alone) = unsafe {
            (
                chain::find::<vk::PhysicalDeviceVulkan12Features<'_>>(self.original.p_next)
                    .map(|core| core.buffer_device_address),
                chain::find::<Alone<'_>>(self.original.p_next)
                    .map(|alone| alone.buffer_device_address),
            )
        };
        match in_core.or(alone) {
            None => self
                .chain
                .prepend(Alone::default().buffer_device_address(true)),
            Some(vk::FALSE) => {
                if let Some(core) = self
                    .chain
                    .edit::<vk::PhysicalDeviceVulkan12Features<'_>>()
                    .map_err(unknown)?
                {
                    core.buffer_device_address = vk::TRUE;
                }
                if let Some(alone) = self.chain.edit::<Alone<'_>>().map_err(unknown)? {
                    alone.buffer_device_address = vk::TRUE;
                }
            }
            Some(_) => {}
        }
        if has_extension {
            self.add_extension(khr::buffer_device_address::NAME);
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
