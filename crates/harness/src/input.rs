//! Reads the files that scenarios are made of, none of which may fill memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// Fails with [`ErrorKind::FileTooLarge`] past `limit` bytes, also for a device that never ends.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (file, most) = (File::open(path)?, limit as u64);
    let mut bytes = Vec::new();
    if file.metadata()?.len() > most || file.take(most + 1).read_to_end(&mut bytes)? > limit {
        let message = format!("it is larger than the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}
