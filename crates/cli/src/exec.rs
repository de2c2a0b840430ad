//! `spv-instrument exec`: runs a program under the layer.

use std::process::ExitCode;

/// Run a program with its shaders checked
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
