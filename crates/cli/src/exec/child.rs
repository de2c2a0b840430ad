//! Runs the program, standing in for it towards signals.

use std::fmt;
use std::process::{Child, Command};

use anyhow::{Context, Result};

/// How the program ended, with the status to pass on. That is 128 plus the number of a signal.
pub enum Ending {
    Exited(i32),
    /// By a signal that asks a program to stop, with its name.
    #[cfg_attr(not(unix), expect(dead_code))]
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
    // The program's orphans become this process's children, so that `has_children` sees them.
    // Without that, only those that have loaded the layer are noticed.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let program = command.get_program().to_owned();
    let child = command.spawn();
    let child = child.with_context(|| format!("{}: cannot run", program.display()))?;
    // Handlers come only now, so that the program inherits which signals are ignored.
    wait(child).context("cannot wait for the program")
}

/// Whether a process that the program started is still running.
#[cfg(unix)]
pub fn has_children() -> bool {
    use rustix::process::{WaitOptions, wait};
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_ended)) => {}
            outcome => return outcome.is_ok(),
        }
    }
}

#[cfg(not(unix))]
pub const fn has_children() -> bool {
    false
}

#[cfg(unix)]
fn wait(child: Child) -> std::io::Result<Ending> {
    use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
    use signal_hook::low_level::{siginfo::Cause, signal_name};

    let handled = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let (mut signals, program) = (
        SignalsInfo::<WithOrigin>::new(handled)?,
        Pid::from_child(&child),
    );
    loop {
        while let Some((ended, status)) = wait(WaitOptions::NOHANG)? {
            if ended != program {
                continue;
            }
            let Some(signal) = status.terminating_signal() else {
                return Ok(Ending::Exited(status.exit_status().unwrap_or(1)));
            };
            let name =
                signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned);
            return Ok(match signal {
                SIGHUP | SIGINT | SIGTERM => Ending::Interrupted(128 + signal, name),
                _ => Ending::Crashed(128 + signal, name),
            });
        }
        // What the terminal sends has reached the program too.
        let sent = signals
            .wait()
            .filter(|origin| origin.signal != SIGCHLD && origin.cause != Cause::Kernel);
        for signal in sent.filter_map(|origin| Signal::from_named_raw(origin.signal)) {
            kill_process(program, signal)?;
        }
    }
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> std::io::Result<Ending> {
    // Ctrl+C reaches the program too. This process stays to write the summary.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    let status = child.wait()?.code().unwrap_or(1);
    Ok(match status as u32 {
        code @ 0xC000_0000..=0xCFFF_FFFF => {
            Ending::Crashed(status, format!("exception {code:#010X}"))
        }
        _ => Ending::Exited(status),
    })
}
