//! Where things are in the checkout, and its generated files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The root of the checkout.
pub fn root() -> PathBuf {
    // `cargo run` sets the variable again, so a moved or copied checkout needs no rebuild.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let mut root = PathBuf::from(xtask);
    root.pop();
    root
}

/// The files directly in `dir` that end in `.extension`, in name order.
pub fn files_in(dir: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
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
