//! Runs the program, standing in for it towards signals.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fmt;
use std::process::Command;

use anyhow::{Context, Result};
pub use system::{Descendants, command};

/// How the program ended, with the status to pass on. On Unix that is 128 plus the number of a signal.
pub enum Ending {
    Exited(i32),
    /// By a signal that asks a program to stop, with its name.
    Interrupted(i32, String),
    /// By any other signal or an exception, with its name.
    Crashed(i32, String),
}

impl Ending {
    pub const fn status(&self) -> i32 {
        let (Self::Exited(status) | Self::Interrupted(status, _) | Self::Crashed(status, _)) = self;
        *status
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Interrupted(_, cause) | Self::Crashed(_, cause) => {
                write!(f, "was ended by {cause}")
            }
        }
    }
}

pub fn run(command: &mut Command) -> Result<Ending> {
    let program = command.get_program().to_owned();
    let child = command.spawn();
    let child = child.with_context(|| format!("{}: cannot run", program.display()))?;
    // Handlers come only now, so that the program inherits which signals are ignored.
    system::wait_for(child).context("cannot wait for the program")
}
