//! `explain`: one check's entry from the manual.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use spv_instrument_report::Check;

use crate::sink::unless_reader_left;

/// It lies in this crate so that the crate's package holds it.
const ENTRIES: &str = include_str!("../checks-by-example.md");

/// Show a bug that a check finds, its fix, and what the check costs
#[derive(clap::Args)]
pub struct Args {
    /// The name in a finding's brackets, such as buffer-bounds
    check: Check,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut entries = ENTRIES.split("\n## ");
    let entry = entries.find(|entry| entry.lines().next() == Some(args.check.name()));
    let lines = entry.context("the check has no entry")?.trim().lines();
    let (mut text, mut is_code) = (String::new(), false);
    for line in lines {
        is_code ^= line.starts_with("```");
        if !line.starts_with("```") {
            text += &format!("{}{line}\n", if is_code { "    " } else { "" });
        }
    }
    unless_reader_left(std::io::stdout().write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}
