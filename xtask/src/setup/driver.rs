//! The Vulkan drivers that the project is tested on.

use std::path::{Path, PathBuf};
use std::{env, fs};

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
    /// AMD's compiler, for a Radeon RX 7900 that is not there: it compiles and records, but runs nothing
    Radv,
    /// The same with Mesa's compiler for NVIDIA, for a GeForce RTX 30
    Nvk,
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

    /// The drivers of real GPUs, which need none.
    pub const COMPILERS: [Self; 2] = [Self::Radv, Self::Nvk];

    pub fn runs_nothing(self) -> bool {
        Self::COMPILERS.contains(&self)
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
            Self::Radv => {
                stack.settings.push(("AMDGPU_GPU_ID", "navi31"));
                without_gpu(stack, "radeon", "amdgpu")?
            }
            Self::Nvk => {
                stack.settings.push(("NOUVEAU_CHIPSET", "172"));
                stack
                    .settings
                    .push(("NVK_I_WANT_A_BROKEN_VULKAN_DRIVER", "1"));
                without_gpu(stack, "nouveau", "nouveau")?
            }
            Self::System => return Ok(None),
        };
        Ok(Some(manifest))
    }
}

/// Installs one of Mesa's drivers, with the shim that stands in for its kernel driver. They need a
/// newer C library than Debian 12's, so programs start through that library's own loader.
fn without_gpu(stack: &mut Stack, driver: &str, kernel: &str) -> Result<PathBuf> {
    let packages = ["mesa-vulkan-drivers", "mesa-drm-shim"];
    let usr = debian::install_from("trixie", "gpu-compilers", &packages)?;
    let libraries = usr.join(format!("lib/{}-linux-gnu", env::consts::ARCH));
    // The current Vulkan loader comes first, as the other folder has an older one.
    let loader = workspace::find_file(&current_stack()?.join("lib"), "libvulkan.so.1")?;
    let shim = libraries.join(format!("lib{kernel}_noop_drm_shim.so"));
    stack.launcher = vec![
        workspace::find_file(&libraries, "ld-linux")?.into(),
        "--library-path".into(),
        env::join_paths([libraries, current_stack()?.join("lib")])?,
        "--preload".into(),
        env::join_paths([shim, loader])?,
    ];
    workspace::find_file(&usr, &format!("{driver}_icd"))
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
