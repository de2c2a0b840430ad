//! The archive's own programs and examples.

use std::fs;
use std::path::PathBuf;

use spv_instrument_tests::{Outcome, Project, build_dir, repository};

use crate::{Registered, kernels};

fn examples() -> PathBuf {
    build_dir().with_file_name(r"share\doc\spv-instrument\examples")
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_shader_is_instrumented_and_then_run() {
    let project = kernels();
    project.wgsl("café.wgsl", &project.read_text("café.wgsl"));
    let output = project.path("déjà vu.spv");
    project
        .cli(&["café.wgsl.spv", output.to_str().unwrap(), "--set", "1"])
        .expect_status(0);
    project.shader("déjà vu.spv").validate();
    let run =
        |name| project.run_scenario(&project.read_text(name).replace("café.wgsl", "déjà vu.spv"));
    run("4.toml").expect_clean();
    run("5.toml")
        .expect_status(1)
        .expect_finding("buffer-bounds");
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn the_examples_run_from_a_pattern() {
    let run = |folder: &str, pattern: &str| {
        let mut command = Project::new().command();
        Outcome::of(command.current_dir(examples().join(folder)).args([
            "run",
            "--compare",
            pattern,
        ]))
    };
    run("game", "tests/*.toml")
        .expect_status(0)
        .expect_stdout(&["2 passed"]);
    run("game", r".\TESTS\P*.TOML")
        .expect_status(0)
        .expect_stdout(&["1 passed"]);
    let whole = examples().join(r"demo\*.toml");
    run("", whole.to_str().unwrap())
        .expect_status(0)
        .expect_stdout(&["error[vertex-fetch]", "quad.frag:12"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn selftest_passes() {
    let registered = Registered::new();
    let outcome = registered.0.cli(&["selftest"]);
    outcome
        .expect_status(0)
        .expect_stdout(&["on windows", " 0 fail"]);
    print!("{}", outcome.stdout);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn the_c_host_finds_planted_bugs() {
    let project = Project::new();
    for name in ["quad.vert", "faults.comp"] {
        let source = repository().join("tests/data/format-1").join(name);
        project.glsl(name, &fs::read_to_string(source).unwrap());
    }
    let mut host = project.tool(build_dir().join("host.exe"));
    Outcome::of(host.args(["quad.vert.spv", "faults.comp.spv", "results.bin"]))
        .expect_status(1)
        .expect_stdout(&[
            "vertex 4 was fetched from a buffer of 4 vertices",
            "faults.comp:21",
        ]);
}
