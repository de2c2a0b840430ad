//! Compiles for other systems, with a Rust from conda-forge that has their standard libraries.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::setup::{Dependencies, conda};
use crate::{process, workspace};

const RUST: &str = "1.93.1";
pub const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";
const ANDROID: &str = "aarch64-linux-android";

/// Run clippy for Windows, macOS and Android, and actionlint on the workflows
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<()> {
    let actionlint = conda::install("actionlint", &["actionlint=1.7.12"], Dependencies::With)?;
    for folder in [".github/workflows", "examples/game/.github/workflows"] {
        let workflows = workspace::find_files(&workspace::root().join(folder), |_| true)?;
        process::run(Command::new(actionlint.join("bin/actionlint")).args(workflows))?;
    }
    let everything = ["--workspace", "--all-targets"];
    let libraries = [
        "--package",
        "spv-instrument-layer",
        "--package",
        "spv-instrument-capi",
    ];
    let selections: [(_, &[&str]); 3] =
        [(WINDOWS, &everything), (MACOS, &[]), (ANDROID, &libraries)];
    for (target, selection) in selections {
        let mut clippy = cargo("clippy", target)?;
        // Nothing is linked, so the one C file of a dependency need not be compiled.
        clippy.env("TARGET_CC", "true").env("TARGET_AR", "true");
        process::run(clippy.args(selection).args(["--", "--deny", "warnings"]))?;
    }
    Ok(())
}

/// That Rust's own folder of builds.
pub fn target_dir() -> Result<PathBuf> {
    Ok(workspace::target_dir()?.join("cross"))
}

/// `cargo SUBCOMMAND --target TARGET`, of that Rust.
pub fn cargo(subcommand: &str, target: &str) -> Result<Command> {
    let host = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let libraries =
        [&host, WINDOWS, MACOS, ANDROID].map(|target| format!("rust-std-{target}={RUST}"));
    let compiler = format!("rust={RUST}");
    let packages = Vec::from_iter(
        [&compiler]
            .into_iter()
            .chain(&libraries)
            .map(String::as_str),
    );
    // Its dependencies are a C compiler, which the machine has.
    let bin = conda::install("cross-rust", &packages, Dependencies::Without)?.join("bin");

    let inherited = env::var_os("PATH").unwrap_or_default();
    // cargo would look in its home for clippy first, and find rustup's.
    let mut cargo = Command::new(bin.join(if subcommand == "clippy" {
        "cargo-clippy"
    } else {
        "cargo"
    }));
    cargo
        .current_dir(workspace::root())
        .env(
            "PATH",
            env::join_paths(
                [bin.clone()]
                    .into_iter()
                    .chain(env::split_paths(&inherited)),
            )?,
        )
        .env("CARGO_TARGET_DIR", target_dir()?)
        // `cargo xtask` leaves these naming the machine's own Rust.
        .env("CARGO", bin.join("cargo"))
        .env("RUSTC", bin.join("rustc"))
        .env_remove("LD_LIBRARY_PATH");

    cargo.args([subcommand, "--locked", "--target", target]);
    Ok(cargo)
}
