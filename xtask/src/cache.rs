//! The folder of what tasks install or derive, so that each is made once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace;

/// `target/cache`, or `$XTASK_CACHE` where several checkouts share one.
pub fn dir() -> Result<PathBuf> {
    let dir = match std::env::var_os("XTASK_CACHE") {
        Some(shared) => std::path::absolute(shared)?,
        None => workspace::target_dir()?.join("cache"),
    };
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    Ok(dir)
}

/// The cache's folder `name`. `make` fills it, starting empty, unless an earlier call finished with
/// the same `recipe`: a text that names all that the contents depend on.
pub fn entry(name: &str, recipe: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = dir()?;
    let entry = cache.join(name);
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;

    // Installed programs have their own path built in, so a moved cache is stale.
    let stamp = format!("{}\n{recipe}\n", entry.display());
    let stamp_file = cache.join(format!("{name}.recipe"));
    if !entry.exists() || fs::read_to_string(&stamp_file).ok().as_ref() != Some(&stamp) {
        fs::write(&stamp_file, "")?;
        workspace::empty_dir(&entry)?;
        make(&entry)?;
        fs::write(&stamp_file, stamp)?;
    }
    Ok(entry)
}
