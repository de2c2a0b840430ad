//! Lets the docs' tests check a task's command line without running the task.

use anyhow::Result;
use clap::Parser;

use crate::Task;

/// Check a task's arguments, and do nothing else
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[arg(last = true)]
    words: Vec<String>,
}

pub fn run(Args { words }: Args) -> Result<()> {
    Task::try_parse_from([String::new()].into_iter().chain(words))?;
    Ok(())
}
