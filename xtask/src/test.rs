//! Runs the test suite on a chosen driver and lists the tests that it could not serve.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::setup::{Driver, DriverFlag, Stack, registry};
use crate::{process, workspace};

/// The areas of `tests/tests` whose results depend on the driver.
const DEVICE_AREAS: &[&str] = &[
    "arguments",
    "debug",
    "debug_break",
    "device_address",
    "divergence",
    "harness",
    "image_bounds",
    "layer",
    "memory",
    "runner",
    "races",
    "sanitizers",
    "structure",
    "support",
    "vertex_fetch",
];

/// Install what the tests need and run them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    driver: DriverFlag,
    /// Run only the tests that depend on the driver [default on a software driver other than the
    /// default one, unless the arguments choose packages or targets]
    #[arg(long)]
    device_only: bool,
    /// Arguments for `cargo test`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<String>,
}

impl Args {
    fn passes_any(&self, flags: &[&str]) -> bool {
        let starts_with_flag = |arg: &String| flags.iter().any(|flag| arg.starts_with(flag));
        let mut for_cargo = self.cargo_args.iter().take_while(|arg| *arg != "--");
        for_cargo.any(starts_with_flag)
    }

    /// The packages and targets to add to the user's arguments.
    fn selection(&self, driver: Driver) -> Vec<&'static str> {
        let names_packages = self.passes_any(&["-p", "--package", "--workspace"]);
        let names_targets = self.passes_any(&["--test", "--lib", "--bin", "--doc", "--all"]);
        // The run on the default driver has covered the rest.
        let is_second_driver = driver != Driver::best() && driver != Driver::System;

        // Naming the tests' package instead would change the features, and so build them again.
        let mut selection = Vec::from_iter((!names_packages).then_some("--workspace"));
        if driver.runs_nothing() {
            selection.extend([
                "--test",
                "layer",
                "--",
                "--ignored",
                "--nocapture",
                "recorded::",
            ]);
        } else if self.device_only || (is_second_driver && !names_packages && !names_targets) {
            selection.extend(DEVICE_AREAS.iter().flat_map(|area| ["--test", area]));
        }
        selection
    }
}

pub fn run(args: Args) -> Result<()> {
    let driver = args.driver.get();
    let mut stack = Stack::install(driver)?;
    stack.add_slang();
    stack.add_chromium();
    stack.add_lcov()?;

    let skip_list = NamedTempFile::new()?;
    let mut cargo = workspace::cargo();
    cargo
        .envs(stack.variables()?)
        .env("SPV_INSTRUMENT_TEST_SKIPS", skip_list.path());
    if driver.runs_nothing() {
        ensure!(
            args.cargo_args.is_empty(),
            "this driver has only the one test"
        );
        cargo.env(
            "SPV_INSTRUMENT_TEST_LAUNCHER",
            serde_json::to_string(&Vec::from_iter(
                stack.launcher.iter().map(|word| word.to_string_lossy()),
            ))?,
        );
    }
    match registry::install() {
        Ok(path) => _ = cargo.env("SPV_INSTRUMENT_TEST_REGISTRY", path),
        Err(error) => eprintln!("warning: going on without vk.xml: {error:#}"),
    }
    cargo.args(["test", "--no-fail-fast"]);
    cargo.args(args.selection(driver));
    let outcome = process::run(cargo.args(&args.cargo_args));

    let skips = fs::read_to_string(skip_list.path())?;
    let skips: BTreeSet<&str> = skips.lines().collect();
    eprintln!("{} skipped", skips.len());
    for skip in &skips {
        eprintln!("    {skip}");
    }
    outcome?;
    ensure!(
        skips.is_empty() || driver != Driver::Lavapipe,
        "lavapipe 26 must run every test"
    );
    Ok(())
}
