//! Each kind of expectation is met by the right value, and by no other.

use spv_instrument_tests::Project;

use crate::{sum_step, summing};

/// Runs one scenario that holds every expectation, and checks that just the `unmet` fail.
fn judge(project: &Project, head: &str, met: &[&str], unmet: &[(&str, &str)]) {
    let all: Vec<_> = unmet
        .iter()
        .map(|case| case.0)
        .chain(met.iter().copied())
        .collect();
    let outcome = project.run_scenario(&format!("{head}expect = [\n{}\n]", all.join(",\n")));
    let failures = outcome.expect_status(1).of_kind("failure");
    assert_eq!(failures.len(), unmet.len(), "{outcome}");
    for ((failure, (expectation, text)), line) in
        failures.iter().zip(unmet).zip(head.lines().count() + 2..)
    {
        assert!(
            failure["message"].as_str().unwrap().contains(text),
            "{expectation}: {failure}"
        );
        assert_eq!(
            (&failure["source"]["line"], &failure["step"]),
            (&line.into(), &0.into())
        );
    }
}

#[test]
fn an_error_fails_the_scenario_unless_it_is_expected() {
    let project = summing();
    let outcome = project.run_scenario(&sum_step("sum.comp.spv", "name = 'adding'"));
    let finding = outcome.expect_status(1).expect_finding("debug-break");
    assert_eq!(
        (&finding["scenario"], &finding["pipeline"]),
        (&"scenario.toml".into(), &"adding".into())
    );
    assert_eq!(finding["command"]["labels"][0], "adding");
    let outcome = project.run_scenario(&sum_step(
        "sum.comp.spv",
        "expect = [{ check = 'debug-break' }]",
    ));
    assert_eq!(
        outcome.expect_status(0).expect_finding("debug-break")["expected"],
        true
    );
}

#[test]
fn findings_and_buffers() {
    let met = [
        "{ check = 'debug-break', line = 9, file = 'sum.comp', function = 'main', stage = 'compute' }",
        "{ check = 'Debug-Break', severity = 'error', message = 'was reached', invocation = [2, 0, 0], hits = 1, count = 1 }",
        "{ check = 'buffer-bounds', count = 0 }",
        "{ buffer = 'sums', u32 = [0, 1, 3] }",
        "{ buffer = 'sums', data = [{ size = 12 }, { i32 = 7 }], tolerance = 1 }",
    ];
    let unmet = [
        (
            "{ check = 'debug-break', line = 8 }",
            "none of the 1 that came matches",
        ),
        ("{ check = 'debug-break', file = 'um.comp' }", "matches"),
        ("{ check = 'debug-break', function = 'other' }", "matches"),
        ("{ check = 'debug-break', stage = 'vertex' }", "matches"),
        ("{ check = 'debug-break', severity = 'warning' }", "matches"),
        ("{ check = 'debug-break', message = 'other' }", "matches"),
        ("{ check = 'debug-break', invocation = [1] }", "matches"),
        (
            "{ check = 'debug-break', values = { index = 2 } }",
            "matches",
        ),
        (
            "{ check = 'debug-break', hits = 2 }",
            "expected 2 hit(s) of debug-break, but there were 1",
        ),
        ("{ check = 'debug-break', count = 0 }", "but there were 1"),
        ("{ check = 'shared-race' }", "this check is off"),
        (
            "{ buffer = 'sums', u32 = [0, 1, 4] }",
            "u32 2 (byte 8): expected 4, found 3",
        ),
        (
            "{ buffer = 'sums', offset = 12, i32 = 8, tolerance = 1 }",
            "expected 8, found 6",
        ),
        (
            "{ buffer = 'sums', f32 = nan, tolerance = 9 }",
            "expected NaN, found 0.0",
        ),
    ];
    judge(&summing(), &sum_step("sum.comp.spv", ""), &met, &unmet);
}

#[test]
fn printf_lines() {
    let project = Project::new();
    let source = r#"#version 450
        #extension GL_EXT_debug_printf : require
        layout(local_size_x = 2) in;
        void main() { debugPrintfEXT("id %u\n", gl_GlobalInvocationID.x); }"#;
    project.write("a.comp", source);
    let unmet = [
        ("{ printf = 'id' }", "none of the 2 printed"),
        (
            "{ printf = ['id 1', 'id 0'] }",
            r#"line 1: expected "id 1", found "id 0""#,
        ),
        (
            "{ printf = ['id 0'] }",
            r#"line 2: expected no more, found "id 1""#,
        ),
    ];
    judge(
        &project,
        "[[step]]\nshaders = 'a.comp'\ndispatch = 1\n",
        &["{ printf = 'id 1' }", "{ printf = ['id 0', 'id 1'] }"],
        &unmet,
    );
}

#[test]
fn pixels() {
    let project = Project::new();
    let source = "#version 450\nlayout(binding = 0, rgba8) uniform image2D a;\nvoid main() { imageStore(a, ivec2(1, 2), vec4(0.5, 1, 0, 1)); }";
    project.write("a.comp", source);
    let head = "images.a = { size = [3, 3] }\n[[step]]\nshaders = 'a.comp'\nbindings = { binding = 0, image = 'a' }\ndispatch = 1\n";
    let met = [
        "{ image = 'a', pixel = [1, 2], color = [0.5, 1] }",
        "{ image = 'a', pixel = [1, 2], u8 = [128, 255, 0, 255, 0], tolerance = 1 }",
    ];
    let unmet = [
        (
            "{ image = 'a', pixel = [1, 2], color = [0.51, 1] }",
            "pixel (1, 2): expected [0.51, 1.0]",
        ),
        (
            "{ image = 'a', color = [0, 0, 0, 0] }",
            "1 of 9 pixels differ",
        ),
        (
            "{ image = 'a', pixel = [2, 1], u8 = [0, 255] }",
            "expected 255, found 0",
        ),
    ];
    judge(&project, head, &met, &unmet);
}

#[test]
fn with_no_checks_only_buffers_and_images_are_judged() {
    let project = summing();
    let run = |sum: u32| {
        let rest = format!(
            "checks = 'all'\nexpect = [{{ check = 'debug-break' }}, {{ buffer = 'sums', u32 = [0, {sum}] }}]"
        );
        project.run_scenario_with(&sum_step("sum.comp.spv", &rest), &["--checks", "none"])
    };
    run(1).expect_clean();
    assert_eq!(run(2).expect_status(1).of_kind("failure").len(), 1);
}

#[test]
fn a_step_chooses_its_checks_and_breakpoints_but_skip_still_applies() {
    let project = summing();
    project
        .run_scenario(&sum_step("sum.comp", "checks = ['printf']"))
        .expect_clean();
    project
        .run_scenario_with(
            &sum_step("sum.comp", "checks = 'all'"),
            &["--skip", "debug-break"],
        )
        .expect_clean();
    let rest = "checks = 'none'\nbreak = 'sum.comp:8'\nexpect = { check = 'breakpoint', hits = 4 }";
    project
        .run_scenario(&sum_step("sum.comp", rest))
        .expect_status(0)
        .expect_finding("breakpoint");
    project
        .run_scenario(&sum_step("sum.comp", "break = 'nowhere'"))
        .expect_refusal(&["scenario.toml:7:9", "nowhere"]);
}
