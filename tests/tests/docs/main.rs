//! The Markdown pages tell the truth: their links resolve, and their commands and scenarios work.

mod commands;
mod entries;
mod links;
mod page;
mod scenarios;
mod tasks;
#[cfg(unix)]
mod tutorial;

/// Fails the test with all of `faults`, so that one run shows everything there is to mend.
#[track_caller]
fn expect_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
