//! What `run` and `decode` come to.

use spv_instrument_tests::{Outcome, Project, repository};

use crate::{fill, suite};

#[test]
fn a_run_that_skips_every_scenario_is_incomplete() {
    let project = suite();
    let run = |more: &[&str]| project.cli(&[&["run", "tests/skipped.toml"], more].concat());
    run(&[])
        .expect_status(3)
        .expect_stdout(&["test result: INCOMPLETE", "every scenario was skipped"]);
    run(&["--format=junit"])
        .expect_status(3)
        .expect_stdout(&["<skipped", r#"type="incomplete""#]);
    run(&["--allow-unchecked"])
        .expect_status(0)
        .expect_stdout(&["verdict: incomplete"]);
    run(&["tests/good.toml"])
        .expect_status(0)
        .expect_stdout(&["verdict: passed"]);
}

#[test]
fn an_unknown_requirement_is_a_mistake_with_a_suggestion() {
    let project = suite();
    for (typed, meant) in [
        ("VK_EXT_mesh_shaders", "VK_EXT_mesh_shader"),
        ("shaderint64", "shaderInt64"),
    ] {
        let requires = format!("requires = ['VK_FUCHSIA_buffer_collection', '{typed}']\n");
        project.write("tests/a.toml", requires + &fill(4, ""));
        project
            .cli(&["run", "tests/a.toml"])
            .expect_refusal(&[&format!("did you mean `{meant}`?")]);
    }
}

#[test]
fn a_denied_warning_fails_unless_it_is_expected() {
    let project = Project::new();
    let source =
        "#version 450\nlayout(binding = 0) buffer B { float x; }; void main() { x = sqrt(x); }";
    project.write("a.comp", source);
    let scenario = "buffers.b = { f32 = -1 }\n[[step]]\nshaders = 'a.comp'\nchecks = 'undefined-math'\n\
                    bindings = { binding = 0, buffer = 'b' }\ndispatch = 1\n";
    for (deny, status) in [("warnings", 1), ("undefined-math", 1), ("nan-output", 0)] {
        let outcome = project.run_scenario_with(scenario, &["--deny", deny, "--dump-results=dump"]);
        let finding = outcome
            .expect_status(status)
            .expect_finding("undefined-math");
        let manifest = format!("dump/{}.json", finding["shader"]["hash"].as_str().unwrap());
        project
            .cli(&["decode", "dump/scenario.0.bin", &manifest, "--deny", deny])
            .expect_status(status);
    }
    let expected = format!("{scenario}expect = {{ check = 'undefined-math' }}");
    project
        .run_scenario_with(&expected, &["--deny=warnings"])
        .expect_status(0);
    project
        .cli(&["run", "scenario.toml", "--deny=warning"])
        .expect_refusal(&["unknown check"]);
}

#[test]
fn the_demo_runs_as_it_stands() {
    let demo = repository().join("examples/demo");
    Outcome::of(Project::new().command().arg("run").arg(demo))
        .expect_status(0)
        .expect_stdout(&["error[vertex-fetch]", "error[debug-break]"]);
}
