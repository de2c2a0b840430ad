//! Generates the Vulkan tables that ash lacks, and the layer's manifest.

mod features;
mod formats;
mod registry;
mod sizes;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use roxmltree::Document;
use spv_instrument_layer_api::manifest;

use crate::{setup, workspace};
use registry::Registry;

const HEADER: &str = "//! Generated from vk.xml by `cargo xtask codegen`. Do not edit.\n\n";

/// Generate the Vulkan tables from vk.xml, and the layer's manifest
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if a committed file differs
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let path = setup::registry::install()?;
    let xml = fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
    let document = Document::parse(&xml)?;
    let registry = Registry::new(&document);
    let files = [
        ("crates/report/src/formats_generated.rs", registry.formats()),
        (
            "crates/checker/src/ffi/sizes_generated.rs",
            registry.sizes(),
        ),
        (
            "crates/harness/src/gpu/features_generated.rs",
            features::tables(&registry),
        ),
        ("crates/layer/manifest.json.in", Some(manifest("@LIBRARY@"))),
    ];
    for (path, text) in files {
        let text = text.with_context(|| format!("vk.xml lacks something that {path} needs"))?;
        workspace::update_generated(path, text.as_bytes(), "codegen", args.check)?;
    }
    Ok(())
}

fn table(doc: &str, declaration: &str, rows: &BTreeMap<u32, String>) -> String {
    let rows = rows
        .iter()
        .map(|(key, rest)| format!("    ({key}, {rest}),\n"));
    let rows: String = rows.collect();
    format!("{HEADER}/// {doc}\n#[rustfmt::skip]\npub(crate) const {declaration} = &[\n{rows}];\n")
}
