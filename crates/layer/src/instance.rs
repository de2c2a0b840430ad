//! The layer's state for one `VkInstance`.

use std::{ffi::CStr, mem::transmute, sync::Arc};

use ash::vk::{self, Handle};

use crate::{
    exit,
    ffi::{
        array,
        loader::{self, DispatchKey},
        text,
    },
    hooks,
    registry::Registry,
    reporter::{Messengers, Reporter},
    settings::{Settings, Sources},
};

static INSTANCES: Registry<DispatchKey, Arc<Instance>> = Registry::new();

pub struct Instance {
    /// The next layer's commands, for the layer's own calls.
    pub ash: ash::Instance,
    pub next: hooks::InstanceTables,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub has_properties2: bool,
    pub settings: Settings,
    pub reporter: Reporter,
}

impl Instance {
    /// # Safety
    /// `handle` is null, or a live instance or physical device.
    pub unsafe fn of(handle: impl Handle) -> Option<Arc<Self>> {
        // SAFETY: the caller's promise.
        INSTANCES.get(unsafe { DispatchKey::of(handle) }?)
    }

    /// # Safety
    /// The arguments are those of a valid `vkCreateInstance`, from the loader.
    pub unsafe fn create(
        info: &vk::InstanceCreateInfo<'_>,
        allocator: *const vk::AllocationCallbacks<'_>,
        created: *mut vk::Instance,
    ) -> Option<vk::Result> {
        // SAFETY: the caller's promise, and each function has the type that its name says.
        unsafe {
            let link =
                loader::take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)?;
            let find = link.get_instance_proc_addr;
            let create = find(vk::Instance::null(), c"vkCreateInstance".as_ptr())?;
            let create = transmute::<hooks::Function, vk::PFN_vkCreateInstance>(create);
            let result = create(info, allocator, created);
            if result == vk::Result::SUCCESS {
                INSTANCES.insert(
                    DispatchKey::of(*created)?,
                    Arc::new(Self::new(*created, info, find)),
                );
                exit::summarize_at_exit();
            }
            Some(result)
        }
    }

    /// # Safety
    /// `handle` was just made from `info`, by the layer whose function is `find`.
    unsafe fn new(
        handle: vk::Instance,
        info: &vk::InstanceCreateInfo<'_>,
        find: vk::PFN_vkGetInstanceProcAddr,
    ) -> Self {
        // SAFETY: the caller's promise, and each function has the type that its name says.
        unsafe {
            let lookup = |name: &CStr| find(handle, name.as_ptr());
            let mut sources = Sources::gather(info.p_next);
            let settings = Settings::read(&mut sources);
            let submit = lookup(c"vkSubmitDebugUtilsMessageEXT").map(|submit| {
                transmute::<hooks::Function, vk::PFN_vkSubmitDebugUtilsMessageEXT>(submit)
            });
            let application = info.p_application_info.as_ref();
            let api_version = application.map_or(0, |application| application.api_version);
            let extensions = array(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            );
            let is_properties2 = |&name: &_| text(name) == "VK_KHR_get_physical_device_properties2";
            Self {
                ash: ash::Instance::load_with(|name| hooks::address(lookup(name)), handle),
                next: hooks::InstanceTables::load(&lookup),
                get_instance_proc_addr: find,
                has_properties2: api_version >= vk::API_VERSION_1_1
                    || extensions.iter().any(is_properties2),
                reporter: Reporter::new(&settings, Messengers::new(handle, submit), sources),
                settings,
            }
        }
    }

    /// Writes the summary and drops the record, just before the instance is destroyed.
    pub fn forget(&self) {
        self.reporter.finish();
        // SAFETY: the instance is still alive.
        if let Some(key) = unsafe { DispatchKey::of(self.ash.handle()) } {
            INSTANCES.remove(key);
        }
    }
}

/// Every live instance.
pub fn all() -> Vec<Arc<Instance>> {
    INSTANCES.values()
}
