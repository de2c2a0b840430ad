//! Starts the program as a command prompt would, and outlasts Ctrl+C.

use std::ffi::OsStr;
use std::process::{Child, Command};
use std::{env, io};

use spv_instrument_windows::{Job, outlast_ctrl_c};

use super::Ending;

/// The status of a program that leaves Ctrl+C, or Ctrl+Break, to Windows.
const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;

/// Looks in the working folder first, and tries each extension in `PATHEXT`. `Command` does neither.
pub fn command(program: &OsStr) -> Command {
    let here = env::current_dir().unwrap_or_default();
    let found = which::which(here.join(program)).or_else(|_| which::which(program));
    Command::new(found.unwrap_or_else(|_| program.into()))
}

/// The processes that this one starts from now on, and those that they start.
pub struct Descendants(Option<Job>);

impl Descendants {
    pub fn watch() -> Self {
        Self(Job::enter())
    }

    pub fn any(&self) -> bool {
        self.0.as_ref().is_some_and(Job::has_others)
    }
}

pub fn wait_for(mut child: Child) -> io::Result<Ending> {
    // It reaches the program too. This process stays to write the summary.
    outlast_ctrl_c();
    let status = child.wait()?.code().unwrap_or(1);
    Ok(match status as u32 {
        STATUS_CONTROL_C_EXIT => Ending::Interrupted(status, "Ctrl+C".to_owned()),
        // The first two are a breakpoint with no debugger, and a C++ exception that nothing caught.
        code @ (0x8000_0003 | 0xE06D_7363 | 0xC000_0000..=0xCFFF_FFFF) => {
            Ending::Crashed(status, format!("exception {code:#010X}"))
        }
        _ => Ending::Exited(status),
    })
}
