//! Installs the product in each way that users do, and tries it outside the checkout. Then runs
//! what is too slow for CI.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::install::Build;
use crate::setup::{DriverFlag, Stack};
use crate::workspace::{self, Profile};
use crate::{dist, process, windows};

/// The most that an archive may hold, so that it can be taken to any machine.
const MAX_ARCHIVE_BYTES: u64 = 30_000_000;

/// The tasks of which `.ci/run` takes only a sample. The default driver covers the test that is skipped.
const LONG_FORMS: [&str; 5] = [
    "test --driver swiftshader -- -- --skip ten_thousand_frames",
    "test --driver debian-lavapipe -- -- --skip ten_thousand_frames",
    "corpus",
    "corpus --dispatch",
    "corpus --compile",
];

/// Check the archive, the wheel, the crates from `cargo package`, `cargo install --git` of the last
/// commit and Windows under Wine, and run in full what CI samples
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    driver: DriverFlag,
    /// Stop once the packages have been tried
    #[arg(long)]
    packages_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    Installed,
    Absent,
}

pub fn run(args: Args) -> Result<()> {
    let stack = Stack::install(args.driver.get())?;
    let outside = TempDir::with_prefix("spv-instrument-release-")?;
    let dir = outside.path();

    let packages = dist::pack(&Build::of_host(Profile::Release)?, &dir.join("dist"))?;
    let size = packages.archive.metadata()?.len();
    ensure!(size <= MAX_ARCHIVE_BYTES, "the archive has {size} bytes");
    try_out(
        &unpack(&packages.archive, &dir.join("archive"))?,
        Layer::Installed,
        &stack,
    )?;
    try_out(
        &install_wheel(&packages.wheel, &dir.join("venv"))?,
        Layer::Installed,
        &stack,
    )?;

    let (prefix, checkout) = (dir.join("git"), workspace::root());
    let url = format!("file://{}", checkout.display());
    process::run(cargo_install(&prefix)?.args(["--locked", "--git", &url, "spv-instrument"]))?;
    try_out(&prefix, Layer::Absent, &stack)?;

    try_out(
        &install_packages(&dir.join("crates"))?,
        Layer::Absent,
        &stack,
    )?;
    windows::run(windows::Args::default())?;
    eprintln!(
        "the archive of {size} bytes, the wheel, the git install, the packaged crates and Windows all work"
    );
    for task in LONG_FORMS.iter().filter(|_| !args.packages_only) {
        process::run(workspace::cargo().arg("xtask").args(task.split(' ')))?;
    }
    Ok(())
}

/// Unpacks an archive of one folder into the new folder `dir`.
fn unpack(archive: &Path, dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir)?;
    let mut tar = Command::new("tar");
    process::run(
        tar.current_dir(dir)
            .args(["--strip-components", "1", "-xf"])
            .arg(archive),
    )?;
    Ok(dir.to_owned())
}

/// Installs a wheel in the new virtual environment `dir`.
fn install_wheel(wheel: &Path, dir: &Path) -> Result<PathBuf> {
    process::run(Command::new("python3").args(["-m", "venv"]).arg(dir))?;
    process::run(
        Command::new(dir.join("bin/pip"))
            .args(["install", "--no-index"])
            .arg(wheel),
    )?;
    Ok(dir.to_owned())
}

/// The builds share a folder, so that dependencies are compiled once.
fn build_dir() -> Result<PathBuf> {
    Ok(workspace::target_dir()?.join("release-check"))
}

fn cargo_install(prefix: &Path) -> Result<Command> {
    let mut cargo = workspace::cargo();
    cargo.args(["install", "--debug", "--root"]).arg(prefix);
    cargo.arg("--target-dir").arg(build_dir()?);
    Ok(cargo)
}

/// Builds every packaged crate from its archive alone, and installs the CLI from them.
fn install_packages(dir: &Path) -> Result<PathBuf> {
    let packages = build_dir()?.join("package");
    workspace::empty_dir(&packages)?;
    let mut cargo = workspace::cargo();
    cargo.args([
        "package",
        "--locked",
        "--allow-dirty",
        "--no-verify",
        "--target-dir",
    ]);
    process::run(cargo.arg(build_dir()?))?;

    // The crates name each other by version, and no registry has this one yet.
    let (mut members, mut patches) = (Vec::new(), String::new());
    let suffix = concat!("-", env!("CARGO_PKG_VERSION"), ".crate");
    for entry in fs::read_dir(&packages)? {
        let archive = entry?.path();
        let file = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(suffix) else {
            continue;
        };
        let unpacked = unpack(&archive, &dir.join(name))?;
        for shared in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
            let expected = fs::read(workspace::root().join(shared))?;
            let found = fs::read(unpacked.join(shared)).unwrap_or_default();
            ensure!(found == expected, "{file} lacks {shared}");
        }
        patches += &format!("{name} = {{ path = '{name}' }}\n");
        members.push(name.to_owned());
    }
    let manifest = format!(
        "[workspace]\nresolver = '3'\nmembers = {members:?}\n\
         [profile.dev]\ndebug = false\n[patch.crates-io]\n{patches}"
    );
    fs::write(dir.join("Cargo.toml"), manifest)?;
    fs::copy(workspace::root().join("Cargo.lock"), dir.join("Cargo.lock"))?;
    let mut cargo = workspace::cargo();
    cargo
        .args(["build", "--manifest-path"])
        .arg(dir.join("Cargo.toml"));
    process::run(cargo.arg("--target-dir").arg(build_dir()?))?;

    let prefix = dir.join("prefix");
    let cli = dir.join("spv-instrument");
    process::run(
        cargo_install(&prefix)?
            .args(["--locked", "--path"])
            .arg(cli),
    )?;
    Ok(prefix)
}

/// Instruments and runs the demo with the CLI under `prefix`, and has its layer find planted bugs.
fn try_out(prefix: &Path, layer: Layer, stack: &Stack) -> Result<()> {
    let (cli, dir) = (prefix.join("bin/spv-instrument"), TempDir::new()?);
    crate::demo::play(&cli, dir.path(), stack)?;

    let mut selftest = stack.command(&cli)?;
    selftest.current_dir(&dir).arg("selftest");
    let output = selftest
        .output()
        .context("cannot start the installed CLI")?;
    let said = String::from_utf8_lossy(&output.stderr);
    match layer {
        Layer::Installed => ensure!(
            output.status.success(),
            "`selftest` fails: {}{said}",
            String::from_utf8_lossy(&output.stdout)
        ),
        Layer::Absent => ensure!(
            output.status.code() == Some(2) && said.contains("In a checkout"),
            "`selftest` does not say how to get the layer: {said}"
        ),
    }
    Ok(())
}
