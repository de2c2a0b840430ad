//! `buffer-race`, and `uninitialized` for buffers, in scenarios: planted bugs beside correct twins.

mod algorithms;
mod model;
mod unwritten;
mod within;

use serde_json::Value;
use spv_instrument_tests::{Outcome, Project, messages};

const CHECKS: &str = "checks = ['default', 'buffer-race', 'uninitialized']";

/// Runs one dispatch of `source` for each value of `BUG`, from 0, each on fresh `resources`.
fn kernel(source: &str, resources: &str, step: &str, bug: u32) -> Outcome {
    let project = Project::new();
    project.write("k.comp", format!("#version 460\n{source}"));
    project.run_scenario(&format!(
        "{CHECKS}\n{resources}\n[[step]]\nshaders = 'k.comp'\ndefines = {{ BUG = {bug} }}\n{step}"
    ))
}

/// The findings must have these texts in their headlines, and the run must be complete.
#[track_caller]
fn expect(outcome: &Outcome, texts: &[&str]) -> Vec<Value> {
    let findings = outcome.findings();
    let agrees = findings.len() == texts.len()
        && messages(&findings)
            .iter()
            .zip(texts)
            .all(|(message, text)| message.contains(text));
    let is_complete = outcome
        .of_kind("summary")
        .iter()
        .all(|summary| summary["gaps"].is_null());
    assert!(
        agrees && is_complete && outcome.of_kind("failure").is_empty(),
        "expected {texts:?}, got {outcome}"
    );
    outcome.expect_status(
        findings
            .iter()
            .any(|finding| finding["severity"] == "error")
            .into(),
    );
    findings
}

fn notes(finding: &Value) -> String {
    finding["notes"].to_string()
}
