//! Findings survive however the program ends.
#![cfg(unix)]

use std::time::{Duration, Instant};
use std::{fs, process, ptr, thread};

use ash::vk::{self, PipelineStageFlags2 as After};
use serde_json::json;
use spv_instrument_tests::Outcome;

use crate::support::*;

unsafe extern "C" {
    safe fn _exit(status: i32) -> !;
    safe fn raise(signal: i32) -> i32;
}

const SIGTERM: i32 = 15;

/// Ends the process without another Vulkan call.
fn end(how: &str) -> ! {
    match how {
        "_exit" => _exit(0),
        "abort" => process::abort(),
        "SIGTERM" => _ = raise(SIGTERM),
        _ => {}
    }
    process::exit(0)
}

/// Waits until the report has `text`, with no Vulkan call.
fn await_report(text: &str) {
    let start = Instant::now();
    while !fs::read_to_string("report.json").unwrap().contains(text) {
        assert!(start.elapsed().as_secs() < 60, "{text} never came");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Submits the kernel, and learns through mapped memory alone that it has run.
unsafe fn run_unobserved(gpu: &Gpu, value: u32, fence: vk::Fence) {
    let kernel = Kernel::new(gpu);
    gpu.submit(
        &[gpu.record(|commands| kernel.dispatch(gpu, commands, value))],
        fence,
    );
    while ptr::read_volatile(kernel.sum.words().as_ptr()) != value {
        thread::yield_now();
    }
}

#[test]
fn a_finding_arrives_though_the_program_never_waits() {
    let app = App::new(|| unsafe {
        let (gpu, how) = (Gpu::new(), variant());
        let fence = if how == "abort" {
            gpu.fence()
        } else {
            vk::Fence::null()
        };
        run_unobserved(&gpu, BREAKS, fence);
        if how != "return" {
            await_report("debug-break");
        }
        assert!(
            gpu.heard().is_empty(),
            "a messenger ran on the layer's thread"
        );
        end(&how);
    });
    for (how, status) in [
        ("return", 1),
        ("_exit", 1),
        ("abort", 134),
        ("SIGTERM", 143),
    ] {
        let report = app.try_exec(how, &[]);
        report
            .expect("/check", json!(["debug-break"]))
            .outcome
            .expect_status(status);
        assert_eq!(report.summary()["verdict"], "failed");
    }

    let app = app
        .env("VK_SPV_INSTRUMENT_OUTPUT", "report.json")
        .env("VK_SPV_INSTRUMENT_FORMAT", "json");
    for how in ["return", "_exit"] {
        app.project.write("report.json", "");
        let outcome = app.run(how, true);
        Report::new(outcome, &app.project.read_text("report.json"))
            .expect("/check", json!(["debug-break"]));
    }
    // Its messenger was never called, so the finding must show elsewhere.
    app.run("return", true).expect_stderr(&["debug-break"]);
}

#[test]
fn clean_work_that_the_program_never_waits_for_passes() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let commands = gpu.record(|commands| kernel.dispatch(&gpu, commands, 1));
        match variant().as_str() {
            "_exit" => gpu.finish(&[commands]),
            _ => run_unobserved(&gpu, 1, vk::Fence::null()),
        }
        end(&variant());
    });
    for how in ["return", "_exit"] {
        app.exec_as(how, &[])
            .expect_notices(&[])
            .outcome
            .expect_status(0);
    }
}

#[test]
fn work_that_never_starts_is_named_or_at_least_counted() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let kernel = Kernel::new(&gpu);
        gpu.name(kernel.pipeline, "starved");
        let commands = gpu.name(
            gpu.record(|commands| kernel.dispatch(&gpu, commands, 1)),
            "frame",
        );
        gpu.submit_between(commands, gpu.timeline(), [1, 2], After::ALL_COMMANDS);
        end(&variant());
    });
    let named = "submission #0 (command buffer `frame` with pipeline `starved`) never ended";
    let report = app.try_exec("return", &[]);
    report
        .expect_notices(&[named])
        .expect_gaps(&["results-unread"])
        .outcome
        .expect_status(3);
    app.try_exec("_exit", &[])
        .expect_gaps(&["results-unread"])
        .outcome
        .expect_status(3);
    app.run("return", true)
        .expect_stderr(&[named, "verdict: incomplete"]);
}

#[test]
fn a_submission_that_hangs_is_named_with_its_findings_and_coverage() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        let first = Kernel::new(&gpu);
        let source = "layout(binding = 0) coherent buffer Sum { uint sum; };
            void spin() { while (atomicOr(sum, 0u) != 99) {} }
            void main() { spin(); }";
        let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, source);
        let second = Kernel {
            pipeline: gpu.name(gpu.compute(first.layout, stage), "spinner"),
            ..first
        };
        let commands = gpu.record(|commands| {
            first.dispatch(&gpu, commands, BREAKS);
            second.bind(&gpu, commands, 0);
            // Some drivers end each loop after 65,535 rounds.
            gpu.cmd_dispatch(commands, 65_535, 1000, 1);
        });
        gpu.submit(&[commands], vk::Fence::null());
        await_report("debug-break");
        // Coverage has no line of its own to wait for.
        thread::sleep(Duration::from_secs(3));
        end("SIGTERM");
    });
    let report = app.try_exec("", &["--coverage=hang.lcov"]);
    report
        .expect("/check", json!(["debug-break"]))
        .expect("/hits", json!([null]))
        .expect_notices(&["pipeline `spinner`) never ended", "ended by SIGTERM"]);
    let coverage = app.project.read_text("hang.lcov");
    assert!(
        coverage.contains(",spin\n") && !coverage.contains("FNDA:0,spin"),
        "{coverage}"
    );
}

#[test]
fn a_crash_is_named_and_is_an_error_in_every_format() {
    let project = spv_instrument_tests::Project::new();
    let exec = |format: &str| {
        let args = [
            "exec",
            "--format",
            format,
            "--output=report",
            "--html=page.html",
            "sh",
            "-c",
            "kill -SEGV $$",
        ];
        let outcome = Outcome::of(project.command().args(args));
        outcome.expect_status(139);
        project.read_text("report")
    };
    for format in ["text", "json", "github"] {
        let report = exec(format);
        assert!(
            report.contains("ended by SIGSEGV") && report.contains("verdict: failed"),
            "{report}"
        );
    }
    assert!(exec("junit").contains(r#"<error message="the program was ended by SIGSEGV""#));
    let sarif: serde_json::Value = serde_json::from_str(&exec("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert!(
        result["level"] == "error"
            && result["message"]["text"] == "the program was ended by SIGSEGV",
        "{sarif}"
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "sh"
    );
    let page = project.read_text("page.html");
    assert!(page.contains("spv-instrument: failed") && page.contains("<article class=error>"));
}
