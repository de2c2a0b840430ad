//! Generates the Vulkan tables that ash lacks.

/// Generate the Vulkan tables from vk.xml
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<()> {
    anyhow::bail!("this task is not built yet")
}
