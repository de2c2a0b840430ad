//! Installs vk.xml from `vulkan-object`, the PyPI package in which LunarG publishes each release of it.

use std::path::PathBuf;

use anyhow::Result;

use super::{announce, slang::pip};
use crate::{cache, process};

const PACKAGE: &str = "vulkan-object==1.4.366";

pub fn install() -> Result<PathBuf> {
    let dir = cache::entry("registry", PACKAGE, |dir| {
        let mut pip = pip()?;
        announce(&[PACKAGE], "PyPI", dir);
        process::capture(
            pip.args(["install", "--no-deps", PACKAGE, "--target"])
                .arg(dir),
        )
        .map(drop)
    })?;
    Ok(dir.join("vulkan_object/vk.xml"))
}
