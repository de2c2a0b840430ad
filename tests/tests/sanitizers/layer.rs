//! The sanitizers under the layer, with an uninstrumented `run` as the application.

use serde_json::Value;
use spv_instrument_tests::Project;

use crate::Dispatch;

/// The layer's findings and notices.
fn under_layer(source: &str, data: &str) -> Vec<Value> {
    let project = Project::new();
    let shader = project.glsl("test.comp", source);
    let step = "dispatch = [1]\nspecialization = { 0 = 64 }";
    let scenario = Dispatch::new("none", &[data])
        .step(step)
        .scenario(shader.name());
    let checks = "divide-by-zero,undefined-math,nan-output,shared-race";
    let mut lines = project
        .run_scenario_under_layer(&scenario, &["--checks", checks])
        .lines();
    lines.retain(|line| line["kind"] != "summary");
    lines
}

#[test]
fn each_sanitizer_reports() {
    let source = "#version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Data { int one, quotient; float root; };
        shared uint tile[gl_WorkGroupSize.x];
        void main() {
            uint i = gl_LocalInvocationIndex;
            if (i == 9) quotient = 6 / one;
            if (i == 8) root = sqrt(float(one - 1));
            if (i < 2) tile[63 - i * one] = i;
        }";
    assert_eq!(under_layer(source, "i32 = [1, 0, 0]"), [] as [Value; 0]);
    let lines = under_layer(source, "i32 = [0, 0, 0]");
    let mut checks: Vec<_> = lines
        .iter()
        .map(|line| line["check"].as_str().unwrap())
        .collect();
    checks.sort_unstable();
    assert_eq!(
        checks,
        [
            "divide-by-zero",
            "nan-output",
            "shared-race",
            "undefined-math"
        ]
    );
}

#[test]
fn shadow_memory_that_does_not_fit_is_announced() {
    let source = "#version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Data { uint index; };
        shared uint tile[8000];
        void main() { tile[index] = 1; }";
    let lines = under_layer(source, "u32 = 0");
    assert_eq!(lines.len(), 1);
    assert_eq!(lines[0]["check"], "shared-race");
    assert!(
        lines[0]["message"]
            .as_str()
            .unwrap()
            .contains("does not fit"),
        "{lines:?}"
    );
}
