//! All that the checker keeps for one `VkDevice`.

use std::{ffi::CStr, sync::Arc};

use ash::vk::{self, Handle};
use rustc_hash::FxHashSet;
use spv_instrument_core::Options;
use spv_instrument_report::Manifest;

use crate::{
    context::Context,
    features::Request,
    ffi::{DispatchKey, Function, Lookup},
    host::{Observer, Settings},
    next::{NextCommands, UnknownCommands},
    queues::{Queues, Watcher},
    registry::Registry,
    state::State,
};

static DEVICES: Registry<DispatchKey, Arc<Device>> = Registry::new();

/// Every live device.
pub fn all() -> Vec<Arc<Device>> {
    DEVICES.values()
}

/// Dropping it destroys the checker's own Vulkan objects.
pub struct Device {
    pub(crate) next: NextCommands,
    pub(crate) get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub(crate) unknown_commands: UnknownCommands,
    /// The command buffers of each pool.
    pub(crate) pools: Registry<vk::CommandPool, FxHashSet<vk::CommandBuffer>>,
    pub(crate) watcher: Watcher,
    pub(crate) queues: Arc<Queues>,
    pub(crate) state: Arc<State>,
}

/// What lies below the checker: the next layer, or the loader.
pub struct Next<'a> {
    /// An instance of Vulkan 1.1 or later.
    pub instance: &'a ash::Instance,
    pub create_device: vk::PFN_vkCreateDevice,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

/// Makes a checked device. Its commands must then come from [`get_device_proc_addr`](crate::get_device_proc_addr).
///
/// # Safety
/// The other arguments are valid for `vkCreateDevice` on `next`, which may read `created` too.
pub unsafe fn create_device(
    next: &Next<'_>,
    physical: vk::PhysicalDevice,
    (info, allocator): (
        &vk::DeviceCreateInfo<'_>,
        *const vk::AllocationCallbacks<'_>,
    ),
    settings: Settings,
    observer: Arc<dyn Observer>,
    created: *mut vk::Device,
) -> Result<(), vk::Result> {
    // SAFETY: the request only adds what the device offers. The record, and so the context, is
    // dropped by the hook of `vkDestroyDevice`.
    unsafe {
        let request = Request::new(next.instance, physical, &*observer, info);
        (next.create_device)(physical, &request.info(), allocator, created).result()?;
        let handle = *created;
        let lookup: Lookup<'_> = &|name: &CStr| -> Option<Function> {
            (next.get_device_proc_addr)(handle, name.as_ptr())
        };
        let context = Context::new(
            (next.instance, physical),
            (handle, lookup),
            request.enabled,
            (settings, observer),
        );
        let state = Arc::new(State::new(context));
        let device = Device {
            next: NextCommands::new(),
            get_device_proc_addr: next.get_device_proc_addr,
            unknown_commands: UnknownCommands::default(),
            pools: Registry::new(),
            watcher: Watcher::default(),
            queues: Arc::new(Queues::new(&state)),
            state,
        };
        let key = DispatchKey::of(handle).ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?;
        DEVICES.insert(key, Arc::new(device));
    }
    Ok(())
}

impl Device {
    /// # Safety
    /// `handle` is null, or a live device, queue or command buffer.
    pub unsafe fn of(handle: impl Handle) -> Option<Arc<Self>> {
        // SAFETY: such a handle is dispatchable.
        DEVICES.get(unsafe { DispatchKey::of(handle) }?)
    }

    /// Replaces [`Settings::options`] for the pipelines to come.
    pub fn set_options(&self, options: Options) {
        *self.state.context.options.write() = options;
    }

    /// Says that `module` came instrumented, so that it runs as it is and reports by `manifest`. On the
    /// set route, the layouts of its pipelines need [`Self::reserved_set_layout`] at the manifest's set.
    pub fn adopt(&self, module: vk::ShaderModule, manifest: &Arc<Manifest>) {
        self.state
            .modules
            .read(module, |code| _ = code.manifest.set(Arc::clone(manifest)));
    }

    /// It is null without [`Settings::has_reserved_sets`].
    pub fn reserved_set_layout(&self) -> vk::DescriptorSetLayout {
        self.state
            .context
            .runtime()
            .map(|runtime| runtime.set_layout())
            .unwrap_or_default()
    }

    /// Delivers what pending work has found so far.
    pub fn read_pending(&self) {
        self.queues.some_done();
    }

    /// Drops the record, just before the device is destroyed.
    pub(crate) fn forget(&self) {
        let (state, context) = (&self.state, &self.state.context);
        let all = state
            .pipelines
            .drain()
            .into_iter()
            .chain(state.shader_objects.drain());
        all.for_each(|shaders| shaders.retire(context));
        // SAFETY: the device is still alive.
        if let Some(key) = unsafe { DispatchKey::of(context.ash.handle()) } {
            DEVICES.remove(key);
        }
    }
}
