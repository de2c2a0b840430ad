//! Runs real applications with and without the layer.

/// Check that real applications give the same output under the layer
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<()> {
    anyhow::bail!("this task is not built yet")
}
