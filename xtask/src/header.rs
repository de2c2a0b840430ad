//! Generates the C header from `crates/capi`.

use anyhow::{Result, anyhow};

use crate::workspace;

/// The committed header.
pub const HEADER: &str = "crates/capi/include/spv_instrument.h";

/// Generate the C header from crates/capi
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if the committed file is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let dir = workspace::root().join("crates/capi");
    let config =
        cbindgen::Config::from_file(dir.join("cbindgen.toml")).map_err(|text| anyhow!(text))?;
    let builder = cbindgen::Builder::new().with_config(config);
    let mut text = Vec::new();
    builder
        .with_src(dir.join("src/lib.rs"))
        .generate()?
        .write(&mut text);
    workspace::update_generated(HEADER, &text, "header", args.check)
}
