//! Builds the Windows archive on Linux, and tests what is in it under Wine.

mod mingw;
mod wine;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use zip::ZipArchive;

use crate::cross::{self, WINDOWS};
use crate::install::Build;
use crate::platform::Platform;
use crate::setup::{Driver, Stack};
use crate::{dist, process, workspace};
use mingw::{Loader, Mingw};
use wine::{Wine, windows_path};

/// Build the CLI, the layer and the C library for Windows, and test them under Wine
#[derive(Default, clap::Args)]
pub struct Args {
    /// Arguments for `cargo test` [default: those that run tests/tests/windows]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let mingw = Mingw::install()?;
    let linker = mingw.linker()?;
    let cargo = |subcommand| -> Result<Command> {
        let mut cargo = cross::cargo(subcommand, WINDOWS)?;
        cargo
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", &linker)
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        Ok(cargo)
    };
    process::run(&mut cargo("build")?)?;

    let dir = workspace::target_dir()?.join("windows");
    workspace::empty_dir(&dir)?;
    let mut stack = Stack::install(Driver::Lavapipe)?;
    stack.add_slang();
    let wine = Wine::start(&dir, &mingw, stack)?;
    let build = Build {
        platform: Platform::Windows,
        cli: cross::target_dir()?
            .join(WINDOWS)
            .join("debug/spv-instrument.exe"),
        start: &|program| wine.command(program),
    };
    let prefix = unpack(
        &dist::pack(&build, &dir.join("dist"))?.archive,
        &dir.join("Mes outils préférés"),
    )?;
    build_c_host(&mingw, &prefix)?;
    fs::create_dir(prefix.join("trusting"))?;
    fs::copy(
        mingw.loader(Loader::Trusting)?,
        prefix.join("trusting/vulkan-1.dll"),
    )?;

    let mut test = cargo("test")?;

    test.envs(wine.variables())
        .env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER", wine.program())
        .env(
            "SPV_INSTRUMENT_TEST_BUILD",
            windows_path(&prefix.join("bin")),
        )
        .args(["--no-fail-fast", "--workspace"]);
    if args.cargo_args.is_empty() {
        // They change the registry, so they take turns.
        test.args(["--test", "windows", "--", "--ignored", "--test-threads=1"]);
    }
    process::run(test.args(args.cargo_args))
}

/// A file of this folder.
fn source(name: &str) -> PathBuf {
    workspace::root().join("xtask/src/windows").join(name)
}

/// Unpacks an archive into `dir`, and gives its one folder.
fn unpack(archive: &Path, dir: &Path) -> Result<PathBuf> {
    ZipArchive::new(File::open(archive)?)?.extract(dir)?;
    Ok(dir.join(archive.file_stem().context("the archive has no name")?))
}

/// Builds the installed C example as `bin/host.exe`.
fn build_c_host(mingw: &Mingw, prefix: &Path) -> Result<()> {
    let mut gcc = mingw.gcc();
    gcc.current_dir(prefix)
        .args([
            "share/doc/spv-instrument/examples/host.c",
            "lib/spv_instrument_c.dll.lib",
        ])
        .arg(mingw.loader(Loader::Usual)?)
        .args(["-o", "bin/host.exe", "-Iinclude", "-I"])
        .arg(Mingw::loader_source()?.join("vulkan-headers/include"));
    process::run(&mut gcc)
}
