//! Gives the installed stack to a shell or to one command.

use std::ffi::OsString;

use anyhow::Result;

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
    if let Some((program, arguments)) = args.command.split_first() {
        return process::run(stack.command(program)?.args(arguments));
    }
    for (name, value) in stack.variables()? {
        println!(
            "export {name}='{}'",
            value.to_string_lossy().replace('\'', r"'\''")
        );
    }
    Ok(())
}
