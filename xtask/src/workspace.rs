//! Where things are in the checkout, and its generated files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::process;

/// The root of the checkout.
pub fn root() -> PathBuf {
    // `cargo run` sets the variable again, so a moved or copied checkout needs no rebuild.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let mut root = PathBuf::from(xtask);
    root.pop();
    root
}

/// Cargo's target folder, wherever it is configured to be.
pub fn target_dir() -> Result<PathBuf> {
    // This executable is TARGET/PROFILE/xtask.
    let mut dir = std::env::current_exe()?;
    dir.pop();
    dir.pop();
    Ok(dir)
}

/// A cargo command at the root of the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

/// A cargo profile.
#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
}

/// Builds the product and returns the `spv-instrument` executable. The libraries lie beside it.
pub fn build(profile: Profile) -> Result<PathBuf> {
    build_with(profile, &[], "spv-instrument")
}

/// Builds a package outside the product and returns one of its executables.
pub fn build_program(profile: Profile, package: &str, executable: &str) -> Result<PathBuf> {
    build_with(profile, &["--package", package], executable)
}

fn build_with(profile: Profile, selection: &[&str], executable: &str) -> Result<PathBuf> {
    let (name, folder) = match profile {
        Profile::Debug => ("dev", "debug"),
        Profile::Release => ("release", "release"),
    };
    process::run(cargo().args(["build", "--profile", name]).args(selection))?;
    let executable = format!("{executable}{}", std::env::consts::EXE_SUFFIX);
    Ok(target_dir()?.join(folder).join(executable))
}

/// Makes `dir` an empty folder.
pub fn empty_dir(dir: &Path) -> Result<()> {
    let context = || format!("cannot clear {}", dir.display());
    if dir.exists() {
        fs::remove_dir_all(dir).with_context(context)?;
    }
    fs::create_dir_all(dir).with_context(context)
}

/// The files anywhere under `dir` whose names `wanted` accepts, in name order.
pub fn find_files(dir: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(dir).sort_by_file_name() {
        let entry = entry?;
        if wanted(&entry.file_name().to_string_lossy()) && entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The first file under `dir` whose name starts with `prefix`.
pub fn find_file(dir: &Path, prefix: &str) -> Result<PathBuf> {
    let first = find_files(dir, |name| name.starts_with(prefix))?
        .into_iter()
        .next();
    first.with_context(|| format!("there is no {prefix}* under {}", dir.display()))
}

/// Writes the committed file at `path`, relative to the root, which `task` generates. With `check`
/// it writes nothing and fails if the file differs.
pub fn update_generated(path: &str, contents: &[u8], task: &str, check: bool) -> Result<()> {
    let file = root().join(path);
    if fs::read(&file).is_ok_and(|committed| committed == contents) {
        eprintln!("{path} is up to date");
        return Ok(());
    }
    ensure!(!check, "{path} is out of date: run `cargo xtask {task}`");
    fs::write(&file, contents).with_context(|| format!("cannot write {path}"))?;
    eprintln!("wrote {path} ({} bytes)", contents.len());
    Ok(())
}
