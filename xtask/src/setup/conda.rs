//! Installs conda-forge packages into the cache.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Dependencies, announce};
use crate::{cache, process};

/// Whether a conda client is on `PATH`, and this is Linux. Other systems have the Vulkan SDK.
pub fn available() -> bool {
    cfg!(target_os = "linux") && client().is_some()
}

/// Installs `packages` as the cache entry `name`, and returns the folder with their `bin` and `lib`.
pub fn install(name: &str, packages: &[&str], dependencies: Dependencies) -> Result<PathBuf> {
    cache::entry(name, &format!("{packages:?} {dependencies:?}"), |prefix| {
        let client = client().with_context(|| {
            format!(
                "installing {} needs micromamba, mamba or conda on PATH",
                packages.join(" ")
            )
        })?;
        announce(packages, "conda-forge", prefix);
        // The clients insist on making the folder themselves.
        std::fs::remove_dir(prefix)?;
        let mut create = Command::new(client);
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "-c",
            "conda-forge",
        ]);
        if dependencies == Dependencies::Without {
            create.arg("--no-deps");
        }
        process::capture(create.arg("--prefix").arg(prefix).args(packages)).map(drop)
    })
}

fn client() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|client| which::which(client).ok())
}
