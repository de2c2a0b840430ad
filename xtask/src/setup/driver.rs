//! The software Vulkan drivers that the project is tested on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Dependencies, Stack, conda, current_stack, debian};
use crate::workspace;

/// A Vulkan driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Driver {
    /// Mesa's software driver, version 26, from conda-forge
    Lavapipe,
    /// Debian's older build of lavapipe
    DebianLavapipe,
    /// Google's software driver, from Debian's Chromium
    Swiftshader,
    /// Whatever this machine has, such as its GPU's
    System,
}

impl Driver {
    /// The most capable driver that can be installed here.
    pub fn best() -> Self {
        if conda::available() {
            Self::Lavapipe
        } else if debian::available() {
            Self::DebianLavapipe
        } else {
            Self::System
        }
    }

    /// Installs the driver, adds its libraries to `stack`, and returns the manifest that selects it.
    pub(super) fn install(self, stack: &mut Stack) -> Result<Option<PathBuf>> {
        let manifest = match self {
            Self::Lavapipe => workspace::find_file(&current_stack()?, "lvp_icd")?,
            Self::DebianLavapipe => {
                let packages = ["mesa-vulkan-drivers"];
                let usr = debian::install("debian-lavapipe", &packages, Dependencies::With)?;
                stack.add(&usr);
                relocate(&usr, "lvp_icd", "libvulkan_lvp.so")?
            }
            Self::Swiftshader => {
                let packages = ["chromium-common"];
                let usr = debian::install("swiftshader", &packages, Dependencies::Without)?;
                workspace::find_file(&usr, "vk_swiftshader_icd.json")?
            }
            Self::System => return Ok(None),
        };
        Ok(Some(manifest))
    }
}

/// Copies a manifest that names its library under `/usr`, to name the one under `usr`.
fn relocate(usr: &Path, manifest: &str, library: &str) -> Result<PathBuf> {
    let mut json: Value = serde_json::from_slice(&fs::read(workspace::find_file(usr, manifest)?)?)?;
    json["ICD"]["library_path"] = serde_json::to_value(workspace::find_file(usr, library)?)?;
    let copy = usr.join("driver.json");
    if !copy.exists() {
        fs::write(&copy, json.to_string())?;
    }
    Ok(copy)
}
