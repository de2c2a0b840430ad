//! Planted bugs for the four sanitizers, each beside a correct twin, on a real driver.

mod combinations;
mod division;
mod kernels;
mod layer;
mod math;
mod nan;
mod race_model;
mod races;

use std::collections::BTreeSet;

use serde_json::Value;
use spv_instrument_tests::{Build, Outcome, Project, messages};

/// Ends each line of a test's shader that must be reported.
const BUG: &str = "// bug";

/// A compute shader whose storage buffers are bindings 0, 1 and so on.
#[derive(Clone, Copy)]
struct Dispatch<'a> {
    checks: &'a str,
    /// Data for the buffers `b0`, `b1` and so on.
    buffers: &'a [&'a str],
    /// More keys of the step.
    step: &'a str,
    build: Build,
}

impl<'a> Dispatch<'a> {
    const fn new(checks: &'a str, buffers: &'a [&'a str]) -> Self {
        Self {
            checks,
            buffers,
            step: "dispatch = [1]",
            build: Build::Lines,
        }
    }

    const fn step(self, step: &'a str) -> Self {
        Self { step, ..self }
    }

    const fn build(self, build: Build) -> Self {
        Self { build, ..self }
    }

    #[track_caller]
    fn glsl(self, source: &str) -> Outcome {
        let project = Project::new();
        let shader = project.glsl_as(self.build, "test.comp", source);
        shader.instrument(&["--checks", self.checks]).validate();
        project.run_scenario(&self.scenario(shader.name()))
    }

    fn scenario(self, shader: &str) -> String {
        let (mut buffers, mut bindings) = (String::new(), String::new());
        for (number, data) in self.buffers.iter().enumerate() {
            buffers += &format!("b{number} = {{ {data} }}\n");
            bindings += &format!("{{ binding = {number}, buffer = 'b{number}' }}, ");
        }
        let Self { checks, step, .. } = self;
        format!(
            "[buffers]\n{buffers}[[step]]\nshaders = '{shader}'\nchecks = '{checks}'\nbindings = [{bindings}]\n{step}\n"
        )
    }
}

/// The numbers of the lines that contain `text`.
fn lines_with(source: &str, text: &str) -> BTreeSet<u64> {
    let lines = source.lines().zip(1..);
    lines
        .filter(|(line, _)| line.contains(text))
        .map(|(_, number)| number)
        .collect()
}

fn line_of(place: &Value) -> u64 {
    place["source"]["line"].as_u64().unwrap()
}

/// The findings, which must be at just the lines marked as bugs, in the order of their lines.
#[track_caller]
fn expect_bugs(outcome: &Outcome, source: &str) -> Vec<Value> {
    let mut findings = outcome.findings();
    findings.sort_by_key(line_of);
    let lines: BTreeSet<_> = findings.iter().map(line_of).collect();
    assert_eq!(lines, lines_with(source, BUG), "{source}\n{outcome}");
    assert!(
        outcome.status != Some(2) && outcome.of_kind("failure").is_empty(),
        "{outcome}"
    );
    findings
}

/// Fails unless everything was checked and nothing was found.
#[track_caller]
fn expect_silence(outcome: &Outcome) {
    assert!(
        outcome.expect_clean().of_kind("notice").is_empty(),
        "{outcome}"
    );
}
