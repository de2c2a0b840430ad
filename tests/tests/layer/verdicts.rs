//! A run in which something went unchecked does not pass.

use ash::vk;
use serde_json::json;
use spv_instrument_tests::{Outcome, Project, binary};

use crate::support::*;

fn clean_kernel() -> App {
    App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        gpu.name(kernel.pipeline, "sum");
        kernel.run(&gpu, 1);
    })
}

#[test]
fn every_format_says_that_no_process_loaded_the_layer() {
    let project = Project::new();
    let exec = |format: &str, more: &[&str], status| {
        let mut command = project.command();
        command
            .args([
                "exec",
                "--format",
                format,
                "--output=report",
                "--html=page.html",
            ])
            .args(more);
        Outcome::of(command.arg(binary()).arg("--version")).expect_status(status);
        project.read_text("report")
    };
    for (format, text) in [
        (
            "text",
            "verdict: incomplete\n  no process loaded the layer; see that",
        ),
        (
            "json",
            r#""verdict":"incomplete","gaps":["layer-not-loaded"]"#,
        ),
        ("github", "::error title=incomplete::no process"),
        ("junit", r#"<error message="incomplete: no process"#),
        ("sarif", r#""executionSuccessful": false"#),
    ] {
        let report = exec(format, &[], 3);
        assert!(report.contains(text), "{report}");
        assert!(
            project
                .read_text("page.html")
                .contains("spv-instrument: incomplete")
        );
        let allowed = exec(format, &["--allow-unchecked"], 0);
        assert!(
            allowed.contains("incomplete")
                && !allowed.contains("<error")
                && !allowed.contains("::error"),
            "{allowed}"
        );
    }
}

#[test]
fn an_unchecked_pipeline_counts_once_it_has_run() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let checked = Kernel::new(&gpu);
        gpu.name(checked.pipeline, "checked");
        checked.run(&gpu, 1);
        fail_call(
            "vkCreateComputePipelines",
            0,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        );
        let unchecked = Kernel::new(&gpu);
        let commands = gpu.record(|commands| unchecked.dispatch(&gpu, commands, BREAKS));
        if variant() == "runs" {
            gpu.finish(&[commands]);
        }
    });
    app.exec_as("runs", &[])
        .expect_gaps(&["unchecked-pipeline"]);
    for (variant, options) in [("records", &[][..]), ("runs", &["--only=checked"])] {
        app.exec_as(variant, options)
            .expect_pipelines(1, 1)
            .outcome
            .expect_status(0);
    }
}

#[test]
fn only_must_match_something_that_ran() {
    let app = clean_kernel();
    app.try_exec("", &["--only=product"])
        .expect_gaps(&["nothing-selected"])
        .outcome
        .expect_status(3);
    app.exec_as("", &["--only=sum"]).outcome.expect_status(0);
}

#[test]
fn a_settings_file_is_named_and_cannot_turn_every_check_off_unnoticed() {
    let app = clean_kernel();
    assert_eq!(app.exec().summary()["settings_files"], json!([]));
    for setting in ["checks = none", "skip = all"] {
        let file = app
            .project
            .write("vk_layer_settings.txt", format!("spv_instrument.{setting}"));
        let report = app.try_exec("", &[]);
        report.expect_gaps(&["no-checks"]).outcome.expect_status(3);
        let named = report.summary()["settings_files"][0].as_str().unwrap();
        assert!(same_name(named, &file), "{named}");
        assert!(
            report.summary()["message"]
                .as_str()
                .unwrap()
                .contains(named)
        );
        app.exec_as("", &["--checks=none"]).outcome.expect_status(0);
    }
}

fn same_name(named: &str, file: &std::path::Path) -> bool {
    std::fs::canonicalize(named).unwrap() == file.canonicalize().unwrap()
}

#[test]
fn lost_lines_make_a_run_incomplete() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "#extension GL_EXT_debug_printf : require
            void main() { for (int i = 0; i < 100; i++) debugPrintfEXT(\"%d\", i); }";
        let kernel = Kernel::new(&gpu);
        let pipeline = gpu.compute(
            kernel.layout,
            gpu.stage(vk::ShaderStageFlags::COMPUTE, source),
        );
        gpu.run(|commands| Kernel { pipeline, ..kernel }.dispatch(&gpu, commands, 0));
    });
    app.try_exec("", &["--printf-bytes=320"])
        .expect_gaps(&["results-lost"])
        .outcome
        .expect_status(3);
    app.exec().outcome.expect_status(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_may_not_outlive_the_program() {
    let app = clean_kernel();
    let exec = |script: &str| {
        let mut command = app.project.command();
        command.args([
            "exec",
            "--format=json",
            "--output=report.json",
            "sh",
            "-c",
            script,
            "sh",
        ]);
        let outcome = Outcome::of(app.prepare(&mut command, "").args(app.words()));
        Report::new(outcome, &app.project.read_text("report.json"))
    };
    let late = r#""$@"; (while [ ! -e done ] && [ -e report.json ]; do sleep 0.1; done) >/dev/null 2>&1 &"#;
    exec(late)
        .expect_gaps(&["child-outlived"])
        .outcome
        .expect_status(3);
    app.project.write("done", "");
    exec(r#""$@" & wait"#).outcome.expect_status(0);
}
