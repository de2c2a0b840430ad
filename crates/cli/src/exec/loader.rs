//! Finds the layer, and has the Vulkan loader put it in a program.

use std::env::{self, consts};
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use spv_instrument_layer_api::{LAYER_NAME, LIBRARY_STEM, MANIFEST_FILE, manifest};
use tempfile::TempDir;

/// Makes `command` load the layer, ahead of any other. The folder returned must outlive it.
pub fn enable_layer(command: &mut Command) -> Result<TempDir> {
    let library = find_library()?;
    let library = library.to_str().context("the layer's path is not UTF-8")?;
    let folder =
        TempDir::with_prefix("spv-instrument-").context("cannot make a temporary folder")?;
    fs::write(folder.path().join(MANIFEST_FILE), manifest(library))?;

    // The loader ignores the second variable where the first is set.
    let search_path = match env::var_os("VK_LAYER_PATH") {
        Some(_) => "VK_LAYER_PATH",
        None => "VK_ADD_LAYER_PATH",
    };
    prepend(command, search_path, folder.path().as_os_str())?;
    prepend(command, "VK_INSTANCE_LAYERS", LAYER_NAME.as_ref())?;
    Ok(folder)
}

fn prepend(command: &mut Command, variable: &str, first: &OsStr) -> Result<()> {
    let inherited = env::var_os(variable).unwrap_or_default();
    let rest = env::split_paths(&inherited).filter(|item| item != first && item != OsStr::new(""));
    let list = env::join_paths([first.into()].into_iter().chain(rest))?;
    command.env(variable, list);
    Ok(())
}

pub fn find_library() -> Result<PathBuf> {
    let name = format!("{}{LIBRARY_STEM}{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let mut folder = env::current_exe().context("cannot find this executable")?;
    folder.pop();
    let places = [folder.join(&name), folder.with_file_name("lib").join(&name)];
    places
        .into_iter()
        .find(|place| place.is_file())
        .with_context(|| {
            format!(
                "the Vulkan layer {name} is neither in {} nor in ../lib\n\
             `cargo install` cannot install a library. In a checkout of spv-instrument, run\n\
             `cargo build --release` and copy target/release/{name} to either place.",
                folder.display()
            )
        })
}
