//! Names, labels, secondaries, threads and suspended render passes.

use std::thread;

use ash::vk::{
    self, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage, RenderingFlags,
};
use serde_json::json;
use spv_instrument_tests::usable_sets;

use crate::support::*;

#[test]
fn the_last_of_100_000_draws_is_named_like_the_first() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let graphics = Graphics::new(&gpu);
        gpu.name(graphics.stages[0].module, "terrain.vert");
        let [near, far] = ["near", "far"].map(|name| gpu.name(graphics.build(&gpu), name));
        gpu.draw(|commands| {
            gpu.name(commands, "scene");
            gpu.begin_label(commands, c"shadows");
            gpu.bind_points(commands, near);
            gpu.cmd_draw(commands, 5, 1, 0, 0);
            (2..100_000).for_each(|_| gpu.cmd_draw(commands, 0, 1, 0, 0));
            gpu.begin_label(commands, c"last");
            gpu.bind_points(commands, far);
            gpu.cmd_draw(commands, 5, 1, 0, 0);
            (0..2).for_each(|_| gpu.utils.cmd_end_debug_utils_label(commands));
        });
        let heard = gpu.heard();
        assert!(
            heard[1].starts_with("VUID-vkCmdDraw-None-02721: "),
            "{heard:?}"
        );
        assert!(
            heard[1].contains("binding 0 is buffer `corners`"),
            "{heard:?}"
        );
    });
    let command = |index, labels| json!({"name": "vkCmdDraw", "index": index, "labels": labels, "buffer": "scene"});
    app.exec()
        .expect(
            "/command",
            json!([
                command(0, vec!["shadows"]),
                command(99_999, vec!["shadows", "last"])
            ]),
        )
        .expect("/pipeline", json!(["near", "far"]))
        .expect("/shader/name", json!(["terrain.vert", "terrain.vert"]))
        .expect("/invocation", json!([[4, 0], [4, 0]]));
}

#[test]
fn each_of_100_000_dispatches_that_bind_anew_is_checked() {
    const FAULTY: [u32; 5] = [0, 127, 128, 65_530, 99_999];
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let kernel = Kernel::new(&gpu);
        gpu.run(|commands| {
            for index in 0..100_000 {
                let is_faulty = u32::from(FAULTY.contains(&index));
                kernel.bind(&gpu, commands, BREAKS * is_faulty);
                gpu.cmd_dispatch(commands, is_faulty, 1, 1);
            }
        });
    });
    app.exec()
        .expect("/command/index", json!(FAULTY))
        .expect_notices(&[]);
}

#[test]
fn every_command_of_a_very_long_buffer_is_checked_with_a_full_layout() {
    const FAULTY: [u32; 3] = [0, 39_000, 69_999];
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });

        let mut kernel = Kernel::new(&gpu);
        kernel.layout = gpu.layout(&vec![kernel.set_layout; variant().parse().unwrap()]);
        kernel.pipeline = gpu.compute(kernel.layout, kernel.stage);
        gpu.run(|commands| {
            kernel.bind(&gpu, commands, BREAKS);
            for index in 0..70_000 {
                gpu.cmd_dispatch(commands, FAULTY.contains(&index).into(), 1, 1);
            }
        });
        assert_eq!(kernel.sum.words(), [3 * BREAKS]);
    });
    app.exec_as(&usable_sets().to_string(), &[])
        .expect("/command/index", json!(FAULTY))
        .expect_notices(&[]);
}

#[test]
fn a_fault_among_very_many_alike_is_not_missed() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let kernel = Kernel::new(&gpu);
        let record = |number| {
            gpu.record_as(Level::SECONDARY, Usage::empty(), |commands| {
                kernel.bind(&gpu, commands, 0);
                (0..25_003).for_each(|_| gpu.cmd_dispatch(commands, 0, 1, 1));
                gpu.push(commands, kernel.layout, BREAKS * u32::from(number == 2));
                gpu.cmd_dispatch(commands, 1, 1, 1);
            })
        };
        gpu.run(|commands| gpu.cmd_execute_commands(commands, &[0, 1, 2].map(record)));
    });
    app.exec()
        .expect("/command/index", json!([25_003]))
        .expect_notices(&[]);
}

#[test]
fn labels_reach_from_the_queue_across_command_buffers_into_secondaries() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let secondary = gpu.record_as(Level::SECONDARY, Usage::empty(), |commands| {
            kernel.dispatch(&gpu, commands, BREAKS)
        });
        let opening = gpu.record(|commands| gpu.begin_label(commands, c"physics"));
        let closing = gpu.record(|commands| {
            gpu.begin_label(commands, c"cloth");
            gpu.cmd_execute_commands(commands, &[secondary]);
            (0..2).for_each(|_| gpu.utils.cmd_end_debug_utils_label(commands));
            kernel.dispatch(&gpu, commands, BREAKS);
        });
        gpu.utils.queue_begin_debug_utils_label(
            gpu.queue,
            &vk::DebugUtilsLabelEXT::default().label_name(c"frame"),
        );
        gpu.finish(&[opening]);
        gpu.finish(&[closing]);
        gpu.utils.queue_end_debug_utils_label(gpu.queue);
    });
    app.exec().expect(
        "/command/labels",
        json!([["frame"], ["frame", "physics", "cloth"]]),
    );
}

#[test]
fn secondaries_from_many_threads_each_keep_their_own_state() {
    let app = App::new(|| unsafe {
        let gpu = &Gpu::new();
        let pipeline = Graphics::new(gpu).build(gpu);
        let record = |vertices: u32| {
            gpu.record_as(Level::SECONDARY, Usage::RENDER_PASS_CONTINUE, |commands| {
                gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                gpu.cmd_bind_vertex_buffers(
                    commands,
                    0,
                    &[gpu.buffer(&vec![0; 2 * vertices as usize]).handle],
                    &[0],
                );
                (0..100).for_each(|_| gpu.cmd_draw(commands, vertices, 1, 0, 0));
                gpu.cmd_draw(commands, vertices + 1, 1, 0, 0);
            })
        };
        let secondaries: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (1..=8)
                .map(|vertices| scope.spawn(move || record(vertices)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        gpu.run(|commands| {
            gpu.bind_points(commands, pipeline);
            let flags = RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
            gpu.rendering(commands, flags, || {
                gpu.cmd_execute_commands(commands, &secondaries)
            });
        });
    });
    app.exec()
        .expect("/invocation/0", (1..=8).collect())
        .expect("/command/index", json!(vec![100; 8]));
}

#[test]
fn the_barrier_to_the_host_waits_until_a_suspended_pass_has_ended() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let pipeline = Graphics::new(&gpu).build(&gpu);
        let suspending = gpu.record(|commands| {
            gpu.bind_points(commands, pipeline);
            gpu.rendering(commands, RenderingFlags::SUSPENDING, || {
                gpu.cmd_draw(commands, 5, 1, 0, 0)
            });
        });
        let passing = gpu.record(|commands| {
            gpu.rendering(
                commands,
                RenderingFlags::RESUMING | RenderingFlags::SUSPENDING,
                || {},
            )
        });
        println!("resuming");
        let resuming =
            gpu.record(|commands| gpu.rendering(commands, RenderingFlags::RESUMING, || {}));
        gpu.finish(&[suspending, passing, resuming]);
    });
    let report = app.env("TRACE", 1).exec();
    report.expect("/check", json!(["vertex-fetch"]));
    let (before, after) = report.outcome.stdout.split_once("resuming").unwrap();
    assert_eq!(
        [before, after].map(|calls| calls.matches("vkCmdPipelineBarrier").count()),
        [0, 1]
    );
}

#[test]
fn a_frame_costs_one_push_a_command_and_one_barrier() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let kernel = Kernel::new(&gpu);
        let (pool, commands) = gpu.commands(Level::PRIMARY);
        for _ in 0..2 {
            println!("frame");
            gpu.reset_command_pool(pool, Default::default()).unwrap();
            gpu.begin_command_buffer(commands, &Default::default())
                .unwrap();
            kernel.bind(&gpu, commands, 1);
            (0..1000).for_each(|_| gpu.cmd_dispatch(commands, 1, 1, 1));
            gpu.end_command_buffer(commands).unwrap();
            gpu.finish(&[commands]);
        }
    });
    let stdout = app.env("TRACE", 1).exec().outcome.stdout;
    let frame = stdout.rsplit("frame\n").next().unwrap().lines();
    let calls = Vec::from_iter(frame);
    let mut expected = vec!["vkCmdBindDescriptorSets"];
    expected.extend(["vkCmdPushConstants"; 1 + 1000]);
    expected.extend(["vkCmdPipelineBarrier", "vkQueueSubmit", "vkWaitForFences"]);
    assert_eq!(calls, expected);
}

#[test]
fn a_command_that_the_layer_does_not_know_runs_with_an_address_and_is_said_to_be_unchecked() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let dispatch: vk::PFN_vkCmdDispatch = gpu.function(c"vkCmdDispatchFromTheFuture");
        if variant() == "only asks" {
            return;
        }
        let kernel = Kernel::new(&gpu);
        gpu.run(|commands| {
            kernel.bind(&gpu, commands, BREAKS);
            dispatch(commands, 1, 1, 1);
            kernel.dispatch(&gpu, commands, 1);
            gpu.push(commands, kernel.layout, BREAKS);
            dispatch(commands, 1, 1, 1);
        });
        assert_eq!(kernel.sum.words(), [1 + 2 * BREAKS]);
    });
    app.exec()
        .expect("", json!([]))
        .expect_notices(&["does not know vkCmdDispatchFromTheFuture"])
        .expect_gaps(&["unchecked-command"]);
    // Loaders such as volk ask for every command, which is no call.
    app.exec_as("only asks", &[])
        .expect_notices(&[])
        .outcome
        .expect_status(0);
}
