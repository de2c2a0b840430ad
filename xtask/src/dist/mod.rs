//! Packs an installed prefix for other machines: as an archive, and as a Python wheel.

mod wheel;

use std::env::consts::ARCH;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::install::{Build, ProfileFlag, install};
use crate::{process, workspace};

/// Make an archive of what `install` installs, and a Python wheel
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    profile: ProfileFlag,
    /// Where to put them [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub struct Packages {
    /// It holds one folder of its own name.
    pub archive: PathBuf,
    pub wheel: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let build = Build::of_host(args.profile.get())?;
    let Packages { archive, wheel } = pack(
        &build,
        &args.out.unwrap_or(workspace::target_dir()?.join("dist")),
    )?;
    println!("{}", archive.display());
    eprintln!("the wheel is {}", wheel.display());
    Ok(())
}

/// Makes the packages in `dir`.
pub fn pack(build: &Build<'_>, dir: &Path) -> Result<Packages> {
    let name = format!(
        "spv-instrument-{}-{ARCH}-{}",
        env!("CARGO_PKG_VERSION"),
        build.platform.name()
    );
    let prefix = dir.join(&name);
    workspace::empty_dir(&prefix)?;
    install(&prefix, build)?;
    let archive = if build.platform.is_windows() {
        let archive = dir.join(format!("{name}.zip"));
        write_zip(&archive, &read_folder(&prefix, &name)?)?;
        archive
    } else {
        let file = format!("{name}.tar.gz");
        process::run(
            Command::new("tar")
                .current_dir(dir)
                .args(["-czf", &file, &name]),
        )?;
        dir.join(file)
    };
    Ok(Packages {
        archive,
        wheel: wheel::make(&prefix, build.platform, dir)?,
    })
}

/// A file in a zip archive.
struct Member {
    name: String,
    bytes: Vec<u8>,
    is_program: bool,
}

impl Member {
    fn new(name: String, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name,
            bytes: bytes.into(),
            is_program: false,
        }
    }
}

/// The files under `folder`, as members under `name`.
fn read_folder(folder: &Path, name: &str) -> Result<Vec<Member>> {
    let member = |file: &PathBuf| {
        let inner = file
            .strip_prefix(folder)?
            .to_string_lossy()
            .replace('\\', "/");
        Ok(Member::new(format!("{name}/{inner}"), fs::read(file)?))
    };
    workspace::find_files(folder, |_| true)?
        .iter()
        .map(member)
        .collect()
}

fn write_zip(path: &Path, members: &[Member]) -> Result<()> {
    let mut zip = ZipWriter::new(File::create(path)?);
    for member in members {
        let mode = if member.is_program { 0o755 } else { 0o644 };
        zip.start_file(
            &member.name,
            SimpleFileOptions::default().unix_permissions(mode),
        )?;
        zip.write_all(&member.bytes)?;
    }
    Ok(zip.finish().map(drop)?)
}
