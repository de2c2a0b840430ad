//! Reading files of a limited size, and replacing files atomically.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use crate::sink::unless_reader_left;

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of an input in messages.
pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

/// Reads a file, or standard input for `-`, and gives the bytes to `parse`. An input of more than
/// `limit` bytes is refused without being read whole. Every error names the input.
pub fn load<T>(path: &Path, limit: usize, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
    read(path, limit as u64)
        .and_then(parse)
        .with_context(|| input_name(path))
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, known_length): (Box<dyn Read>, _) = if is_standard_stream(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path).context("cannot read")?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    let too_large = || format!("larger than the limit of {} MiB", limit >> 20);
    ensure!(known_length <= limit, too_large());
    let mut bytes = Vec::with_capacity(known_length as usize);
    reader
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .context("cannot read")?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    Ok(bytes)
}

/// Makes `folder` and those above it, where they are missing.
pub fn create_folder(folder: &Path) -> Result<()> {
    // Looking is cheaper than trying, which locks the parent against the other threads.
    if folder.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(folder).with_context(|| format!("{}: cannot create", folder.display()))
}

/// Writes each file, or standard output for `-`. No existing file is replaced until all the new
/// contents are written, so a failure leaves them intact.
pub fn write_all(files: &[(&Path, &[u8])]) -> Result<()> {
    let cannot_write = |path: &Path| format!("{}: cannot write", path.display());
    let mut staged = Vec::new();
    for &(path, bytes) in files {
        staged.extend(stage(path, bytes).with_context(|| cannot_write(path))?);
    }
    for (temporary, path) in staged {
        temporary
            .persist(&path)
            .map_err(io::Error::from)
            .with_context(|| cannot_write(&path))?;
    }
    Ok(())
}

/// Whether `path` is `-`, a device or a pipe, which takes bytes but cannot be replaced.
pub fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Writes `bytes` to a temporary file, and gives it with the path to rename it to. A stream is
/// written directly.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    if is_standard_stream(path) {
        let mut stdout = io::stdout().lock();
        return unless_reader_left(stdout.write_all(bytes).and_then(|()| stdout.flush()))
            .map(|()| None);
    }
    let (path, permissions) = match fs::metadata(path) {
        Ok(found) if !found.is_file() => return fs::write(path, bytes).map(|()| None),
        // A link stays a link.
        Ok(found) if path.is_symlink() => (fs::canonicalize(path)?, Some(found.permissions())),
        Ok(found) => (path.to_owned(), Some(found.permissions())),
        Err(_) => (path.to_owned(), None),
    };
    // Unlike tempfile's own, this file gets the usual permissions and errors without its name.
    let (mut file, temporary) = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |name| {
            File::create_new(name)
        })?
        .into_parts();
    file.write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    Ok(Some((temporary, path)))
}

/// Whether two paths lead to one file, which need not exist.
pub fn same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    resolve(a) == resolve(b)
}
