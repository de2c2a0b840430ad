//! The registry's list of layers, which is all that the loader reads in an elevated process.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use spv_instrument_layer_api::LAYER_NAME;
use spv_instrument_windows::{FileList, Scope, ascii_path, is_elevated};

use crate::files::same_file;

/// Where the registered manifest goes. One that elevated programs trust is for administrators to change.
pub fn folder() -> Result<PathBuf> {
    let variable = match Scope::own() {
        Scope::Machine => "ProgramFiles",
        Scope::User => "LOCALAPPDATA",
    };
    let folder = env::var_os(variable).with_context(|| format!("{variable} is not set"))?;
    Ok(Path::new(&folder).join("spv-instrument"))
}

pub fn list(manifest: &Path) -> Result<()> {
    let name = ascii_path(manifest).with_context(|| {
        format!(
            "{}: the Vulkan loader can take only ASCII paths from the registry\n\
             Run this as an administrator, which registers the layer in another folder.",
            manifest.display()
        )
    })?;
    FileList::LAYERS
        .add(Scope::own(), &name)
        .context("cannot write to the registry")
}

pub fn unlist(manifest: &Path) -> Result<()> {
    let unlisted =
        ascii_path(manifest).map_or(Ok(()), |name| FileList::LAYERS.remove(Scope::own(), &name));
    unlisted.context("cannot write to the registry")
}

pub fn obstacle(library: &Path) -> Option<String> {
    if !is_elevated() {
        return None;
    }
    let listed = match FileList::LAYERS
        .files()
        .iter()
        .find_map(|file| our_library_in(file))
    {
        Some(listed) if same_file(&listed, library) => return None,
        Some(other) => format!("another copy is registered, {}", other.display()),
        None => "this layer is not registered".to_owned(),
    };
    Some(format!(
        "this process is elevated, so the Vulkan loader takes only registered layers, and {listed}; \
         run `spv-instrument register` here once, or use a prompt that is not elevated"
    ))
}

/// The library that a manifest names, if it is one of this layer.
fn our_library_in(manifest: &Path) -> Option<PathBuf> {
    let json: Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    let layer = Some(&json["layer"]).filter(|layer| layer["name"] == LAYER_NAME)?;
    Some(manifest.parent()?.join(layer["library_path"].as_str()?))
}
