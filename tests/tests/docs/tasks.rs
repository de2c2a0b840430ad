//! The `cargo xtask` command lines. The demo is run. The others are only parsed, since they take
//! minutes or start these tests.

use std::process::Command;

use spv_instrument_tests::{Outcome, build_dir, current_tools, repository, require};

use crate::expect_none;
use crate::page::{PAGES, Page};

fn xtask() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).arg("xtask");
    cargo.env("CARGO_TARGET_DIR", build_dir().parent().unwrap());
    cargo.env("NO_COLOR", "1");
    cargo
}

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
    let finding = readme.blocks_in("text").next().unwrap();
    assert!(finding.starts_with("error["));
    let demo = Outcome::of(xtask().arg("demo"));
    demo.expect_status(0).expect_stdout(&[finding]);
}
