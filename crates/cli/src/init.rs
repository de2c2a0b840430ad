//! `spv-instrument init`: writes a scenario to start from.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::{files, wildcards};

/// Write a scenario to start from, going by what the shaders declare
///
/// Each compute shader gets a step, and the other stages share one. Each field gets a made-up
/// value, so put real data there, and then add expectations.
#[derive(clap::Args)]
pub struct Args {
    /// SPIR-V files, or GLSL, HLSL, Slang or WGSL sources
    #[arg(required = true, value_name = "SHADER")]
    shaders: Vec<PathBuf>,
    /// Write to this new file instead of standard output
    #[arg(
        short,
        long,
        value_name = "FILE",
        default_value = "-",
        hide_default_value = true
    )]
    output: PathBuf,
}

pub fn run(Args { shaders, output }: Args) -> Result<ExitCode> {
    let is_file = !files::is_stream(&output);
    ensure!(
        !(is_file && output.exists()),
        "{} already exists",
        output.display()
    );
    let folder = output.parent().filter(|_| is_file).unwrap_or(Path::new(""));
    let text = spv_instrument_harness::starter(&wildcards::expand(&shaders)?, folder)
        .map_err(anyhow::Error::msg)?;
    files::write_all(&[(&output, text.as_bytes())])?;
    Ok(ExitCode::SUCCESS)
}
