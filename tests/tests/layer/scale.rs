//! Very many command buffers, buffers and pending submissions.

use std::process::Command;
use std::{fs, os::unix::process::parent_id};

use ash::vk::{
    self, CommandBuffer, DescriptorType as Type, PipelineStageFlags2 as After,
    ShaderStageFlags as Stages,
};
use serde_json::json;
use spv_instrument_tests::{feature, require};

use crate::support::*;

const UNVALIDATED: fn() -> Config = || Config {
    validation: false,
    messenger: false,
    ..Config::default()
};

fn peak_megabytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next();
    peak.unwrap().parse::<u64>().unwrap() / 1024
}

/// Command buffers of one pool, each recorded by `record` from its number.
unsafe fn record_many(
    gpu: &Gpu,
    count: u32,
    record: impl Fn(CommandBuffer, u32),
) -> Vec<CommandBuffer> {
    let (pool, _) = gpu.commands(vk::CommandBufferLevel::PRIMARY);
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(pool)
        .command_buffer_count(count);
    let buffers = gpu.allocate_command_buffers(&info).unwrap();
    for (&commands, number) in buffers.iter().zip(0..) {
        gpu.begin_command_buffer(commands, &Default::default())
            .unwrap();
        record(commands, number);
        gpu.end_command_buffer(commands).unwrap();
    }
    buffers
}

#[test]
fn a_printf_takes_no_memory_for_each_command_buffer_and_loses_no_line() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(UNVALIDATED());
        let source = "#extension GL_EXT_debug_printf : require
            layout(push_constant) uniform Push { uint value; };
            void main() { if (value % 20 == 1) debugPrintfEXT(\"%u %u\", value, gl_WorkGroupID.x); }";
        let mut kernel = Kernel::new(&gpu);
        kernel.pipeline = gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source));
        gpu.run(|commands| kernel.dispatch(&gpu, commands, 0));
        let before = peak_megabytes();
        let buffers = record_many(&gpu, 200, |commands, number| {
            kernel.bind(&gpu, commands, number);
            gpu.cmd_dispatch(commands, 2, 1, 1);
        });
        (0..2).for_each(|_| gpu.finish(&buffers));
        assert!(
            peak_megabytes() - before < 100,
            "{} MB",
            peak_megabytes() - before
        );
    });
    let lines = (1..200)
        .step_by(20)
        .flat_map(|number| [format!("{number} 0"), format!("{number} 1")]);
    let lines = Vec::from_iter(lines);
    app.exec()
        .expect("/message", json!([&lines[..], &lines].concat()))
        .expect_notices(&[]);
}

#[test]
fn fifty_thousand_small_command_buffers_are_all_checked() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(UNVALIDATED());
        let kernel = Kernel::new(&gpu);
        let buffers = record_many(&gpu, 50_000, |commands, number| {
            let is_faulty = [0, 49_999].contains(&number);
            kernel.bind(&gpu, commands, BREAKS);
            gpu.cmd_dispatch(commands, is_faulty.into(), 1, 1);
        });
        gpu.name(buffers[0], "first");
        gpu.name(buffers[49_999], "last");
        gpu.finish(&buffers);
    });
    app.exec()
        .expect("/command/buffer", json!(["first", "last"]))
        .expect_notices(&[]);
}

#[test]
fn the_address_table_holds_many_buffers_while_many_submissions_wait() {
    require!(feature("bufferDeviceAddress"));
    const PENDING: u32 = 2000;
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(UNVALIDATED());
        let source = "#extension GL_EXT_buffer_reference : require
            layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
            layout(push_constant) uniform Push { uint value; };
            layout(binding = 0) buffer Roots { Words roots[]; };
            void main() { roots[value].words[value == 1500 ? 4 : 3] = 7; }";
        let (mut kernel, roots) = (Kernel::new(&gpu), gpu.buffer(&[0; 2 * PENDING as usize]));
        kernel.pipeline = gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source));
        kernel.set = gpu.set(
            kernel.set_layout,
            Type::STORAGE_BUFFER,
            &roots.range(vk::WHOLE_SIZE),
        );
        // Its own address is never asked for, so only the small buffers in its memory are live.
        let memory = gpu.buffer(&vec![0; 102_000 * 64]);
        let add_buffer = |number: u64| {
            let info = vk::BufferCreateInfo::default()
                .size(16)
                .usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
            let buffer = gpu.create_buffer(&info, None).unwrap();
            gpu.defer(move |gpu| gpu.destroy_buffer(buffer, None));
            gpu.bind_buffer_memory(buffer, memory.memory, 256 * number)
                .unwrap();
            gpu.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
        };
        (u64::from(PENDING)..102_000).for_each(|number| _ = add_buffer(number));
        let buffers = record_many(&gpu, PENDING, |commands, number| {
            kernel.dispatch(&gpu, commands, number)
        });
        gpu.name(buffers[1500], "overrun");
        let semaphore = gpu.timeline();
        for (&commands, number) in buffers.iter().zip(0..) {
            gpu.submit_between(
                commands,
                semaphore,
                [number + 1, number + 2],
                After::ALL_COMMANDS,
            );
            bytemuck::cast_slice_mut(roots.words())[number as usize] = add_buffer(number);
        }
        gpu.signal(semaphore, 1);
        gpu.queue_wait_idle(gpu.queue).unwrap();
        let written = memory.words().iter().filter(|&&word| word == 7);
        assert_eq!(written.count(), PENDING as usize - 1);
    });
    app.exec()
        .expect("/command/buffer", json!(["overrun"]))
        .expect_notices(&[]);
}

#[test]
fn recording_and_making_pipelines_do_not_wait_for_exec() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(UNVALIDATED());
        let kernel = Kernel::new(&gpu);
        // A format that lacks its argument is skipped, with a notice.
        let stage = gpu.stage(
            Stages::COMPUTE,
            "#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT(\"%u\"); }",
        );
        let signal = |name: &str| {
            assert!(
                Command::new("kill")
                    .args([name, &parent_id().to_string()])
                    .status()
                    .unwrap()
                    .success()
            )
        };
        signal("-STOP");
        gpu.compute(kernel.layout, stage);
        // Each is counted, which is more than a socket holds.
        record_many(&gpu, 5000, |commands, _| kernel.dispatch(&gpu, commands, 1));
        signal("-CONT");
        gpu.name(kernel.pipeline, "chosen");
        kernel.run(&gpu, 1);
    });
    let report = app.exec_as("", &["--only=chosen"]);
    assert_eq!(
        report.expect_notices(&["was skipped"]).summary()["commands_filtered"],
        5000
    );
}
