//! When findings are delivered.

use std::ffi::CStr;

use ash::vk::{
    self, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage,
    PipelineStageFlags2 as After,
};
use serde_json::json;

use crate::support::*;

/// Records a dispatch that breaks, under a label that keeps it from being a repeat.
unsafe fn breaking(gpu: &Gpu, kernel: &Kernel, usage: Usage, label: &CStr) -> vk::CommandBuffer {
    gpu.record_as(Level::PRIMARY, usage, |commands| {
        gpu.begin_label(commands, label);
        kernel.dispatch(gpu, commands, BREAKS);
        gpu.utils.cmd_end_debug_utils_label(commands);
    })
}

#[test]
fn a_finding_arrives_in_the_call_that_tells_of_the_end_of_the_work() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let check = |label, learn: &dyn Fn(vk::Fence, vk::Semaphore)| {
            let (fence, semaphore) = (gpu.fence(), gpu.timeline());
            gpu.submit_between(
                breaking(&gpu, &kernel, Usage::empty(), label),
                semaphore,
                [0, 1],
                After::ALL_COMMANDS,
            );
            gpu.submit(&[], fence);
            assert_eq!(gpu.heard().len(), 0, "{label:?}");
            learn(fence, semaphore);
            assert_eq!(gpu.heard().len(), 1, "{label:?}");
            assert!(
                std::fs::read_to_string("report.json")
                    .unwrap()
                    .contains(label.to_str().unwrap())
            );
            gpu.device_wait_idle().unwrap();
        };
        check(c"queue idle", &|_, _| {
            gpu.queue_wait_idle(gpu.queue).unwrap()
        });
        check(c"device idle", &|_, _| gpu.device_wait_idle().unwrap());
        check(c"any fence", &|fence, _| {
            gpu.wait_for_fences(&[gpu.fence(), fence], false, u64::MAX)
                .unwrap()
        });
        check(c"fence status", &|fence, _| {
            while !gpu.get_fence_status(fence).unwrap() {}
        });
        check(c"semaphore wait", &|_, semaphore| {
            gpu.wait_for(semaphore, 1)
        });
        check(c"semaphore value", &|_, semaphore| {
            while gpu.get_semaphore_counter_value(semaphore).unwrap() < 1 {}
        });
        check(c"any semaphore", &|_, semaphore| {
            let semaphores = [gpu.timeline(), semaphore];
            let info = vk::SemaphoreWaitInfo::default()
                .flags(vk::SemaphoreWaitFlags::ANY)
                .semaphores(&semaphores)
                .values(&[1, 1]);
            gpu.wait_semaphores(&info, u64::MAX).unwrap();
        });
    });
    assert_eq!(app.exec().summary()["errors"], 7);
}

#[test]
fn work_may_be_submitted_before_what_it_waits_for() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (kernel, semaphore) = (Kernel::new(&gpu), gpu.timeline());
        gpu.submit_between(
            breaking(&gpu, &kernel, Usage::empty(), c"first"),
            semaphore,
            [1, 2],
            After::ALL_COMMANDS,
        );
        gpu.submit_between(
            breaking(&gpu, &kernel, Usage::empty(), c"second"),
            semaphore,
            [3, 4],
            After::COMPUTE_SHADER,
        );
        for value in [1, 3] {
            gpu.signal(semaphore, value);
            gpu.wait_for(semaphore, value + 1);
            assert_eq!(gpu.heard().len(), 1);
        }
        gpu.device_wait_idle().unwrap();
    });
    let report = app.exec();
    report.expect("/command/labels/0", json!(["first", "second"]));
    assert_eq!(report.summary()["repeats"], 0);
}

#[test]
fn a_set_event_shows_what_has_run_and_does_not_end_work_that_still_waits() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (kernel, semaphore) = (Kernel::new(&gpu), gpu.timeline());
        let event = gpu.create_event(&Default::default(), None).unwrap();
        gpu.defer(move |gpu| gpu.destroy_event(event, None));
        let early = gpu.record(|commands| {
            kernel.dispatch(&gpu, commands, BREAKS);
            gpu.cmd_set_event(commands, event, vk::PipelineStageFlags::ALL_COMMANDS);
        });
        gpu.submit(&[early], vk::Fence::null());
        let gated = breaking(&gpu, &kernel, Usage::empty(), c"gated");
        gpu.submit_between(gated, semaphore, [1, 2], After::ALL_COMMANDS);
        gpu.submit_between(gpu.record(|_| {}), semaphore, [2, 3], After::ALL_COMMANDS);

        while !gpu.get_event_status(event).unwrap() {}
        assert_eq!(gpu.heard().len(), 1);
        gpu.signal(semaphore, 1);
        gpu.wait_for(semaphore, 3);
        assert_eq!(gpu.heard().len(), 1);
        gpu.device_wait_idle().unwrap();
    });
    assert_eq!(app.exec().summary()["errors"], 2);
}

#[test]
fn a_repeat_in_every_frame_is_printed_once_and_counted() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let commands = breaking(&gpu, &kernel, Usage::empty(), c"frame 1");
        (0..5).for_each(|_| gpu.finish(&[commands]));
        gpu.finish(&[breaking(&gpu, &kernel, Usage::empty(), c"frame 2")]);
        assert_eq!(gpu.heard().len(), 1);
    });
    let report = app.exec();
    report.expect("/hits", json!([1]));
    assert_eq!(report.summary()["repeats"], 5);
}

#[test]
fn a_submission_that_is_read_in_parts_does_not_repeat_itself() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let [kernel, waiter] = [(); 2].map(|()| Kernel::new(&gpu));
        let source = "layout(binding = 0) coherent buffer Flag { uint flag; };
            void main() { while (atomicOr(flag, 0u) == 0) {} }";
        let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, source);
        let waiter = Kernel {
            pipeline: gpu.compute(waiter.layout, stage),
            ..waiter
        };
        let event = gpu.create_event(&Default::default(), None).unwrap();
        gpu.defer(move |gpu| gpu.destroy_event(event, None));
        let early = gpu.record(|commands| {
            kernel.dispatch(&gpu, commands, BREAKS);
            gpu.cmd_set_event(commands, event, vk::PipelineStageFlags::ALL_COMMANDS);
        });
        let wait = gpu.record(|commands| waiter.dispatch(&gpu, commands, 0));
        let late = gpu.record(|commands| kernel.dispatch(&gpu, commands, BREAKS));
        gpu.submit(&[early, wait, late], vk::Fence::null());
        while !gpu.get_event_status(event).unwrap() {}
        waiter.sum.words()[0] = 1;
        gpu.device_wait_idle().unwrap();
    });
    assert_eq!(app.exec().summary()["errors"], 2);
}

#[test]
fn a_resubmitted_command_buffer_reports_each_execution_on_its_own() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (pipeline, arguments) = (Graphics::new(&gpu).build(&gpu), gpu.buffer(&[0, 1, 0, 0]));
        let commands = gpu.record(|commands| {
            gpu.bind_points(commands, pipeline);
            gpu.rendering(commands, Default::default(), || {
                gpu.cmd_draw_indirect(commands, arguments.handle, 0, 1, 16)
            });
        });
        for vertices in [4, 5, 4, 4] {
            arguments.words()[0] = vertices;
            gpu.finish(&[commands]);
            assert_eq!(gpu.heard().len(), usize::from(vertices == 5));
        }
    });
    assert_eq!(app.exec().summary()["repeats"], 0);
}

#[test]
fn simultaneous_executions_share_their_results_and_the_first_is_not_held_back() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (kernel, semaphore) = (Kernel::new(&gpu), gpu.timeline());
        let commands = breaking(&gpu, &kernel, Usage::SIMULTANEOUS_USE, c"shared");
        gpu.submit_between(commands, semaphore, [0, 1], After::ALL_COMMANDS);
        gpu.submit_between(commands, semaphore, [2, 3], After::ALL_COMMANDS);
        gpu.wait_for(semaphore, 1);
        assert_eq!(gpu.heard().len(), 1);
        gpu.signal(semaphore, 2);
        gpu.wait_for(semaphore, 3);
        assert_eq!(kernel.sum.words(), [2 * BREAKS]);
    });
    app.exec()
        .expect("/check", json!(["debug-break"]))
        .expect_notices(&[]);
}

#[test]
fn work_whose_end_the_layer_did_not_see_is_read_when_its_commands_are_used_again() {
    let app = App::new(|| unsafe {
        // The faulty layer waits and then says that it timed out, as if the news came another way.
        let gpu = Gpu::faulty();
        let kernel = Kernel::new(&gpu);
        let (pool, commands) = gpu.commands(Level::PRIMARY);
        gpu.begin_command_buffer(commands, &Default::default())
            .unwrap();
        kernel.dispatch(&gpu, commands, BREAKS);
        gpu.end_command_buffer(commands).unwrap();
        let fence = gpu.fence();
        gpu.submit(&[commands], fence);
        fail_call("vkWaitForFences", 0, vk::Result::TIMEOUT);
        assert_eq!(
            gpu.wait_for_fences(&[fence], true, u64::MAX),
            Err(vk::Result::TIMEOUT)
        );
        assert_eq!(gpu.heard().len(), 0);
        match variant().as_str() {
            "reset" => gpu
                .reset_command_buffer(commands, Default::default())
                .unwrap(),
            "reset pool" => gpu.reset_command_pool(pool, Default::default()).unwrap(),
            "begin" => gpu
                .begin_command_buffer(commands, &Default::default())
                .unwrap(),
            "free" => gpu.free_command_buffers(pool, &[commands]),
            "resubmit" => gpu.submit(&[commands], vk::Fence::null()),
            _ => gpu.clean_up(),
        }
        assert_eq!(gpu.heard().len(), 1);
        gpu.device_wait_idle().unwrap();
    });
    for variant in [
        "reset",
        "reset pool",
        "begin",
        "free",
        "resubmit",
        "destroy",
    ] {
        app.exec_as(variant, &[])
            .expect("/check", json!(["debug-break"]));
    }
}

#[test]
fn a_lost_device_still_gives_up_its_findings() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let fence = gpu.fence();
        gpu.submit(
            &[breaking(&gpu, &Kernel::new(&gpu), Usage::empty(), c"fatal")],
            fence,
        );
        fail_call("vkWaitForFences", 0, vk::Result::ERROR_DEVICE_LOST);
        assert_eq!(
            gpu.wait_for_fences(&[fence], true, u64::MAX),
            Err(vk::Result::ERROR_DEVICE_LOST)
        );
        assert!(gpu.heard()[0].contains("debug-break"));
    });
    app.exec()
        .expect("/check", json!(["debug-break"]))
        .expect_notices(&["the device was lost before submission #0"]);
}

#[test]
fn devices_on_several_threads_are_kept_apart() {
    let app = App::new(|| unsafe {
        let gpus = [Gpu::new(), Gpu::new(), Gpu::new()];
        std::thread::scope(|scope| {
            for (gpu, value) in gpus.iter().zip([1, BREAKS, 2]) {
                scope.spawn(move || {
                    let kernel = Kernel::new(gpu);
                    gpu.name(kernel.pipeline, &format!("adds {value}"));
                    (0..20).for_each(|_| kernel.run(gpu, value));
                });
            }
        });
    });
    app.exec()
        .expect("/pipeline", json!(["adds 13"]))
        .expect_pipelines(3, 0);
}

/// The heap in use, which unlike resident memory does not depend on how it is fragmented.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn heap_kib() -> usize {
    #[repr(C)]
    struct Statistics {
        _free: [usize; 4],
        mapped: usize,
        _unused: [usize; 2],
        allocated: usize,
        _rest: [usize; 2],
    }
    unsafe extern "C" {
        safe fn mallinfo2() -> Statistics;
    }
    let statistics = mallinfo2();
    (statistics.mapped + statistics.allocated) / 1024
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn ten_thousand_frames_that_make_and_destroy_everything_leave_memory_flat() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let words = gpu.compile(
            vk::ShaderStageFlags::COMPUTE,
            "void main() { debugBreak(); }",
        );
        let module = gpu
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
            .unwrap();
        let lasting = Stage::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        let after = |frames: u32| {
            let mut least = usize::MAX;
            for frame in 0..frames {
                // An unoptimized instrumenter is too slow for a new module in every frame.
                let fresh =
                    (frame % 100 == 0).then(|| gpu.stage_of(vk::ShaderStageFlags::COMPUTE, &words));
                let pipeline = gpu.compute(gpu.layout(&[]), fresh.unwrap_or(lasting));
                gpu.address(gpu.buffer(&[0]));
                let commands = gpu.record(|commands| {
                    gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                    // The driver compiles a pipeline when it first has work, which is slow.
                    gpu.cmd_dispatch(commands, u32::from(frame == 0), 1, 1);
                });
                gpu.finish(&[commands]);
                gpu.clean_up();
                // The driver frees some of a submission's memory after the wait has returned.
                if frames - frame <= 50 {
                    least = least.min(heap_kib());
                }
            }
            least
        };
        let (early, late) = (after(2000), after(8000));
        println!("growth {}", late.saturating_sub(early));
        gpu.destroy_shader_module(module, None);
    });
    // The allocator counts what its threads have cached as in use, which varies from run to run.
    let app = app.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    let growth = |stdout: &str| -> u64 {
        stdout
            .split_once("growth")
            .unwrap()
            .1
            .trim()
            .parse()
            .unwrap()
    };
    // The driver itself keeps a little of each pipeline.
    let plain = growth(&app.run("", false).expect_status(0).stdout);
    let report = app.exec();
    let layered = growth(&report.outcome.stdout);
    assert!(layered < plain + 128, "{layered} KiB against {plain} KiB");
    report.expect_pipelines(10_000, 0);
    assert_eq!(report.summary()["repeats"], 1);
}
