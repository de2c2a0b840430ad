//! `spv-instrument register` and `unregister`: list the layer where the loader and vkconfig look.

use std::fs;
use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::{Context, Result};
use spv_instrument_layer_api::{LAYER_NAME, MANIFEST_FILE};
use spv_instrument_report::printable;

#[cfg(windows)]
use super::windows as system;
use crate::flags::{Format, OutputFlags};
use crate::sink::Stream;

pub fn register() -> Result<ExitCode> {
    super::find_library()?;
    let file = super::write_manifest(&system::folder()?)?;
    system::list(&file)?;
    say(&format!("registered {LAYER_NAME} in {}", file.display()))
}

pub fn unregister() -> Result<ExitCode> {
    let file = system::folder()?.join(MANIFEST_FILE);
    system::unlist(&file)?;
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            say(&format!("there is no {} to unregister", file.display()))
        }
        removed => {
            removed.with_context(|| format!("{}: cannot remove", file.display()))?;
            say(&format!("unregistered {}", file.display()))
        }
    }
}

fn say(message: &str) -> Result<ExitCode> {
    let output = OutputFlags {
        format: Format::Text,
        output: None,
    };
    output.open(Stream::Stdout)?.print(&printable(message))?;
    Ok(ExitCode::SUCCESS)
}

/// The loader reads every manifest in the folder, so there is no list to keep.
#[cfg(not(windows))]
mod system {
    use std::path::{Path, PathBuf};

    use anyhow::{Context, Result};

    pub fn folder() -> Result<PathBuf> {
        let vulkan = spv_instrument_layer_api::user_vulkan_folder();
        Ok(vulkan
            .context("this user has no home folder")?
            .join("explicit_layer.d"))
    }

    pub const fn list(_: &Path) -> Result<()> {
        Ok(())
    }

    pub const fn unlist(_: &Path) -> Result<()> {
        Ok(())
    }
}
