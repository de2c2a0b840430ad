//! `spv-instrument init`: writes a starting scenario.

use std::process::ExitCode;

/// Write a starting scenario for some shaders
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
