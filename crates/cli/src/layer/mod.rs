//! Finds the layer, and has the Vulkan loader put it in a program.

pub mod register;
#[cfg(windows)]
mod windows;

use std::env::{self, consts};
use std::ffi::OsStr;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use spv_instrument_layer_api::{LAYER_NAME, LIBRARY_STEM, MANIFEST_FILE, manifest};
use tempfile::TempDir;

use crate::files;

/// Why programs that this process starts will not load the layer that lies beside it, and what to do.
pub fn obstacle() -> Option<String> {
    #[cfg(windows)]
    return windows::obstacle(&find_library().ok()?);
    #[cfg(not(windows))]
    None
}

/// Makes `command` load the layer, ahead of any other. The folder returned must outlive it.
pub fn enable(command: &mut Command) -> Result<TempDir> {
    let folder =
        TempDir::with_prefix("spv-instrument-").context("cannot make a temporary folder")?;
    let manifest = write_manifest(folder.path())?;

    // The loader ignores the second variable where the first is set.
    let search_path = match env::var_os("VK_LAYER_PATH") {
        Some(_) => "VK_LAYER_PATH",
        None => "VK_ADD_LAYER_PATH",
    };
    // On Windows it cannot list a folder with an accent in its path, but it can open a file there.
    prepend(command, search_path, manifest.as_os_str())?;
    prepend(command, "VK_INSTANCE_LAYERS", LAYER_NAME.as_ref())?;
    Ok(folder)
}

/// Writes a manifest that names the library by its full path, and gives the file.
fn write_manifest(folder: &Path) -> Result<PathBuf> {
    let (library, file) = (find_library()?, folder.join(MANIFEST_FILE));
    let library = library.to_str().context("the layer's path is not UTF-8")?;
    files::create_folder(folder)?;
    files::write_all(&[(&file, manifest(library).as_bytes())])?;
    Ok(file)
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
    // pipx and Homebrew start it through a link, which macOS does not resolve.
    if folder.is_symlink() {
        folder = folder.canonicalize()?;
    }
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
