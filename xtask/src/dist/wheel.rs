//! A Python wheel with the CLI, the layer and the shaders' includes. It has no Python in it.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use object::read::elf::ElfFile64;
use sha2::{Digest, Sha256};
use spv_instrument_layer_api::LIBRARY_STEM;

use super::{Member, read_folder, write_zip};
use crate::install::LICENCES;
use crate::platform::Platform;
use crate::workspace;

const NAME: &str = concat!("spv_instrument-", env!("CARGO_PKG_VERSION"));

/// Makes the wheel in `dir`, from an installed prefix.
pub fn make(prefix: &Path, platform: Platform, dir: &Path) -> Result<PathBuf> {
    let mut members = Vec::new();
    let layer = (
        platform.shared_library_folder(),
        platform.shared_library(LIBRARY_STEM),
    );
    for (folder, file) in [("bin", platform.executable("spv-instrument")), layer] {
        // pip puts these where `exec` looks: beside the CLI, or in `../lib`.
        let place = if folder == "bin" {
            "scripts"
        } else {
            "data/lib"
        };
        members.push(Member {
            name: format!("{NAME}.data/{place}/{file}"),
            bytes: fs::read(prefix.join(folder).join(file))?,
            is_program: true,
        });
    }
    let tag = format!("py3-none-{}", platform_tag(platform, &members)?);
    members.extend(read_folder(
        &workspace::root().join("include"),
        &format!("{NAME}.data/data/include"),
    )?);

    let info = |file: &str| format!("{NAME}.dist-info/{file}");
    for licence in LICENCES {
        members.push(Member::new(
            info(&format!("licenses/{licence}")),
            fs::read(workspace::root().join(licence))?,
        ));
    }
    let wheel = format!(
        "Wheel-Version: 1.0\nGenerator: cargo xtask dist\nRoot-Is-Purelib: false\nTag: {tag}\n"
    );
    members.extend([
        Member::new(info("METADATA"), metadata()),
        Member::new(info("WHEEL"), wheel),
    ]);
    let record = String::from_iter(members.iter().map(|Member { name, bytes, .. }| {
        format!(
            "{name},sha256={},{}\n",
            BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)),
            bytes.len()
        )
    }));
    members.push(Member::new(info("RECORD"), record + &info("RECORD,,\n")));

    let path = dir.join(format!("{NAME}-{tag}.whl"));
    write_zip(&path, &members)?;
    Ok(path)
}

fn metadata() -> String {
    let (version, licence) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_LICENSE"));
    let files = LICENCES
        .map(|file| format!("License-File: {file}\n"))
        .concat();
    format!(
        "Metadata-Version: 2.4\nName: spv-instrument\nVersion: {version}\n\
         Summary: A sanitizer and debugger for Vulkan shaders\n\
         License-Expression: {licence}\n{files}\n\
         Check a program's shaders with: spv-instrument exec -- python program.py\n"
    )
}

/// The oldest systems on which the binaries run.
fn platform_tag(platform: Platform, binaries: &[Member]) -> Result<String> {
    Ok(match (platform, ARCH) {
        (Platform::Linux, _) => {
            let needed: Result<Vec<_>> = binaries
                .iter()
                .map(|binary| glibc_minor(&binary.bytes))
                .collect();
            format!(
                "manylinux_2_{}_{ARCH}",
                needed?.into_iter().max().unwrap_or_default()
            )
        }
        (Platform::Macos, "aarch64") => "macosx_11_0_arm64".to_owned(),
        (Platform::Macos, _) => format!("macosx_10_12_{ARCH}"),
        (_, "aarch64") => "win_arm64".to_owned(),
        _ => "win_amd64".to_owned(),
    })
}

/// The N of the latest `GLIBC_2.N` that a binary needs.
fn glibc_minor(binary: &[u8]) -> Result<u32> {
    let elf: ElfFile64<'_> = ElfFile64::parse(binary)?;
    let (sections, endian) = (elf.elf_section_table(), elf.endian());
    let (mut libraries, link) = sections
        .gnu_verneed(endian, binary)?
        .context("a binary needs no library")?;
    let (strings, mut minors) = (sections.strings(endian, binary, link)?, Vec::new());
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            let name = String::from_utf8_lossy(version.name(endian, strings)?);
            minors.extend(
                name.strip_prefix("GLIBC_2.")
                    .and_then(|rest| rest.split('.').next()?.parse::<u32>().ok()),
            );
        }
    }
    minors
        .into_iter()
        .max()
        .context("a wheel for Linux must be built with glibc")
}
