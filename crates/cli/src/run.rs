//! `spv-instrument run`: runs scenarios on a device.

use std::process::ExitCode;

/// Run scenarios on a Vulkan device
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not built yet")
}
