//! The harness's scenarios, run uninstrumented under the layer.

use std::{fs, thread};

use serde_json::{Value, json};
use spv_instrument_tests::{Project, binary, repository, satisfied};

use crate::support::Report;

/// What does not depend on the host or on which invocation came first.
fn essence(finding: &Value) -> String {
    let fields = [
        "check",
        "severity",
        "vuid",
        "stage",
        "function",
        "instruction",
    ]
    .map(|name| &finding[name]);
    let values = (finding["hits"] == 1 || finding["check"] == "printf")
        .then(|| [&finding["message"], &finding["invocation"]]);
    json!([
        fields,
        finding["source"]["line"],
        finding["command"]["name"],
        values
    ])
    .to_string()
}

#[test]
fn every_scenario_gives_the_findings_that_the_harness_gives() {
    let files = fs::read_dir(repository().join("tests/data/scenarios")).unwrap();
    let files = files.map(|entry| entry.unwrap().path().display().to_string());
    let compared: usize = thread::scope(|scope| {
        let scenarios = files.filter(|file| file.ends_with(".toml"));
        let threads: Vec<_> = scenarios
            .map(|scenario| scope.spawn(|| compare(scenario)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert!(compared > 0);
}

/// Gives the number of findings.
fn compare(scenario: String) -> usize {
    let (project, product) = (Project::new(), binary());
    let own = project.cli(&["run", "--format=json", &scenario]);
    let need = match own.stdout.contains("was skipped: the device lacks") {
        true => Err(format!("needs all that {scenario} requires")),
        false => Ok(()),
    };
    if !satisfied(need) {
        return 0;
    }
    // To spare a driver that does not bound its fetches, the harness zeroes the stride of the draw
    // that reaches the last index. The layer then sees a valid draw.
    let is_altered = own.stdout.contains("each fetch reads its first element");
    let mut expected: Vec<_> = own
        .expect_status(0)
        .findings()
        .iter()
        .filter(|finding| !(is_altered && finding["values"]["index"] == u32::MAX))
        .map(essence)
        .collect();

    let exec = [
        "exec",
        "--format=json",
        "--output=layer.json",
        product.to_str().unwrap(),
    ];
    let outcome = project.cli(&[&exec[..], &["run", "--checks=none", &scenario]].concat());
    let report = Report::new(outcome, &project.read_text("layer.json"));
    let mut found: Vec<_> = report.findings().into_iter().map(essence).collect();
    expected.sort();
    found.sort();
    assert_eq!(found, expected, "{scenario}: {}", report.outcome);
    found.len()
}
