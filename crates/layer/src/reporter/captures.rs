//! Keeps each capture in a new folder, so that none ever replaces a file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Gives the scenario's path.
pub fn write(
    parent: &Path,
    name: &str,
    scenario: &str,
    files: &[(String, Vec<u8>)],
) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let (mut own, mut number) = (name.to_owned(), 1_u64);
    while let Err(error) = fs::create_dir(parent.join(&own)) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        own = format!("{name}.{number}");
    }
    let folder = parent.join(&own);
    // The scenario comes last, so that a capture which is cut short is not run.
    files
        .iter()
        .try_for_each(|(file, bytes)| fs::write(folder.join(file), bytes))?;
    let path = folder.join(own + ".toml");
    fs::write(&path, scenario).map(|()| path)
}
