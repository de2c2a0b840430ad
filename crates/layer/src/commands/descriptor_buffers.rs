//! The application's descriptor buffers, which binding the reserved set can unbind.

use ash::vk;

use crate::{device::Device, ffi::chain};

type Info<'a> = vk::DescriptorBufferBindingInfoEXT<'a>;

struct Bound {
    address: vk::DeviceAddress,
    usage: vk::BufferUsageFlags,
    wide_usage: Option<vk::BufferUsageFlags2KHR>,
    push_buffer: Option<vk::Buffer>,
}

#[derive(Default)]
pub struct DescriptorBuffers {
    bound: Vec<Bound>,
    disturbed: bool,
}

impl DescriptorBuffers {
    /// # Safety
    /// `infos` are valid.
    pub unsafe fn new(infos: &[Info<'_>]) -> Self {
        // SAFETY: the caller's promise.
        let bound = infos.iter().map(|info| unsafe {
            let wide = chain::find::<vk::BufferUsageFlags2CreateInfoKHR<'_>>(info.p_next);
            let push = chain::find::<vk::DescriptorBufferBindingPushDescriptorBufferHandleEXT<'_>>(
                info.p_next,
            );
            Bound {
                address: info.address,
                usage: info.usage,
                wide_usage: wide.map(|wide| wide.usage),
                push_buffer: push.map(|push| push.buffer),
            }
        });
        Self {
            bound: bound.collect(),
            disturbed: false,
        }
    }

    pub const fn disturb(&mut self) {
        self.disturbed = !self.bound.is_empty();
    }

    /// Binds them again if need be. Says whether it did, which drops every offset into them.
    ///
    /// # Safety
    /// `commands` is recording, and is where they were bound.
    pub unsafe fn restore(&mut self, device: &Device, commands: vk::CommandBuffer) -> bool {
        let bind = device.next.binds.bind_descriptor_buffers;
        let Some(bind) = bind.filter(|_| std::mem::take(&mut self.disturbed)) else {
            return false;
        };
        let extras = self.bound.iter().map(|bound| {
            (
                bound
                    .wide_usage
                    .map(|usage| vk::BufferUsageFlags2CreateInfoKHR::default().usage(usage)),
                bound.push_buffer.map(|buffer| {
                    vk::DescriptorBufferBindingPushDescriptorBufferHandleEXT::default()
                        .buffer(buffer)
                }),
            )
        });
        let mut extras: Vec<_> = extras.collect();
        let infos = self
            .bound
            .iter()
            .zip(&mut extras)
            .map(|(bound, (wide, push))| {
                let info = Info::default().address(bound.address).usage(bound.usage);
                push.iter_mut()
                    .fold(wide.iter_mut().fold(info, Info::push_next), Info::push_next)
            });
        let infos: Vec<_> = infos.collect();
        // SAFETY: the caller's promise. The application made the same call.
        unsafe { bind(commands, infos.len() as u32, infos.as_ptr()) };
        true
    }
}
