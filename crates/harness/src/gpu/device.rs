//! A logical device, and running commands on it.

use std::cell::Cell;
use std::ffi::CString;
use std::ops::Deref;
use std::time::Duration;

use ash::vk;
use spv_instrument_checker::Settings;

use super::checking::Checking;
use super::{Adapter, Needs, Scope};
use crate::error::{Result, Stop};

pub(crate) struct Device<'a> {
    pub adapter: &'a Adapter,
    /// Absent where shaders run as they are.
    pub(super) checking: Option<Checking>,
    /// What its commands are loaded through.
    instance: ash::Instance,
    raw: ash::Device,
    queue: vk::Queue,
    debug_utils: Option<ash::ext::debug_utils::Device>,
    timeout: Duration,
    /// Work is still running, so nothing may be destroyed.
    stuck: Cell<bool>,
}

impl<'a> Device<'a> {
    pub fn new(
        adapter: &'a Adapter,
        needs: &Needs,
        checks: Option<Settings>,
        timeout: Duration,
    ) -> Result<Self> {
        let mut enabled = adapter.support.plan(needs)?;
        let names: Vec<_> = enabled
            .extensions
            .iter()
            .map(|name| c_string(name))
            .collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        info.p_next = enabled.chain();
        // SAFETY: the device has each extension and feature, and the chain outlives the call.
        let (checking, instance, raw) = unsafe {
            match checks {
                Some(settings) => {
                    let (checking, instance, handle) =
                        Checking::create_device(adapter, &info, settings)?;
                    let raw = ash::Device::load(instance.fp_v1_0(), handle);
                    (Some(checking), instance, raw)
                }
                None => {
                    let instance = adapter.instance.raw.clone();
                    let raw = instance.create_device(adapter.handle, &info, None)?;
                    (None, instance, raw)
                }
            }
        };
        Ok(Self {
            adapter,
            checking,
            // SAFETY: the device was made with this queue.
            queue: unsafe { raw.get_device_queue(adapter.queue_family, 0) },
            debug_utils: (adapter.instance.has_debug_utils)
                .then(|| ash::ext::debug_utils::Device::new(&instance, &raw)),
            instance,
            raw,
            timeout,
            stuck: Cell::new(false),
        })
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.get()
    }

    /// The commands of an extension that is enabled.
    pub fn extension<T>(&self, load: fn(&ash::Instance, &ash::Device) -> T) -> T {
        load(&self.instance, &self.raw)
    }

    /// Names an object for layers and debuggers.
    pub fn name(&self, object: impl vk::Handle, name: &str) -> Result<()> {
        let Some(debug_utils) = &self.debug_utils else {
            return Ok(());
        };
        let name = c_string(name);
        let info = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(object)
            .object_name(&name);
        // SAFETY: the harness names only objects that it has just made on this device.
        Ok(unsafe { debug_utils.set_debug_utils_object_name(&info) }?)
    }

    /// Records commands, runs them and waits. Later commands and the host see
    /// what they wrote.
    pub fn execute(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let scope = Scope::new(self);

        // SAFETY: this thread alone uses the pool and the queue, and the scope keeps each object
        // until the fence has signalled.
        unsafe {
            let info =
                vk::CommandPoolCreateInfo::default().queue_family_index(self.adapter.queue_family);
            let pool = scope.own(
                self.create_command_pool(&info, None)?,
                ash::Device::destroy_command_pool,
            );
            let fence = scope.own(
                self.create_fence(&Default::default(), None)?,
                ash::Device::destroy_fence,
            );
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let buffers = self.allocate_command_buffers(&info)?;
            let commands = buffers[0];
            self.begin_command_buffer(commands, &Default::default())?;
            record(commands);
            self.cmd_barrier(commands);
            self.end_command_buffer(commands)?;
            self.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&buffers)],
                fence,
            )?;
            let nanoseconds = u64::try_from(self.timeout.as_nanos()).unwrap_or(u64::MAX);
            match self.wait_for_fences(&[fence], true, nanoseconds) {
                Err(vk::Result::TIMEOUT) => {
                    self.stuck.set(true);
                    Err(Stop::TimedOut)
                }
                waited => Ok(waited?),
            }
        }
    }

    /// Has `record` record under a debug label, if there is one.
    ///
    /// # Safety
    /// `commands` is recording.
    pub unsafe fn cmd_labelled(
        &self,
        commands: vk::CommandBuffer,
        label: Option<&str>,
        record: impl FnOnce(),
    ) {
        let Some((name, debug_utils)) = label.map(c_string).zip(self.debug_utils.as_ref()) else {
            return record();
        };
        // SAFETY: the label begins and ends in one command buffer, which is recording.
        unsafe {
            debug_utils.cmd_begin_debug_utils_label(
                commands,
                &vk::DebugUtilsLabelEXT::default().label_name(&name),
            );
            record();
            debug_utils.cmd_end_debug_utils_label(commands);
        }
    }

    /// Tells the checker that the host has given `buffer` its contents.
    pub fn assume_written(&self, buffer: vk::Buffer) {
        self.checking
            .iter()
            .for_each(|checking| checking.checker.assume_written(buffer));
    }

    /// Orders everything before against everything after, the host included.
    ///
    /// # Safety
    /// `commands` is recording, outside any render pass.
    pub unsafe fn cmd_barrier(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(
                Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ | Access::HOST_WRITE,
            );
        let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        // SAFETY: a barrier is allowed outside a render pass.
        unsafe {
            self.cmd_pipeline_barrier(
                commands,
                before,
                after,
                Default::default(),
                &[barrier],
                &[],
                &[],
            )
        };
    }
}

impl Deref for Device<'_> {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.raw
    }
}

impl Drop for Device<'_> {
    fn drop(&mut self) {
        // The checker's objects must go before the device does.
        self.checking = None;
        if !self.is_stuck() {
            // SAFETY: every scope borrowed this device, and so has destroyed its objects.
            unsafe { self.raw.destroy_device(None) };
        }
    }
}

/// `text` up to its first zero byte.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}
