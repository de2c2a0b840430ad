//! Gives the installed stack to a shell or to one command.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use crate::process;
use crate::setup::{DriverFlag, Stack};

/// Run a command with the installed driver and tools, or print the exports that select them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    driver: DriverFlag,
    /// The command. Without one, use as `eval "$(cargo xtask env)"`
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let mut stack = Stack::install(args.driver.get())?;
    stack.add_slang();
    if !args.command.is_empty() {
        return process::run(&mut stack.command_of(stack.launcher.iter().chain(&args.command))?);
    }
    ensure!(
        stack.launcher.is_empty(),
        "this driver needs a command to start"
    );
    for (name, value) in stack.variables()? {
        println!(
            "export {name}='{}'",
            value.to_string_lossy().replace('\'', r"'\''")
        );
    }
    Ok(())
}
