//! Packs an installed prefix into an archive.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install::{ProfileFlag, install};
use crate::process;
use crate::workspace::{self, Profile};

const EXTENSION: &str = if cfg!(windows) { "zip" } else { "tar.gz" };

/// Make an archive of what `install` installs, in target/dist
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    profile: ProfileFlag,
}

pub fn run(args: Args) -> Result<()> {
    println!("{}", archive(args.profile.get())?.display());
    Ok(())
}

/// Makes the archive, which holds one folder of its own name.
pub fn archive(profile: Profile) -> Result<PathBuf> {
    let name = format!("spv-instrument-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (dir, file) = (
        workspace::target_dir()?.join("dist"),
        format!("{name}.{EXTENSION}"),
    );
    workspace::empty_dir(&dir)?;
    install(&dir.join(&name), profile)?;
    // Windows comes with a tar that writes zip files too.
    process::run(
        Command::new("tar")
            .current_dir(&dir)
            .args(["-a", "-cf", &file, &name]),
    )?;
    Ok(dir.join(file))
}
