//! The layer's state for one `VkInstance`.

use std::{
    ffi::{CStr, c_int},
    process, ptr,
    sync::{Arc, OnceLock},
};

use ash::vk::{self, Handle};
use spv_instrument_checker::{
    Next, Registry, create_device,
    ffi::{DispatchKey, Function, guard, resolve},
};

use crate::{
    loader,
    reporter::{Messengers, Reporter},
    settings::{Settings, Sources},
};

static INSTANCES: Registry<DispatchKey, Arc<Instance>> = Registry::new();

pub struct Instance {
    /// The next layer's commands.
    pub ash: ash::Instance,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    settings: Settings,
    pub reporter: Arc<Reporter>,
}

impl Instance {
    /// # Safety
    /// `handle` is null, or a live instance or physical device.
    pub unsafe fn of(handle: impl Handle) -> Option<Arc<Self>> {
        // SAFETY: such a handle is dispatchable.
        INSTANCES.get(unsafe { DispatchKey::of(handle) }?)
    }

    /// # Safety
    /// The arguments are those of a valid `vkCreateInstance`, from the loader.
    pub unsafe fn create(
        info: &vk::InstanceCreateInfo<'_>,
        allocator: *const vk::AllocationCallbacks<'_>,
        created: *mut vk::Instance,
    ) -> Option<vk::Result> {
        // SAFETY: the loader's chain has our link, and each function has the type that its name says.
        unsafe {
            let link =
                loader::take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)?;
            let find = link.get_instance_proc_addr;
            let create: vk::PFN_vkCreateInstance = resolve(
                &|name| find(vk::Instance::null(), name.as_ptr()),
                &[c"vkCreateInstance"],
            )?;
            // Some drivers have buffer addresses only as Vulkan 1.2, which changes nothing for an older application.
            let mut application = info
                .p_application_info
                .as_ref()
                .copied()
                .unwrap_or_default();
            application.api_version = application.api_version.max(vk::API_VERSION_1_2);
            let result = create(&info.application_info(&application), allocator, created);
            if result == vk::Result::SUCCESS {
                INSTANCES.insert(
                    DispatchKey::of(*created)?,
                    Arc::new(Self::new(*created, info, find)),
                );
                summarize_at_exit();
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
        // SAFETY: the chain is valid, and each function has the type that its name says.
        unsafe {
            let lookup = |name: &CStr| find(handle, name.as_ptr());
            let mut sources = Sources::gather(info.p_next);
            let settings = Settings::read(&mut sources);
            let messengers =
                Messengers::new(handle, resolve(&lookup, &[c"vkSubmitDebugUtilsMessageEXT"]));
            // A loader that saw the application ask for Vulkan 1.0 may give only the extension's name.
            let load = |name: &CStr| match name == c"vkGetPhysicalDeviceProperties2" {
                true => lookup(c"vkGetPhysicalDeviceProperties2KHR").or_else(|| lookup(name)),
                false => lookup(name),
            };
            Self {
                ash: ash::Instance::load_with(
                    |name| load(name).map_or(ptr::null(), |function| function as _),
                    handle,
                ),
                get_instance_proc_addr: find,
                reporter: Reporter::new(&settings, messengers, sources),
                settings,
            }
        }
    }

    /// The next layer's function of this name.
    pub fn next(&self, name: &CStr) -> Option<Function> {
        // SAFETY: an instance with a record is alive.
        unsafe { (self.get_instance_proc_addr)(self.ash.handle(), name.as_ptr()) }
    }

    /// # Safety
    /// The arguments are those of a valid `vkCreateDevice` on this instance, from the loader.
    pub unsafe fn create_device(
        &self,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'_>,
        allocator: *const vk::AllocationCallbacks<'_>,
        created: *mut vk::Device,
    ) -> Option<Result<(), vk::Result>> {
        // SAFETY: the loader's chain has our link, and the function has the type that its name says.
        unsafe {
            let link =
                loader::take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
            let next = Next {
                instance: &self.ash,
                create_device: resolve(
                    &|name| (link.get_instance_proc_addr)(self.ash.handle(), name.as_ptr()),
                    &[c"vkCreateDevice"],
                )?,
                get_device_proc_addr: link.get_device_proc_addr?,
            };
            let made = create_device(
                &next,
                physical,
                (info, allocator),
                self.settings.checker.clone(),
                self.reporter.clone(),
                created,
            );
            Some(made.inspect(|_| self.reporter.expect_summary()))
        }
    }

    /// Writes the summary and drops the record, just before the instance is destroyed.
    pub fn forget(&self) {
        self.reporter.finish();
        self.reporter.stop();
        // SAFETY: the instance is still alive.
        if let Some(key) = unsafe { DispatchKey::of(self.ash.handle()) } {
            INSTANCES.remove(key);
        }
    }
}

/// For an application that exits without destroying its instance.
fn summarize_at_exit() {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }
    /// A forked child inherits the handler, but not the work.
    static OWNER: OnceLock<u32> = OnceLock::new();
    extern "C" fn summarize() {
        if OWNER.get() == Some(&process::id()) {
            guard(|| {
                INSTANCES
                    .values()
                    .iter()
                    .for_each(|instance| instance.reporter.finish())
            });
        }
    }
    OWNER.get_or_init(|| {
        atexit(summarize);
        process::id()
    });
}
