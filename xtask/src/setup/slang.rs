//! Installs slangc from `slangtorch`, the PyPI package in which Slang's makers publish it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{Dependencies, announce, conda};
use crate::{cache, process};

pub const PACKAGE: &str = "slangtorch==1.3.22";

/// Returns the folder whose `bin` holds slangc.
pub fn install() -> Result<PathBuf> {
    let dir = cache::entry("slang", PACKAGE, |dir| {
        let mut pip = pip()?;
        announce(&[PACKAGE], "PyPI", dir);
        process::capture(
            pip.args(["install", "--no-deps", PACKAGE, "--target"])
                .arg(dir),
        )?;
        // The package leaves this to its Python side.
        #[cfg(unix)]
        std::fs::set_permissions(
            dir.join("slangtorch/bin/slangc"),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )?;
        Ok(())
    })?;
    Ok(dir.join("slangtorch"))
}

pub(super) fn pip() -> Result<Command> {
    Ok(Command::new(
        match which::which("pip3").or_else(|_| which::which("pip")) {
            Ok(pip) => pip,
            Err(_) => conda::install("pip", &["pip"], Dependencies::With)?.join("bin/pip"),
        },
    ))
}
