//! Builds and finds the product. It lives in other packages, which cargo does not build for these
//! tests by itself.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::Outcome;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder that holds the binary and the layer. Unless a cross build names it, they are built once per process in the tests' profile.
pub fn build_dir() -> &'static Path {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(built) = env::var_os("SPV_INSTRUMENT_TEST_BUILD") {
            return built.into();
        }
        // This executable is TARGET/PROFILE/deps/NAME.
        let executable = this_executable();
        let dir = executable.ancestors().nth(2).unwrap();
        build(dir, &[]);
        dir.to_owned()
    });
    &DIR
}

/// The test's own. `current_exe` would give the launcher that some drivers need.
pub fn this_executable() -> PathBuf {
    std::path::absolute(env::args_os().next().unwrap()).unwrap()
}

/// The `spv-instrument` executable.
pub fn binary() -> PathBuf {
    build_dir().join(format!("spv-instrument{}", env::consts::EXE_SUFFIX))
}

/// The executable of one of the library crates' examples.
pub fn example(name: &str) -> PathBuf {
    build(build_dir(), &["--example", name]);
    build_dir().join(format!("examples/{name}{}", env::consts::EXE_SUFFIX))
}

/// The executable of a package that is no part of the product.
pub fn program(package: &str) -> PathBuf {
    build(build_dir(), &["--package", package]);
    build_dir().join(format!("{package}{}", env::consts::EXE_SUFFIX))
}

/// `cargo xtask`, with the tests' own folder of builds.
pub fn xtask() -> Command {
    let mut cargo = cargo(build_dir());
    cargo.arg("xtask").env("NO_COLOR", "1");
    cargo
}

/// Builds into the profile's folder `dir`.
fn build(dir: &Path, args: &[&str]) {
    let mut cargo = cargo(dir);
    cargo.args(["build", "--quiet"]).args(args);
    if !dir.ends_with("debug") {
        cargo.arg("--profile").arg(dir.file_name().unwrap());
    }
    Outcome::of(&mut cargo).expect_status(0);
}

fn cargo(profile_dir: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository());
    cargo.env("CARGO_TARGET_DIR", profile_dir.parent().unwrap());
    cargo
}
