//! What is fixed when a device is made.

use std::{
    ffi::{CStr, c_void},
    ptr,
    sync::Arc,
};

use ash::vk;
use parking_lot::RwLock;
use spv_instrument_core::Options;
use spv_instrument_runtime::{Error, Routes, Runtime, Setup};

use crate::{
    features::Enabled,
    ffi::{Lookup, chain, newer, resolve},
    host::{Observer, Settings},
    limits::Limits,
    target::{Target, last_slot},
    unchecked::Unchecked,
};

pub struct Context {
    /// The next layer's commands, for the checker's own calls.
    pub ash: ash::Device,
    pub push_data: Option<newer::PushData>,
    pub bind_shaders: Option<vk::PFN_vkCmdBindShadersEXT>,
    pub destroy_shader: Option<vk::PFN_vkDestroyShaderEXT>,
    pub binding_offset: Option<vk::PFN_vkGetDescriptorSetLayoutBindingOffsetEXT>,
    format_properties: (
        vk::PFN_vkGetPhysicalDeviceFormatProperties,
        vk::PhysicalDevice,
    ),
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub enabled: Enabled,
    pub limits: Limits,
    pub target: Target,
    pub settings: Settings,
    /// The user's options for the pipelines to come.
    pub options: RwLock<Options>,
    pub observer: Arc<dyn Observer>,
    /// Without it nothing is checked, and no layout is changed.
    pub route: Result<AddressRoute, Unchecked>,
}

/// What pushing an address takes.
pub struct AddressRoute {
    pub runtime: Arc<Runtime>,
    /// The one range that every layout gets, so that all are compatible for push constants.
    pub range: [vk::PushConstantRange; 1],
    /// A layout with that range alone.
    pub layout: vk::PipelineLayout,
}

impl Context {
    /// # Safety
    /// `handle` was just made on `physical` with `enabled`, and `lookup` gives its functions. The
    /// context is dropped while the device is alive and idle.
    pub unsafe fn new(
        (instance, physical): (&ash::Instance, vk::PhysicalDevice),
        (handle, lookup): (vk::Device, Lookup<'_>),
        enabled: Enabled,
        (settings, observer): (Settings, Arc<dyn Observer>),
    ) -> Self {
        // A core name can resolve in too old a version, so the extension's is tried first.
        let find = |name: &CStr| match name == c"vkGetBufferDeviceAddress" {
            true => lookup(c"vkGetBufferDeviceAddressKHR").or_else(|| lookup(name)),
            false => lookup(name),
        };
        // SAFETY: each function has the type that its name says, and the device has all that is enabled.
        unsafe {
            let ash = ash::Device::load_with(
                |name| find(name).map_or(ptr::null(), |function| function as _),
                handle,
            );
            let properties = instance.get_physical_device_properties(physical);
            let mut target = Target::of(&properties);
            target.draw_parameters = enabled.features.draw_parameters;
            target.null_descriptors = enabled.null_descriptors;
            let limits = Limits::query(instance, physical, &properties.limits, &enabled);
            if enabled.descriptor_heaps {
                target.push_offset = target.push_offset.min(last_slot(limits.push_data_bytes));
            }
            let mut setup = Setup::default();
            (setup.sizes, setup.queue_families) = (settings.sizes, enabled.queue_families.clone());
            setup.routes = if settings.has_reserved_sets {
                Routes::Both
            } else {
                Routes::Address
            };
            let memory = instance.get_physical_device_memory_properties(physical);
            let route = match enabled.no_addresses {
                Some(why) => Err(Unchecked::NoAddresses(why)),
                None => AddressRoute::new(&ash, &properties.limits, &memory, &setup)
                    .map_err(Unchecked::from),
            };
            Self {
                push_data: resolve(lookup, &[c"vkCmdPushDataEXT"]),
                bind_shaders: resolve(lookup, &[c"vkCmdBindShadersEXT"]),
                destroy_shader: resolve(lookup, &[c"vkDestroyShaderEXT"]),
                binding_offset: resolve(lookup, &[c"vkGetDescriptorSetLayoutBindingOffsetEXT"]),
                format_properties: (
                    instance.fp_v1_0().get_physical_device_format_properties,
                    physical,
                ),
                limits,
                options: RwLock::new(settings.options.clone()),
                memory,
                ash,
                enabled,
                target,
                settings,
                observer,
                route,
            }
        }
    }

    pub fn runtime(&self) -> Option<&Arc<Runtime>> {
        Some(&self.route.as_ref().ok()?.runtime)
    }

    /// Whether the accesses to buffers are followed.
    #[inline]
    pub const fn has_shadow(&self) -> bool {
        self.settings.options.checks.needs_shadow() && self.route.is_ok()
    }

    /// Whether the contents of descriptor buffers and heaps are needed.
    pub const fn reads_descriptors(&self) -> bool {
        self.has_shadow() || self.captures()
    }

    #[inline]
    pub const fn captures(&self) -> bool {
        self.settings.capture_bytes.is_some() && self.route.is_ok()
    }

    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        let ((query, physical), mut properties) =
            (self.format_properties, vk::FormatProperties::default());
        // SAFETY: the physical device outlives its device, and any format may be asked about.
        unsafe { query(physical, format, &mut properties) };
        properties
    }

    /// The range that takes the place of the application's, unless the device is not checked.
    pub fn push_ranges(&self) -> Option<&[vk::PushConstantRange]> {
        Some(&self.route.as_ref().ok()?.range)
    }

    /// The stages for a push that the application gives to `stages`.
    #[inline]
    pub fn push_stages(&self, stages: vk::ShaderStageFlags) -> vk::ShaderStageFlags {
        self.route
            .as_ref()
            .map_or(stages, |_| vk::ShaderStageFlags::ALL)
    }

    /// Calls `then` with the chain of a command that takes `layout`. Where that is null the chain
    /// describes a layout, which gets the full range like any other.
    ///
    /// # Safety
    /// `chain` is valid.
    pub unsafe fn with_full_range<T>(
        &self,
        layout: vk::PipelineLayout,
        chain: *const c_void,
        then: impl FnOnce(*const c_void) -> T,
    ) -> T {
        let ranges = self
            .push_ranges()
            .filter(|_| layout == vk::PipelineLayout::null());
        // SAFETY: the chain is valid.
        let described = ranges.and_then(|ranges| unsafe {
            Some(
                chain::find::<vk::PipelineLayoutCreateInfo<'_>>(chain)?
                    .push_constant_ranges(ranges),
            )
        });
        then(
            described
                .as_ref()
                .map_or(chain, |info| ptr::from_ref(info).cast()),
        )
    }
}

impl AddressRoute {
    /// # Safety
    /// As for [`Runtime::with_setup`].
    unsafe fn new(
        device: &ash::Device,
        limits: &vk::PhysicalDeviceLimits,
        memory: &vk::PhysicalDeviceMemoryProperties,
        setup: &Setup,
    ) -> Result<Self, Error> {
        let range = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(limits.max_push_constants_size & !3)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range);
        // SAFETY: the runtime's conditions are this function's, and the range is within the limit.
        unsafe {
            let runtime = Runtime::with_setup(device, limits, memory, setup)?;
            let layout = device
                .create_pipeline_layout(&info, None)
                .map_err(|result| Error::Vulkan("vkCreatePipelineLayout", result))?;
            Ok(Self {
                runtime,
                range,
                layout,
            })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Ok(route) = &self.route {
            // SAFETY: `new` was promised a live device here, and its command buffers are gone.
            unsafe { self.ash.destroy_pipeline_layout(route.layout, None) };
        }
    }
}
