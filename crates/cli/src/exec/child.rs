//! Runs the program, standing in for it towards signals.

use std::process::{Child, Command};

use anyhow::{Context, Result};

/// Gives the program's exit status, which is 128 plus the signal's number if one ended it.
pub fn run(command: &mut Command) -> Result<i32> {
    let program = command.get_program().to_owned();
    let child = command.spawn();
    let child = child.with_context(|| format!("{}: cannot run", program.display()))?;
    // Handlers come only now, so that the program inherits which signals are ignored.
    wait(child).context("cannot wait for the program")
}

#[cfg(unix)]
fn wait(mut child: Child) -> std::io::Result<i32> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
    use signal_hook::low_level::siginfo::Cause;

    let handled = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithOrigin>::new(handled)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)));
        }
        // What the terminal sends has reached the program too.
        let sent = signals
            .wait()
            .filter(|origin| origin.signal != SIGCHLD && origin.cause != Cause::Kernel);
        for signal in sent.filter_map(|origin| Signal::from_named_raw(origin.signal)) {
            kill_process(Pid::from_child(&child), signal)?;
        }
    }
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> std::io::Result<i32> {
    // Ctrl+C reaches the program too. This process stays to write the summary.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    Ok(child.wait()?.code().unwrap_or(1))
}
