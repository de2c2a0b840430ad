//! What a test can need of the installed compilers and validator.

use std::process::Command;
use std::sync::LazyLock;

use crate::Outcome;
use crate::skip::{Need, need};

/// Needs the current glslang and SPIRV-Tools rather than Debian 12's.
pub fn current_tools() -> Need {
    static YEAR: LazyLock<u32> = LazyLock::new(|| {
        // The first line is like "SPIRV-Tools v2026.4 ...", with or without the v.
        let version = Outcome::of(Command::new("spirv-val").arg("--version")).stdout;
        let year = version
            .split([' ', 'v', '.'])
            .find_map(|word| word.parse().ok());
        year.unwrap_or_else(|| panic!("spirv-val gave an unknown version: {version}"))
    });
    need(
        *YEAR >= 2026,
        format!("needs tools of 2026, and spirv-val is of {}", *YEAR),
    )
}

/// Needs slangc, and a validator that accepts its output.
pub fn slang() -> Need {
    static FOUND: LazyLock<bool> =
        LazyLock::new(|| Command::new("slangc").arg("-v").output().is_ok());
    need(*FOUND, "needs slangc").and_then(|()| current_tools())
}
