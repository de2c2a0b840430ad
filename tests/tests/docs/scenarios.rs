//! Each TOML block with a step is a scenario that `run` can read.

use spv_instrument_tests::Project;

use crate::expect_none;
use crate::page::PAGES;

/// `run` parses a whole scenario before it opens a shader, so a missing one shows that all is well.
fn mistake(scenario: &str) -> Option<String> {
    let failures = Project::new().run_scenario(scenario).of_kind("failure");
    let mut messages = failures
        .iter()
        .map(|line| line["message"].as_str().unwrap());
    messages
        .find(|message| !message.ends_with("(os error 2)"))
        .map(str::to_owned)
}

#[test]
fn every_scenario_parses() {
    let scenarios: Vec<_> = (PAGES.iter())
        .flat_map(|page| page.blocks_in("toml").map(move |text| (page, text)))
        .filter(|(_, text)| text.contains("[[step]]"))
        .collect();
    assert!(!scenarios.is_empty());
    expect_none((scenarios.iter()).filter_map(|(page, text)| Some(page.fault(mistake(text)?))));
}

#[test]
fn a_mistake_behind_a_missing_shader_is_noticed() {
    let step = "[[step]]\nshaders = ['a.comp']\ndispatch = [1]\n";
    assert_eq!(mistake(step), None);
    let message = mistake(&format!("{step}{step}expekt = []")).unwrap();
    assert!(message.contains("expekt"), "{message}");
}
