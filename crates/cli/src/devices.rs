//! `spv-instrument devices`: lists the Vulkan devices.

use std::process::ExitCode;

/// List the Vulkan devices
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
