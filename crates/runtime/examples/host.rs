//! A Vulkan host that checks its own compute shader.
//!
//!     cargo run -p spv-instrument-runtime --example host -- COMPUTE.spv
//!
//! It dispatches one workgroup on the first device, and prints the findings. To keep this short, the
//! shader has no descriptors, and its input is one push constant: the `uint` 4.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs};

use ash::vk;
use spv_instrument_core::{Options, instrument, words};
use spv_instrument_report::{CommandKind, Draw, Line, Severity, Stage};
use spv_instrument_runtime::{Module, Readback, Recording, Runtime, Sizes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first set that the shader leaves free.
const RESERVED_SET: u32 = 0;
const INPUT: u32 = 4;

fn main() -> Result<ExitCode> {
    let path = env::args().nth(1).ok_or("usage: host COMPUTE.spv")?;

    // 1. Instrument the shader.
    let mut options = Options::default();
    options.set = Some(RESERVED_SET);
    let mut shader = instrument(&words(&fs::read(&path)?)?, &options)?;
    shader.manifest.name = Some(path);
    let module = Module::new(&Arc::new(shader.manifest), "main", Stage::Compute);

    // SAFETY: the system's loader is trusted, the shader is valid, and each object is destroyed
    // after its last use and before its parent.
    let readback = unsafe {
        let entry = ash::Entry::load()?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry.create_instance(&info, None)?;
        let physical = *instance
            .enumerate_physical_devices()?
            .first()
            .ok_or("no device")?;
        // A host that draws must also enable the features in `manifest.requires`.
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(physical, &info, None)?;

        // 2. Make one runtime for the device. It owns the buffers and the reserved set.
        let limits = instance.get_physical_device_properties(physical).limits;
        let memory = instance.get_physical_device_memory_properties(physical);
        let runtime = Runtime::new(&device, &limits, &memory, Sizes::default())?;
        let readback = dispatch(&device, &runtime, &shader.words, module.as_slice())?;

        drop(runtime);
        device.destroy_device(None);
        instance.destroy_instance(None);
        readback
    };

    let failed = readback
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Error);
    let findings = readback.findings.into_iter().map(Line::from);
    for line in findings.chain(readback.notices.into_iter().map(Line::from)) {
        println!("{}\n", line.to_text(false));
    }
    Ok(ExitCode::from(u8::from(failed)))
}

/// # Safety
/// `code` is a valid compute shader, and `runtime` is `device`'s.
unsafe fn dispatch(
    device: &ash::Device,
    runtime: &Arc<Runtime>,
    code: &[u32],
    modules: &[Arc<Module>],
) -> Result<Readback> {
    let (stage, point) = (
        vk::ShaderStageFlags::COMPUTE,
        vk::PipelineBindPoint::COMPUTE,
    );
    // SAFETY: the code is valid, the runtime is this device's, and nothing is destroyed until the device is idle.
    unsafe {
        // 3. Put the reserved set in the pipeline's layout.
        let sets = [runtime.set_layout()];
        let constants = [vk::PushConstantRange::default().stage_flags(stage).size(4)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let layout = device.create_pipeline_layout(&info.push_constant_ranges(&constants), None)?;
        let pipeline = create_pipeline(device, layout, code)?;

        let pool = device.create_command_pool(&Default::default(), None)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let buffers = device.allocate_command_buffers(&info.command_buffer_count(1))?;
        let commands = buffers[0];
        device.begin_command_buffer(commands, &Default::default())?;
        device.cmd_bind_pipeline(commands, point, pipeline);
        device.cmd_push_constants(commands, layout, stage, 0, &INPUT.to_ne_bytes());

        // 4. Keep a recording beside the command buffer, and tell it of each command.
        let mut recording = Recording::new(runtime);
        let command = Draw::new(CommandKind::Dispatch, 0, &[]);
        let binding = recording.push(command, modules, |_set, _binding| None)?;
        runtime.cmd_bind(commands, point, layout, RESERVED_SET, binding);
        device.cmd_dispatch(commands, 1, 1, 1);
        runtime.cmd_make_visible(commands);
        device.end_command_buffer(commands)?;

        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        device.queue_submit(device.get_device_queue(0, 0), &[submit], vk::Fence::null())?;
        device.device_wait_idle()?;
        device.destroy_command_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_pipeline_layout(layout, None);

        // 5. Read the findings once the work is done.
        Ok(recording.read())
    }
}

/// # Safety
/// `code` is a valid compute shader that fits `layout`.
unsafe fn create_pipeline(
    device: &ash::Device,
    layout: vk::PipelineLayout,
    code: &[u32],
) -> Result<vk::Pipeline> {
    // SAFETY: the code is valid, and fits the layout.
    unsafe {
        let module =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(layout);
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        device.destroy_shader_module(module, None);
        Ok(pipelines.map_err(|(_, error)| error)?[0])
    }
}
