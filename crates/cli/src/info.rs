//! `spv-instrument info`: describes a module.

use std::process::ExitCode;

/// Describe a module and what checking it will add
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
