//! Counts the pixels of each brightness, with `histogram.spv` from the working folder.
//! It is an ordinary Vulkan program, and knows nothing of spv-instrument.

use std::error::Error;
use std::fs::File;
use std::slice;

use ash::vk;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PIXELS: usize = 256;
const BINS: u32 = 8;
const EXPOSURE: f32 = 2.0;

fn main() -> Result<()> {
    let code = ash::util::read_spv(&mut File::open("histogram.spv")?)?;
    // A ramp, and the sun.
    let mut pixels: Vec<f32> = (0..PIXELS).map(|i| i as f32 / 512.0).collect();
    pixels[200] = 9.0;

    // SAFETY: the system's loader is trusted, and the bins are read once the device is idle.
    let bins = unsafe {
        let entry = ash::Entry::load()?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let instance = entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )?;
        let physical = *instance
            .enumerate_physical_devices()?
            .first()
            .ok_or("no device")?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let device = instance.create_device(
            physical,
            &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
            None,
        )?;
        let memory = instance.get_physical_device_memory_properties(physical);

        let (input, _) = buffer(&device, &memory, &pixels)?;
        let (output, bins) = buffer(&device, &memory, &[0u32; BINS as usize])?;
        count(&device, &code, [input, output])?;
        slice::from_raw_parts(bins, BINS as usize).to_vec()
    };
    println!("{bins:?}: {} of {PIXELS} pixels", bins.iter().sum::<u32>());
    Ok(())
}

/// A mapped storage buffer that holds `values`.
///
/// # Safety
/// `memory` describes `device`.
unsafe fn buffer<T: Copy>(
    device: &ash::Device,
    memory: &vk::PhysicalDeviceMemoryProperties,
    values: &[T],
) -> Result<(vk::Buffer, *const T)> {
    let info = vk::BufferCreateInfo::default()
        .size(size_of_val(values) as u64)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    // SAFETY: the memory is mappable, and large enough for `values`.
    unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && memory.memory_types[index as usize]
                    .property_flags
                    .contains(wanted)
        };
        let index = (0..memory.memory_type_count)
            .find(suits)
            .ok_or("no mappable memory")?;
        let allocation = device.allocate_memory(
            &vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index),
            None,
        )?;
        device.bind_buffer_memory(buffer, allocation, 0)?;
        let start = device
            .map_memory(allocation, 0, vk::WHOLE_SIZE, Default::default())?
            .cast::<T>();
        start.copy_from(values.as_ptr(), values.len());
        Ok((buffer, start))
    }
}

/// Dispatches the shader over `buffers`, and waits for it.
///
/// # Safety
/// `code` is the histogram's shader, and the buffers are `device`'s.
unsafe fn count(device: &ash::Device, code: &[u32], buffers: [vk::Buffer; 2]) -> Result<()> {
    let (ty, stage, point) = (
        vk::DescriptorType::STORAGE_BUFFER,
        vk::ShaderStageFlags::COMPUTE,
        vk::PipelineBindPoint::COMPUTE,
    );
    // SAFETY: the layout fits the shader, and nothing is destroyed while it runs.
    unsafe {
        let bindings = [0, 1].map(|number| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(stage)
        });
        let layouts = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let sizes = [vk::DescriptorPoolSize {
            ty,
            descriptor_count: 2,
        }];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes),
            None,
        )?;
        let sets = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts),
        )?;
        let ranges = buffers.map(|buffer| {
            vk::DescriptorBufferInfo::default()
                .buffer(buffer)
                .range(vk::WHOLE_SIZE)
        });
        device.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default()
                .dst_set(sets[0])
                .descriptor_type(ty)
                .buffer_info(&ranges)],
            &[],
        );

        let pushed = [vk::PushConstantRange::default().stage_flags(stage).size(4)];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&layouts)
                .push_constant_ranges(&pushed),
            None,
        )?;
        let module =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
        let (entries, bins) = (
            [vk::SpecializationMapEntry::default().size(4)],
            BINS.to_ne_bytes(),
        );
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&bins);
        let shader = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main")
            .specialization_info(&constants);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(shader)
            .layout(layout);
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|(_, error)| error)?[0];

        let pool = device.create_command_pool(&Default::default(), None)?;
        let all = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1),
        )?;
        let commands = all[0];
        device.begin_command_buffer(commands, &Default::default())?;
        device.cmd_bind_pipeline(commands, point, pipeline);
        device.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, &[]);
        device.cmd_push_constants(commands, layout, stage, 0, &EXPOSURE.to_ne_bytes());
        device.cmd_dispatch(commands, PIXELS as u32 / 64, 1, 1);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        device.cmd_pipeline_barrier(
            commands,
            vk::PipelineStageFlags::COMPUTE_SHADER,
            vk::PipelineStageFlags::HOST,
            Default::default(),
            &[barrier],
            &[],
            &[],
        );
        device.end_command_buffer(commands)?;
        device.queue_submit(
            device.get_device_queue(0, 0),
            &[vk::SubmitInfo::default().command_buffers(&all)],
            vk::Fence::null(),
        )?;
        Ok(device.device_wait_idle()?)
    }
}
