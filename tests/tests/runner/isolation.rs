//! A scenario that brings the driver down fails alone.

use spv_instrument_tests::{DriverBug, GLSL_DEBUG_BREAK, Outcome, feature, free_of, require};

use crate::suite;

fn run_before_a_good_one(shader: &str, step: &str, args: &[&str]) -> Outcome {
    let project = suite();
    project.write("a.comp", format!("#version 450\n{shader}"));
    project.write(
        "a.toml",
        format!("buffers.a = {{ size = 4 }}\n[[step]]\nshaders = 'a.comp'\n{step}"),
    );
    let outcome = project.cli(
        &[
            &[
                "run",
                "a.toml",
                "tests/good.toml",
                "--jobs",
                "1",
                "--format",
                "json",
            ],
            args,
        ]
        .concat(),
    );
    let results = &outcome.expect_status(1).of_kind("summary")[0]["results"];
    assert!(
        results[0]["status"] == "failed" && results[1]["status"] == "passed",
        "{outcome}"
    );
    assert_eq!(outcome.of_kind("failure")[0]["step"], 0);
    outcome
}

/// The only finding besides the loop's, which may be named before it or after.
#[track_caller]
fn expect_beside_loop(outcome: &Outcome, check: &str) {
    let mut checks = Vec::from_iter(
        outcome
            .findings()
            .iter()
            .map(|finding| finding["check"].clone()),
    );
    checks.retain(|found| found != "endless-loop");
    assert_eq!(checks, [check], "{outcome}");
}

#[test]
fn a_crash() {
    require!(feature("bufferDeviceAddress"));
    let shader = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Word { uint word; };
        layout(push_constant) uniform Push { Word nowhere; };
        void main() { nowhere.word = 1; }";
    let outcome = run_before_a_good_one(
        shader,
        "checks = 'none'\npush_constants = { u64 = 16 }\ndispatch = 1",
        // The crash must not be taken for a breakpoint that matches nothing, whose status is 2.
        &["--break", "a.comp:5"],
    );
    assert!(
        ["the driver crashed", "the device was lost"]
            .iter()
            .any(|text| outcome.stdout.contains(text)),
        "{outcome}"
    );
}

/// lavapipe 22 ends each loop after 65,535 rounds, so it takes many workgroups too.
#[test]
fn a_hang_which_keeps_what_it_reported() {
    let shader = format!(
        "{GLSL_DEBUG_BREAK}\nlayout(binding = 0) coherent buffer Flag {{ uint done; }};
        void main() {{ debugBreak(); while (atomicOr(done, 0u) == 0) {{}} }}"
    );
    let step = "bindings = { binding = 0, buffer = 'a' }\ndispatch = [65535, 1000]";
    let outcome = run_before_a_good_one(&shader, step, &["--timeout", "5"]);
    outcome.expect_stdout(&["timed out: the step did not end within 5s"]);
    expect_beside_loop(&outcome, "debug-break");
}

#[test]
fn a_hang_is_tried_again_to_name_its_loop() {
    require!(free_of(DriverBug::LoopLimit));
    let shader = "layout(binding = 0) coherent buffer Flag { uint done; };
        void main() { while (atomicOr(done, 0u) == 0) {} }";
    let step = "bindings = { binding = 0, buffer = 'a' }\ndispatch = 1";
    run_before_a_good_one(shader, step, &["--timeout", "3"])
        .expect_stdout(&["timed out"])
        .expect_finding("endless-loop");
}

#[test]
fn a_hang_shows_the_overrun_that_came_before_it() {
    let shader = "layout(binding = 0) coherent buffer Flag { uint done[]; };
        void main() {
            done[1] = 1;
            for (uint i = 0; i < 60000; i++) for (uint j = 0; j < 60000; j++) while (atomicOr(done[0], 0u) == 0) {}
        }";
    let step = "bindings = { binding = 0, buffer = 'a' }\ndispatch = [65535, 1000]";
    let outcome = run_before_a_good_one(shader, step, &["--timeout", "5"]);
    outcome.expect_stdout(&["timed out"]);
    expect_beside_loop(&outcome, "buffer-bounds");
}
