//! The layer's state for one `VkDevice`.

mod features;

use std::{ffi::CStr, mem::transmute, sync::Arc};

use ash::vk::{self, Handle, ObjectType};
pub use features::Enabled;
use features::Request;

use spv_instrument_runtime::{Error, Quirks, Runtime};

use crate::{
    buffers::Buffers,
    commands::Pools,
    ffi::loader::{self, DispatchKey},
    hooks,
    instance::Instance,
    layouts::{Layouts, Limits},
    pipelines::Pipelines,
    queues::{Queues, Watcher},
    registry::Registry,
    reporter::Reporter,
    settings::Settings,
};

static DEVICES: Registry<DispatchKey, Arc<Device>> = Registry::new();

/// Every live device.
pub fn all() -> Vec<Arc<Device>> {
    DEVICES.values()
}

/// Dropping it destroys the layer's own Vulkan objects.
pub struct Device {
    pub instance: Arc<Instance>,
    /// The next layer's commands, for the layer's own calls.
    pub ash: Arc<ash::Device>,
    pub next: hooks::DeviceTables,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub enabled: Enabled,
    pub quirks: Quirks,
    pub pools: Pools,
    pub queues: Queues,
    pub watcher: Watcher,
    pub pipelines: Pipelines,
    pub layouts: Layouts,
    pub buffers: Buffers,
    /// Without one nothing is checked.
    pub runtime: Result<Arc<Runtime>, Error>,
    pub unknown_commands: hooks::UnknownCommands,
}

impl Device {
    /// # Safety
    /// `handle` is null, or a live device, queue or command buffer.
    pub unsafe fn of(handle: impl Handle) -> Option<Arc<Self>> {
        // SAFETY: the caller's promise.
        DEVICES.get(unsafe { DispatchKey::of(handle) }?)
    }

    /// # Safety
    /// The arguments are those of a valid `vkCreateDevice`, from the loader.
    pub unsafe fn create(
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'_>,
        allocator: *const vk::AllocationCallbacks<'_>,
        created: *mut vk::Device,
    ) -> Option<vk::Result> {
        // SAFETY: the caller's promise, and the function has the type that its name says.
        unsafe {
            let instance = Instance::of(physical)?;
            let link =
                loader::take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
            let create =
                (link.get_instance_proc_addr)(instance.ash.handle(), c"vkCreateDevice".as_ptr())?;
            let create = transmute::<hooks::Function, vk::PFN_vkCreateDevice>(create);
            let find = link.get_device_proc_addr?;
            let request = Request::new(&instance, physical, info);
            let result = create(physical, &request.info(), allocator, created);
            if result == vk::Result::SUCCESS {
                instance.reporter.expect_summary();
                let device = Self::new(instance, physical, *created, request.enabled, find);
                DEVICES.insert(DispatchKey::of(*created)?, Arc::new(device));
            }
            Some(result)
        }
    }

    /// # Safety
    /// `handle` was just made on `physical`, by the layer whose function is `find`.
    unsafe fn new(
        instance: Arc<Instance>,
        physical: vk::PhysicalDevice,
        handle: vk::Device,
        enabled: Enabled,
        find: vk::PFN_vkGetDeviceProcAddr,
    ) -> Self {
        // SAFETY: the caller's promise. `forget` drops the runtime while the device is alive and idle.
        unsafe {
            let lookup = |name: &CStr| find(handle, name.as_ptr());
            let ash = Arc::new(ash::Device::load_with(
                |name| hooks::address(lookup(name)),
                handle,
            ));
            let limits = Limits::query(&instance, physical);
            let memory = instance.ash.get_physical_device_memory_properties(physical);
            let quirks = Quirks::of(&instance.ash.get_physical_device_properties(physical));
            let mut sizes = instance.settings.sizes;
            if !enabled.device_addresses {
                sizes.address_bytes = 0;
            }
            let windows = quirks.no_dynamic_offsets;
            let runtime = Runtime::with_windows(&ash, &limits.core, &memory, sizes, windows);
            Self {
                next: hooks::DeviceTables::load(&lookup),
                get_device_proc_addr: find,
                pools: Pools::default(),
                queues: Queues::default(),
                watcher: Watcher::default(),
                pipelines: Pipelines::default(),
                layouts: Layouts::new(&ash, limits, &runtime, enabled.descriptor_heaps),
                buffers: Buffers::new(runtime.clone().ok().filter(|_| enabled.device_addresses)),
                runtime,
                quirks,
                unknown_commands: hooks::UnknownCommands::default(),
                enabled,
                ash,
                instance,
            }
        }
    }

    /// Reports what is left and drops the record, just before the device is destroyed.
    pub fn forget(&self) {
        self.watcher.stop();
        self.queues.all_done(self);
        self.queues.destroy_fences(self);
        self.pools.destroy_all();
        self.pipelines.destroy_all(self);
        // SAFETY: the device is still alive.
        if let Some(key) = unsafe { DispatchKey::of(self.ash.handle()) } {
            DEVICES.remove(key);
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.instance.settings
    }

    pub fn reporter(&self) -> &Reporter {
        &self.instance.reporter
    }

    pub fn set_name(&self, ty: ObjectType, handle: u64, text: &str) {
        let name = match ty {
            ObjectType::BUFFER => return self.buffers.rename(Handle::from_raw(handle), text),
            ObjectType::COMMAND_BUFFER => Pools::name_of(Handle::from_raw(handle)),
            _ => self.pipelines.name_of(ty, handle),
        };
        if let Some(name) = name {
            name.set(text, self.settings().only.as_ref());
        }
    }
}
