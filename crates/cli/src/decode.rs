//! `spv-instrument decode`: turns a dumped results buffer into findings.

use std::process::ExitCode;

/// Print the findings in a results buffer
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
