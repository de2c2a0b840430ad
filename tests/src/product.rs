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

/// The folder that holds the binary and the layer, built once per process in the tests' profile.
pub fn build_dir() -> &'static Path {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        // This executable is TARGET/PROFILE/deps/NAME.
        let executable = env::current_exe().unwrap();
        let dir = executable.ancestors().nth(2).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(repository());
        cargo
            .args(["build", "--quiet", "--target-dir"])
            .arg(dir.parent().unwrap());
        if !dir.ends_with("debug") {
            cargo.arg("--profile").arg(dir.file_name().unwrap());
        }
        Outcome::of(&mut cargo).expect_status(0);
        dir.to_owned()
    });
    &DIR
}

/// The `spv-instrument` executable.
pub fn binary() -> PathBuf {
    build_dir().join(format!("spv-instrument{}", env::consts::EXE_SUFFIX))
}
