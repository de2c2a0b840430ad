//! One bug gives one message, in files that several processes can share.

use std::ffi::CString;

use ash::vk::ShaderStageFlags as Stages;
use serde_json::{Value, json};
use spv_instrument_tests::Outcome;

use crate::support::*;

const DISPATCHES: usize = 500;
const FRAMES: usize = 4;

/// Breaks in every dispatch of two pipelines, under a label that holds a changing address.
fn noisy() -> App {
    App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            messenger: variant() == "messenger",
            ..Config::default()
        });
        let kernels = ["sky", "sea"].map(|name| {
            let kernel = Kernel::new(&gpu);
            gpu.name(kernel.pipeline, name);
            kernel
        });
        for address in [0x7f3a_1000u32, 0x7fb2_c0d0, 0x1e, 0xace0]
            .into_iter()
            .take(FRAMES)
        {
            gpu.run(|commands| {
                gpu.begin_label(
                    commands,
                    &CString::new(format!("pass {address:#x}")).unwrap(),
                );
                for kernel in &kernels {
                    (0..DISPATCHES).for_each(|_| kernel.dispatch(&gpu, commands, BREAKS));
                }
                gpu.utils.cmd_end_debug_utils_label(commands);
            });
        }
        println!("heard {}", gpu.heard().len());
    })
}

#[test]
fn people_see_each_site_once_for_each_pipeline_and_a_table_of_counts() {
    let app = noisy();
    let exec = |format: &str| {
        let mut command = app.project.command();
        command.args([
            "exec",
            "--format",
            format,
            "--output=report",
            "--html=page.html",
            "--",
        ]);
        Outcome::of(app.prepare(&mut command, "").args(app.words())).expect_status(1);
        app.project.read_text("report")
    };
    let commands = DISPATCHES * FRAMES;
    let has_table = |text: &str| {
        let is_row =
            |line: &&str| line.contains("test.comp:") && line.contains(&format!("  {commands}"));
        text.lines().filter(is_row).count() == 2
    };
    for (format, finding) in [
        ("text", "error[debug-break]"),
        ("junit", "error[debug-break]"),
        ("github", "::error file="),
    ] {
        let report = exec(format);
        assert!(
            report.matches(finding).count() == 2 && has_table(&report),
            "{report}"
        );
    }
    let sarif: Value = serde_json::from_str(&exec("sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(results.map(|result| &result["occurrenceCount"])),
        [commands; 2]
    );
    let page = app.project.read_text("page.html");
    assert_eq!(page.matches("<h3>debug-break</h3>").count(), 2);
    assert!(page.contains(&format!("<td>sea</td><td>{commands}</td>")));

    let json = app.exec();
    assert_eq!(json.findings().len(), 2 * DISPATCHES);
    assert_eq!(json.summary()["sites"][1]["commands"], commands);
    let alone = app.run("", true).stderr;
    assert!(
        alone.matches("error[debug-break]").count() == 2 && has_table(&alone),
        "{alone}"
    );
    app.run("messenger", true).expect_stdout(&["heard 2"]);
}

fn one_break() -> App {
    App::new(|| unsafe {
        let gpu = Gpu::new();
        Kernel::new(&gpu).run(&gpu, BREAKS);
    })
}

#[test]
fn processes_add_to_the_files_that_they_share_and_never_to_a_shader() {
    let app = one_break()
        .env("VK_SPV_INSTRUMENT_OUTPUT", "all.txt")
        .env("VK_SPV_INSTRUMENT_COVERAGE", "all.lcov");
    for _ in 0..2 {
        app.run("", true).expect_status(0);
    }
    assert_eq!(
        app.project
            .read_text("all.txt")
            .matches("error[debug-break]")
            .count(),
        2
    );
    assert_eq!(
        app.project
            .read_text("all.lcov")
            .matches("FNDA:1,main")
            .count(),
        2
    );

    app.project.write("sky.frag", "void main() {}");
    let app = app.env("VK_SPV_INSTRUMENT_OUTPUT", "sky.frag");
    app.run("", true)
        .expect_stderr(&["sky.frag: cannot write: it is a shader"]);
    assert_eq!(app.project.read_text("sky.frag"), "void main() {}");
}

#[test]
fn a_shader_has_one_hash_whatever_the_options() {
    let app = one_break();
    let hash = app.exec().findings()[0]["shader"]["hash"].clone();
    let only = format!("--only={}", hash.as_str().unwrap());
    app.exec_as("", &[&only, "--eager", "--checks=all"])
        .expect("/shader/hash", json!([hash]));
    app.project.write(
        "known.toml",
        format!("[[suppress]]\nfile = {hash}\nreason = 'known'"),
    );
    assert_eq!(
        app.exec_as("", &["--suppressions=known.toml"]).summary()["suppressed"],
        1
    );
}

#[test]
fn robust_access_keeps_its_results_and_warns_of_a_buffer_overrun() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            robust: true,
            ..Config::default()
        });
        let source = "layout(push_constant) uniform Push { uint index; };
            layout(binding = 0) buffer Words { uint words[]; };
            void main() { words[0] = 5 + words[index]; }";
        let kernel = Kernel::new(&gpu);
        let pipeline = gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source));
        gpu.run(|commands| {
            Kernel { pipeline, ..kernel }.dispatch(&gpu, commands, variant().parse().unwrap())
        });
        println!("result {:?}", kernel.sum.words());
    });
    app.exec_as("0", &[]).expect("", json!([]));
    let report = app.exec_as("100", &[]);
    report
        .expect("/check", json!(["buffer-bounds"]))
        .expect("/severity", json!(["warning"]));
    assert_eq!(report.outcome.stdout, app.run("100", false).stdout);
}
