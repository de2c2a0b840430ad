//! The layer's settings, and the layer without `exec`.

use std::fs;

use ash::vk::ShaderStageFlags as Stages;
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

/// Breaks in a pipeline "sky", and then in a pipeline "sea" with a shader "waves".
unsafe fn sky_and_sea(gpu: &Gpu) {
    for (pipeline, shader) in [("sky", "clouds"), ("sea", "waves")] {
        let kernel = Kernel::new(gpu);
        gpu.name(kernel.pipeline, pipeline);
        gpu.name(kernel.stage.module, shader);
        kernel.run(gpu, BREAKS);
        println!("after {pipeline}");
    }
}

#[test]
fn alone_the_layer_tells_a_messenger_or_else_standard_error() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            messenger: variant() == "messenger",
            ..Config::default()
        });
        sky_and_sea(&gpu);
        println!("heard {}", gpu.heard().len());
        if variant() == "leak" {
            std::mem::forget(gpu);
        }
    });
    let summary = "2 errors, 0 warnings; 2 pipelines checked, 0 not checked";
    for variant in ["", "leak"] {
        app.run(variant, true).expect_status(0).expect_stderr(&[
            "error[debug-break]",
            "pipeline sea",
            summary,
        ]);
    }
    let outcome = app.run("messenger", true);
    outcome
        .expect_stdout(&["heard 2"])
        .expect_stderr(&[summary]);
    assert!(!outcome.stderr.contains("[debug-break]"), "{outcome}");
}

#[test]
fn the_environment_outranks_the_file_which_outranks_the_application() {
    let app = App::new(|| unsafe {
        let settings = &[
            (c"only", c"sky"),
            (c"format", c"json"),
            (c"output", c"out.json"),
        ];
        sky_and_sea(&Gpu::of(Config {
            settings,
            ..Config::default()
        }));
    });
    // Debian 12's loader would refuse the extension, which is newer than it.
    let app = app.env("VK_LOADER_DISABLE_INST_EXT_FILTER", 1);
    let report = |app: &App| {
        app.project.write("out.json", "");
        Report::new(app.run("", true), &app.project.read_text("out.json"))
    };
    report(&app)
        .expect("/pipeline", json!(["sky"]))
        .expect_notices(&[]);

    let file = "\u{feff}spv_instrument.only = wav # a shader\r\nother.key = 1\r\nspv_instrument.eager = perhaps\r\nspv_instrument.colour=1";
    app.project.write("vk_layer_settings.txt", file);
    report(&app)
        .expect("/pipeline", json!(["sea"]))
        .expect_notices(&["no setting `colour`", "eager = perhaps is ignored"]);

    let report = report(&app.env("VK_SPV_INSTRUMENT_ONLY", "^s"));
    report.expect("/pipeline", json!(["sky", "sea"]));
}

#[cfg(unix)]
#[test]
fn the_settings_file_is_the_one_that_khronos_layers_take() {
    let app = App::new(|| unsafe { sky_and_sea(&Gpu::new()) });
    let data = app.project.path("data");
    let app = app
        .env("XDG_DATA_HOME", data.display())
        .env("VK_LAYER_SETTINGS_PATH", "named");
    let add = |folder: &str, only: &str| {
        app.project.write(
            &format!("{folder}/vk_layer_settings.txt"),
            format!("spv_instrument.only = {only}"),
        );
        app.exec()
    };
    add(".", "sky").expect("/pipeline", json!(["sky"]));
    add("named", "sea")
        .expect("/pipeline", json!(["sea"]))
        .expect_notices(&[]);
    add("data/vulkan/settings.d", "sky|sea")
        .expect("/pipeline", json!(["sky", "sea"]))
        .expect_notices(&["VK_LAYER_SETTINGS_PATH is ignored"]);
}

#[test]
fn exec_passes_on_only_abort_dump_and_the_checks() {
    let app = App::new(|| unsafe { sky_and_sea(&Gpu::new()) });
    let report = app.exec_as("", &["--only=sea", "--dump=shaders"]);
    report.expect("/pipeline", json!(["sea"]));
    assert_eq!(report.summary()["commands_filtered"], 1);
    let hash = report.findings()[0]["shader"]["hash"].as_str().unwrap();
    assert_eq!(
        app.project
            .shader(&format!("shaders/{hash}.spv"))
            .validate()
            .manifest()["original_hash"],
        hash
    );
    assert!(
        app.project
            .shader(&format!("shaders/{hash}.original.spv"))
            .disassemble()
            .contains("DebugBreak")
    );

    app.exec_as("", &["--skip=debug-break"])
        .expect("", json!([]));

    let report = app.try_exec("", &["--abort"]);
    report.expect("/pipeline", json!(["sky"]));
    assert!(
        report.outcome.status > Some(1) && !report.outcome.stdout.contains("after sky"),
        "{}",
        report.outcome
    );
}

#[test]
fn robustness_makes_an_overrun_a_warning_which_can_be_denied_or_turned_off() {
    require!(extension("VK_EXT_pipeline_robustness"));
    let app = App::new(|| unsafe {
        let extensions = &["VK_EXT_pipeline_robustness"];
        let gpu = Gpu::of(Config {
            robust: variant() == "device",
            extensions,
            ..Config::default()
        });
        let pipeline = Graphics {
            robust: variant() == "pipeline",
            ..Graphics::new(&gpu)
        }
        .build(&gpu);
        gpu.draw(|commands| {
            gpu.bind_points(commands, pipeline);
            gpu.cmd_draw(commands, 5, 1, 0, 0);
        });
    });
    app.exec().expect("/severity", json!(["error"]));
    for variant in ["device", "pipeline"] {
        let report = app.exec_as(variant, &["--strict=false"]);
        assert_eq!(
            report.expect("", json!([])).summary()["pipelines_robust"],
            1
        );
        assert!(
            report.summary()["message"]
                .as_str()
                .unwrap()
                .contains("--strict")
        );
        for options in [&[][..], &["--strict"], &["--deny=image-bounds"]] {
            app.exec_as(variant, options)
                .expect("/severity", json!(["warning"]));
        }
        for deny in ["--deny=warnings", "--deny=nan-output,vertex-fetch"] {
            let report = app.try_exec(variant, &[deny]);
            report
                .expect("/denied", json!([true]))
                .outcome
                .expect_status(1);
            assert_eq!(report.summary()["verdict"], "failed");
        }
    }
}

#[test]
fn breakpoints_printf_and_coverage_reach_exec() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "#extension GL_EXT_debug_printf : require
            void greet() { debugPrintfEXT(\"hello\"); }
            void main() { greet(); }";
        let kernel = Kernel::new(&gpu);
        let kernel = Kernel {
            pipeline: gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source)),
            ..kernel
        };
        (0..2).for_each(|_| gpu.run(|commands| kernel.dispatch(&gpu, commands, 0)));
    });
    app.exec().expect("/message", json!(["hello", "hello"]));
    for (flag, hits) in [("--break=greet", 2), ("--tbreak=greet", 1)] {
        let report = app.exec_as("", &[flag, "--break=absent", "--skip=printf"]);
        report.expect("/check", json!(vec!["breakpoint"; hits]));
        assert_eq!(report.summary()["pending_breakpoints"], json!(["absent"]));
    }
    app.exec_as("", &["--coverage=exec.lcov"]);
    let app = app.env("VK_SPV_INSTRUMENT_COVERAGE", "alone.lcov");
    app.run("", true).expect_status(0);
    for file in ["exec.lcov", "alone.lcov"] {
        assert!(
            fs::read_to_string(app.project.path(file))
                .unwrap()
                .contains("FNDA:2,greet")
        );
    }
}

#[test]
fn only_a_hash_leaves_other_shaders_as_they_are() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (first, other) = (
            Kernel::new(&gpu),
            gpu.stage(Stages::COMPUTE, &kernel_source(0, 0).replace("13", "14")),
        );
        let second = Kernel {
            pipeline: gpu.compute(first.layout, other),
            ..first
        };
        gpu.name(second.pipeline, &variant());
        first.run(&gpu, BREAKS);
        second.run(&gpu, 14);
    });
    let all = app.exec();
    let [first, second] = [0, 1].map(|nth| all.findings()[nth]["shader"]["hash"].as_str().unwrap());
    let report = app.exec_as("", &["--only", first, "--dump=shaders"]);
    report.expect("/shader/hash", json!([first]));
    assert_eq!(report.summary()["commands_filtered"], 1);
    let is_instrumented = |hash: &str| {
        let file = fs::read(app.project.path(&format!("shaders/{hash}.spv")));
        file.is_ok_and(|bytes| bytes != app.project.read(&format!("shaders/{hash}.original.spv")))
    };
    assert_eq!([first, second].map(is_instrumented), [true, false]);

    // A name that comes too late to be checked is not passed over in silence.
    app.exec_as("0123456789", &["--only=0123456789"])
        .expect("", json!([]))
        .expect_notices(&["taken for a shader's hash"]);
    app.exec_as("0123456789", &["--only=[0]123456789"])
        .expect("/shader/hash", json!([second]));
}

#[test]
fn a_pipeline_that_only_leaves_out_runs_its_own_code() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let source =
            kernel_source(0, 0).replace("atomicAdd(sum, value)", "sum = 7 / (value - 13) + 1");
        let divides = Kernel {
            pipeline: gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, &source)),
            ..kernel
        };
        gpu.name(kernel.pipeline, "sea");
        gpu.run(|commands| divides.dispatch(&gpu, commands, BREAKS));
        println!("gives {}", kernel.sum.words()[0]);
        kernel.run(&gpu, BREAKS);
    });
    let result = |stdout: &str| {
        stdout
            .lines()
            .find(|line| line.contains("gives"))
            .unwrap()
            .to_owned()
    };
    let filtered = app.exec_as("", &["--only=sea"]);
    filtered.expect("/pipeline", json!(["sea"]));
    assert_eq!(
        result(&filtered.outcome.stdout),
        result(&app.run("", false).stdout)
    );
}
