//! The device, its buffers and its queue.

use std::{mem::ManuallyDrop, path::PathBuf};

use anyhow::{Context, Result};
use ash::vk;

pub struct Gpu {
    pub device: ash::Device,
    pub name: String,
    pub layers: Vec<String>,
    pub shaders: PathBuf,
    memory: vk::PhysicalDeviceMemoryProperties,
    family: u32,
    queue: vk::Queue,
}

/// A buffer in the device's own memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    size: u64,
}

const ANY_USE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
        | vk::BufferUsageFlags::VERTEX_BUFFER.as_raw()
        | vk::BufferUsageFlags::INDEX_BUFFER.as_raw()
        | vk::BufferUsageFlags::INDIRECT_BUFFER.as_raw()
        | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
        | vk::BufferUsageFlags::TRANSFER_DST.as_raw()
        | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS.as_raw(),
);

impl Gpu {
    /// The device whose name contains `wanted`, or else the first that is not software.
    pub fn open(shaders: PathBuf, wanted: Option<&String>) -> Result<Self> {
        // SAFETY: each call gets live handles and create infos that outlive it, and the loader is
        // never unloaded.
        unsafe {
            let entry = ManuallyDrop::new(ash::Entry::load()?);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let described = instance
                .enumerate_physical_devices()?
                .into_iter()
                .filter_map(|physical| {
                    let properties = instance.get_physical_device_properties(physical);
                    let name = properties
                        .device_name_as_c_str()
                        .ok()?
                        .to_string_lossy()
                        .into_owned();
                    Some((
                        physical,
                        name,
                        properties.device_type == vk::PhysicalDeviceType::CPU,
                    ))
                });
            let matching =
                described.filter(|(_, name, _)| wanted.is_none_or(|wanted| name.contains(wanted)));
            let (physical, name, _) = matching
                .min_by_key(|&(.., is_software)| is_software)
                .context("no such device")?;

            let families = instance.get_physical_device_queue_family_properties(physical);
            let general = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families
                .iter()
                .position(|family| family.queue_flags.contains(general))
                .context("no queue")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let mut addresses = vk::PhysicalDeviceVulkan12Features::default()
                .buffer_device_address(true)
                .runtime_descriptor_array(true)
                .descriptor_binding_partially_bound(true)
                .descriptor_binding_sampled_image_update_after_bind(true);
            let core = vk::PhysicalDeviceFeatures::default()
                .shader_sampled_image_array_dynamic_indexing(true);
            let mut rendering =
                vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&core)
                .push_next(&mut addresses)
                .push_next(&mut rendering);
            let device = instance.create_device(physical, &info, None)?;
            let layers = instance.enumerate_device_layer_properties(physical)?;
            Ok(Self {
                queue: device.get_device_queue(family, 0),
                device,
                name,
                layers: layers
                    .iter()
                    .filter_map(|layer| {
                        Some(layer.layer_name_as_c_str().ok()?.to_string_lossy().into())
                    })
                    .collect(),
                shaders,
                memory: instance.get_physical_device_memory_properties(physical),
                family,
            })
        }
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut types = self.memory.memory_types_as_slice().iter().zip(0..);
        let fitting = types.find(|(ty, index)| {
            needs.memory_type_bits >> index & 1 != 0 && ty.property_flags.contains(flags)
        });
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(fitting.context("no memory type")?.1)
            .push_next(&mut addressed);
        // SAFETY: the type exists, and the device has buffer addresses enabled.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// A buffer whose contents are undefined.
    pub fn empty_buffer(&self, size: usize) -> Result<Buffer> {
        Ok(self
            .buffer_in(size as u64, vk::MemoryPropertyFlags::DEVICE_LOCAL)?
            .0)
    }

    pub fn buffer<T: bytemuck::Pod>(&self, contents: &[T]) -> Result<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(contents);
        let (buffer, (staging, mapped)) = (
            self.empty_buffer(bytes.len())?,
            self.staging(bytes.len() as u64)?,
        );
        mapped.copy_from_slice(bytes);
        self.copy(staging, buffer)?;
        Ok(buffer)
    }

    pub fn read(&self, buffer: Buffer) -> Result<Vec<u8>> {
        let (staging, mapped) = self.staging(buffer.size)?;
        self.copy(buffer, staging)?;
        Ok(mapped.to_vec())
    }

    pub fn address(&self, buffer: Buffer) -> u64 {
        // SAFETY: every buffer is bound to memory that was allocated for addresses.
        unsafe {
            self.device.get_buffer_device_address(
                &vk::BufferDeviceAddressInfo::default().buffer(buffer.handle),
            )
        }
    }

    /// A command buffer with a pool of its own, so that any thread can record it.
    pub fn commands(&self) -> Result<vk::CommandBuffer> {
        let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(flags)
            .queue_family_index(self.family);
        // SAFETY: the family is the device's, and the pool is new.
        unsafe {
            let pool = self.device.create_command_pool(&pool, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            Ok(self.device.allocate_command_buffers(&info)?[0])
        }
    }

    /// Records `body` and then a full barrier into a command buffer that is not pending.
    pub fn record(&self, commands: vk::CommandBuffer, body: impl FnOnce()) -> Result<()> {
        let seen = vk::AccessFlags::MEMORY_READ
            | vk::AccessFlags::MEMORY_WRITE
            | vk::AccessFlags::HOST_READ;
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(seen)];
        let (all, host) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::PipelineStageFlags::HOST,
        );
        // SAFETY: every submission is waited for, and one thread records each command buffer.
        unsafe {
            self.device
                .begin_command_buffer(commands, &Default::default())?;
            body();
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all | host,
                Default::default(),
                &barrier,
                &[],
                &[],
            );
            Ok(self.device.end_command_buffer(commands)?)
        }
    }

    pub fn submit_and_wait(&self, commands: &[vk::CommandBuffer]) -> Result<()> {
        // SAFETY: only the main thread uses the queue, and the command buffers are recorded.
        unsafe {
            self.device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(commands)],
                vk::Fence::null(),
            )?;
            Ok(self.device.queue_wait_idle(self.queue)?)
        }
    }

    pub fn run(&self, body: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let commands = self.commands()?;
        self.record(commands, || body(commands))?;
        self.submit_and_wait(&[commands])
    }

    fn copy(&self, from: Buffer, to: Buffer) -> Result<()> {
        let region = [vk::BufferCopy::default().size(from.size)];
        // SAFETY: the buffers have the same size.
        self.run(|commands| unsafe {
            self.device
                .cmd_copy_buffer(commands, from.handle, to.handle, &region)
        })
    }

    fn staging(&self, size: u64) -> Result<(Buffer, &'static mut [u8])> {
        let (buffer, memory) = self.buffer_in(
            size,
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT,
        )?;
        // SAFETY: the memory is mapped once and never freed, and callers touch it only while the queue is idle.
        unsafe {
            let mapped = self
                .device
                .map_memory(memory, 0, size, Default::default())?;
            Ok((
                buffer,
                std::slice::from_raw_parts_mut(mapped.cast(), size as usize),
            ))
        }
    }

    fn buffer_in(
        &self,
        size: u64,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<(Buffer, vk::DeviceMemory)> {
        // SAFETY: the buffer is new, and its memory is allocated to its requirements.
        unsafe {
            let handle = self.device.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(ANY_USE),
                None,
            )?;
            let memory =
                self.allocate(self.device.get_buffer_memory_requirements(handle), flags)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            Ok((Buffer { handle, size }, memory))
        }
    }
}

/// `count` numbers from 0 to 1 that follow no short pattern.
pub fn noise(count: u32) -> Vec<f32> {
    (0..count)
        .map(|index| (index.wrapping_mul(2_654_435_761) >> 22) as f32 / 1024.0)
        .collect()
}
