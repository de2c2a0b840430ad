//! Shell completions and man pages, made from the same definitions as `--help`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::sink::unless_reader_left;

/// Print the script that completes this command in a shell
#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

/// Write the man pages
#[derive(clap::Args)]
pub struct ManPagesArgs {
    /// The folder to write them to
    dir: PathBuf,
}

pub fn completions(args: CompletionsArgs) -> Result<ExitCode> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut Cli::command(),
        "spv-instrument",
        &mut script,
    );
    unless_reader_left(std::io::stdout().write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_pages(args: ManPagesArgs) -> Result<ExitCode> {
    clap_mangen::generate_to(Cli::command(), &args.dir)
        .with_context(|| format!("cannot write to {}", args.dir.display()))?;
    Ok(ExitCode::SUCCESS)
}
