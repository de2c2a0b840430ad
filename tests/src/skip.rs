//! Skipping a test that this machine cannot serve. Rust's test runner counts it as passed, so
//! `cargo xtask test` collects and lists the skips itself.

use std::fs::OpenOptions;
use std::io::Write;
use std::{env, thread};

/// Something that a test needs: `Ok`, or why this machine lacks it.
pub type Need = Result<(), String>;

/// Returns from the test, which is then listed as skipped, unless each [`Need`] is met:
/// `require!(slang(), feature("shaderInt64"))`.
#[macro_export]
macro_rules! require {
    ($($need:expr),+ $(,)?) => {
        if !($($crate::satisfied($need))&&+) {
            return;
        }
    };
}

/// Whether `need` is met. If it is not, the running test is listed as skipped. Use it in place of
/// [`require!`] to leave out one part of a test.
pub fn satisfied(need: Need) -> bool {
    let Err(reason) = need else { return true };
    let line = format!(
        "{}: {reason}\n",
        thread::current().name().unwrap_or("a test")
    );
    match env::var_os("SPV_INSTRUMENT_TEST_SKIPS") {
        Some(list) => OpenOptions::new()
            .create(true)
            .append(true)
            .open(list)
            .and_then(|mut file| file.write_all(line.as_bytes())),
        // Unlike `eprint!`, this is not captured by the runner.
        None => write!(std::io::stderr(), "skipped {line}"),
    }
    .unwrap();
    false
}

pub(crate) fn need(met: bool, reason: impl Into<String>) -> Need {
    if met { Ok(()) } else { Err(reason.into()) }
}
