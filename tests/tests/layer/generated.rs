//! Device-generated commands.

use ash::vk::{self, PipelineBindPoint, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

const EXTENSIONS: [&str; 2] = ["VK_EXT_device_generated_commands", "VK_KHR_maintenance5"];

#[repr(C)]
struct Token(u32, usize, u32);

#[repr(C)]
struct CommandsLayout(
    u32,
    Stages,
    u32,
    vk::PipelineLayout,
    u32,
    *const Newer<Token>,
);

#[repr(C)]
struct Generated(Stages, u64, u64, [u64; 2], [u64; 2], u32, u64, u32);

/// Records one generated dispatch of 2 workgroups, which first pushes any `constants` from byte 0.
unsafe fn generate(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    (pipeline, pipeline_layout): (vk::Pipeline, vk::PipelineLayout),
    constants: &[u32],
) {
    let create: unsafe extern "system" fn(
        vk::Device,
        &Newer<CommandsLayout>,
        usize,
        &mut u64,
    ) -> i32 = gpu.function(c"vkCreateIndirectCommandsLayoutEXT");
    let destroy: unsafe extern "system" fn(vk::Device, u64, usize) =
        gpu.function(c"vkDestroyIndirectCommandsLayoutEXT");
    let execute: unsafe extern "system" fn(vk::CommandBuffer, u32, &Newer<Generated>) =
        gpu.function(c"vkCmdExecuteGeneratedCommandsEXT");

    let size = size_of_val(constants) as u32;
    let range = vk::PushConstantRange::default()
        .stage_flags(Stages::COMPUTE)
        .size(size);
    let (push, dispatch) = (Token(1, (&raw const range) as usize, 0), Token(9, 0, size));
    let tokens = [push, dispatch].map(|token| Newer(1_000_572_007, 0, token));
    let tokens = &tokens[usize::from(constants.is_empty())..];
    let info = CommandsLayout(
        0,
        Stages::COMPUTE,
        size + 12,
        pipeline_layout,
        tokens.len() as u32,
        tokens.as_ptr(),
    );
    let mut layout = 0;
    create(
        gpu.device.handle(),
        &Newer(1_000_572_006, 0, info),
        0,
        &mut layout,
    );

    let mut usage = vk::BufferUsageFlags2CreateInfoKHR::default()
        .usage(vk::BufferUsageFlags2KHR::from_raw(1 << 31 | 1 << 17));
    let info = vk::BufferCreateInfo::default()
        .size(4096)
        .push_next(&mut usage);
    let scratch = gpu.create_buffer(&info, None).unwrap();
    let needs = gpu.get_buffer_memory_requirements(scratch);
    let mut flags =
        vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let allocation = vk::MemoryAllocateInfo::default()
        .allocation_size(needs.size)
        .memory_type_index(needs.memory_type_bits.trailing_zeros())
        .push_next(&mut flags);
    let memory = gpu.allocate_memory(&allocation, None).unwrap();
    gpu.bind_buffer_memory(scratch, memory, 0).unwrap();
    gpu.defer(move |gpu| {
        destroy(gpu.handle(), layout, 0);
        gpu.destroy_buffer(scratch, None);
        gpu.free_memory(memory, None);
    });

    let scratch =
        gpu.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(scratch));
    let arguments = [
        gpu.address(gpu.buffer(&[constants, &[2, 1, 1]].concat())),
        u64::from(size) + 12,
    ];
    let pipeline = Newer(1_000_572_013, 0, pipeline);
    let info = Generated(
        Stages::COMPUTE,
        0,
        layout,
        arguments,
        [scratch, 4096],
        1,
        0,
        0,
    );
    execute(
        commands,
        vk::FALSE,
        &Newer(1_000_572_004, (&raw const pipeline) as usize, info),
    );
}

#[test]
fn generated_commands_are_checked_unless_they_can_change_the_pipeline() {
    require!(extension(EXTENSIONS[0]));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&EXTENSIONS);
        let kernel = Kernel::new(&gpu);
        let mut bindable = vk::PipelineCreateFlags2CreateInfoKHR::default()
            .flags(vk::PipelineCreateFlags2KHR::from_raw(1 << 38));
        gpu.compute_of(
            vk::ComputePipelineCreateInfo::default()
                .layout(kernel.layout)
                .stage(kernel.stage)
                .push_next(&mut bindable),
        );
        gpu.run(|commands| {
            kernel.bind(&gpu, commands, BREAKS);
            generate(&gpu, commands, (kernel.pipeline, kernel.layout), &[]);
        });
        assert_eq!(kernel.sum.words(), [2 * BREAKS]);
    });
    app.exec()
        .expect("/command/name", json!(["vkCmdExecuteGeneratedCommandsEXT"]))
        .expect_notices(&["device-generated commands may bind it"]);
}

#[test]
fn generated_constants_arrive_and_only_those_over_the_address_leave_a_command_unchecked() {
    require!(extension(EXTENSIONS[0]));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&EXTENSIONS);
        let limits = gpu
            .instance
            .get_physical_device_properties(gpu.physical)
            .limits;
        let count = limits.max_push_constants_size / 4 - variant().parse::<u32>().unwrap();
        let source = format!(
            "layout(push_constant) uniform Push {{ uint words[{count}]; }};
            layout(binding = 0) buffer Sum {{ uint sum; }};
            void main() {{ atomicAdd(sum, words[{count} - 1]); debugBreak(); }}"
        );
        let kernel = Kernel::new(&gpu);
        let range = [vk::PushConstantRange::default()
            .stage_flags(Stages::COMPUTE)
            .size(4 * count)];
        let sets = [kernel.set_layout];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&range);
        let layout = gpu.create_pipeline_layout(&info, None).unwrap();
        gpu.defer(move |gpu| gpu.destroy_pipeline_layout(layout, None));
        let pipeline = gpu.compute(layout, gpu.stage(Stages::COMPUTE, &source));
        let fill = |word: u32| vec![word; count as usize];
        gpu.run(|commands| {
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(
                commands,
                PipelineBindPoint::COMPUTE,
                layout,
                0,
                &[kernel.set],
                &[],
            );
            gpu.cmd_push_constants(
                commands,
                layout,
                Stages::COMPUTE,
                0,
                bytemuck::cast_slice(&fill(1000)),
            );
            generate(&gpu, commands, (pipeline, layout), &fill(10));
            gpu.cmd_push_constants(
                commands,
                layout,
                Stages::COMPUTE,
                0,
                bytemuck::cast_slice(&fill(3)),
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(kernel.sum.words(), [2 * 10 + 3]);
    });
    app.exec_as("2", &[])
        .expect(
            "/command/name",
            json!(["vkCmdExecuteGeneratedCommandsEXT", "vkCmdDispatch"]),
        )
        .expect_notices(&[]);
    let report = app.exec_as("0", &[]);
    report.expect("/command/name", json!(["vkCmdDispatch"]));
    assert_eq!(report.summary()["commands_unchecked"], 1);
    assert!(report.summary()["gaps"].is_array());
}
