//! Passes signals on to the program, and adopts its orphans.

use std::ffi::OsStr;
use std::io;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use signal_hook::low_level::{siginfo::Cause, signal_name};

use super::Ending;

pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// The processes that this one starts from now on, and those that they start.
pub struct Descendants {
    /// A shell can leave this process children of its own, as with `> >(tee log)`.
    had_children: bool,
}

impl Descendants {
    pub fn watch() -> Self {
        // Orphans become this process's children. Elsewhere only those that loaded the layer are noticed.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self {
            had_children: has_children(),
        }
    }

    pub fn any(&self) -> bool {
        !self.had_children && has_children()
    }
}

fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_ended)) => {}
            outcome => return outcome.is_ok(),
        }
    }
}

pub fn wait_for(child: Child) -> io::Result<Ending> {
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
