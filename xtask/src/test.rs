//! Runs the test suite on a chosen driver and lists the tests that it could not serve.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::setup::{Driver, DriverFlag, Stack};
use crate::{process, workspace};

/// Install what the tests need and run them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    driver: DriverFlag,
    /// Arguments for `cargo test`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let driver = args.driver.get();
    let mut stack = Stack::install(driver)?;
    stack.add_slang();
    stack.add_chromium()?;
    stack.add_lcov()?;

    let skip_list = NamedTempFile::new()?;
    let mut cargo = workspace::cargo();
    cargo
        .envs(stack.variables()?)
        .env("SPV_INSTRUMENT_TEST_SKIPS", skip_list.path());
    cargo.args(["test", "--no-fail-fast"]);
    let names_package = |arg: &String| arg.starts_with("-p") || arg.starts_with("--package");
    if !args.cargo_args.iter().any(names_package) {
        cargo.arg("--workspace");
    }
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
