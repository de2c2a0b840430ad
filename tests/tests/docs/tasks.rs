//! The `cargo xtask` command lines. The demo is run. The others are only parsed, since they take
//! minutes or start these tests.

use spv_instrument_tests::{Outcome, current_tools, require, xtask};

use crate::expect_none;
use crate::page::{PAGES, Page};

fn complaint(args: &[String]) -> Option<String> {
    let outcome = Outcome::of(xtask().args(["parse", "--"]).args(args));
    (outcome.status != Some(0)).then_some(outcome.stderr)
}

#[test]
fn every_task_is_accepted() {
    expect_none(PAGES.iter().flat_map(|page| {
        let commands = page.commands(&["cargo", "xtask"]).into_iter();
        commands.filter_map(|shown| Some(page.fault(complaint(&shown.args)?)))
    }));
}

#[test]
fn a_wrong_flag_is_noticed() {
    let complaint = complaint(&["demo", "--no-such-flag"].map(String::from)).unwrap();
    assert!(complaint.contains("--no-such-flag"), "{complaint}");
}

#[test]
fn the_demo_prints_the_readmes_finding() {
    // Another compiler numbers the instructions differently.
    require!(current_tools());
    let readme = Page::readme();
    assert_eq!(readme.commands(&["cargo", "xtask", "demo"]).len(), 1);
    let finding = &readme.commands(&["spv-instrument", "exec"])[0].output;
    assert!(finding[0].starts_with("error["));
    let demo = Outcome::of(xtask().arg("demo"));
    demo.expect_status(0)
        .expect_stderr(finding)
        .expect_stdout(&["error[vertex-fetch]"]);
}
