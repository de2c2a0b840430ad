//! The process that scenarios run in, so that one which crashes or hangs the driver fails alone.
//!
//! A worker gets the command line of its parent, and then one scenario a line on standard input. It
//! answers on standard output, where drivers and layers may print too, so each answer is marked.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{self, Child, ChildStdout, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use spv_instrument_harness::{
    Adapter, DEFAULT_TIMEOUT, Ending, Entry, Outcome, Progress, Settings,
};
use spv_instrument_report::Failure;

const MARK: &str = "\u{1e}spv-instrument ";
/// Time for compilers, and for the worker to report a timeout itself.
const GRACE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
enum Answer {
    Device(Result<String, String>),
    Progress(Progress),
    /// These come one by one before their outcome, so that no line holds them all.
    Entry(Entry),
    Outcome(Box<Outcome>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Attempt {
    First,
    /// With the checks that tell where a scenario hung.
    AfterHang,
}

/// The worker's side: runs scenarios until standard input ends.
pub fn serve(device: Option<&str>, settings: &Settings) -> Result<ExitCode> {
    let adapter = Adapter::open(device).map_err(|error| error.to_string());
    answer(&Answer::Device(
        adapter
            .as_ref()
            .map(|adapter| adapter.info().name.clone())
            .map_err(Clone::clone),
    ));
    let Ok(adapter) = adapter else {
        return Ok(ExitCode::FAILURE);
    };
    for line in io::stdin().lines() {
        let (path, attempt): (OsString, Attempt) = serde_json::from_str(&line?)?;
        let mut settings = settings.clone();
        if let Attempt::AfterHang = attempt {
            (
                settings.after_hang,
                settings.bless,
                settings.compare,
                settings.dump,
            ) = (true, false, false, None);
        }
        let mut outcome =
            spv_instrument_harness::run(path.as_ref(), &adapter, &settings, &mut |progress| {
                answer(&Answer::Progress(progress))
            });
        let is_broken = outcome.ending == Ending::Broken;
        for entry in std::mem::take(&mut outcome.entries) {
            answer(&Answer::Entry(entry));
        }
        answer(&Answer::Outcome(Box::new(outcome)));
        if is_broken {
            // Destroying the instance could wait for ever. The parent ends this process.
            io::stdin().lines().for_each(drop);
            process::abort();
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(answer: &Answer) {
    let line = format!(
        "{MARK}{}\n",
        serde_json::to_string(answer).unwrap_or_default()
    );
    if io::stdout().write_all(line.as_bytes()).is_err() {
        // The parent is gone.
        process::exit(1);
    }
}

/// The parent's side.
pub struct Worker {
    child: Child,
    answers: Receiver<Answer>,
    pub device: String,
}

impl Worker {
    /// Starts a worker and waits until it has a device.
    pub fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args(["run", "--worker"])
            .args(env::args_os().skip(2))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start a worker process")?;
        let output = child.stdout.take().context("the worker has no output")?;
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || listen(output, &sender));
        let mut worker = Self {
            child,
            answers,
            device: String::new(),
        };
        match worker.answers.recv_timeout(DEFAULT_TIMEOUT + GRACE) {
            Ok(Answer::Device(device)) => worker.device = device.map_err(anyhow::Error::msg)?,
            _ => bail!("the Vulkan driver failed as it started: {}", worker.stop()),
        }
        Ok(worker)
    }

    /// After [`Ending::Broken`] the worker is dead.
    pub fn run(&mut self, path: &Path, attempt: Attempt) -> Outcome {
        if let Some((input, line)) = self
            .child
            .stdin
            .as_mut()
            .zip(serde_json::to_string(&(path.as_os_str(), attempt)).ok())
        {
            // A worker that has died shows as the end of its answers.
            let _ = writeln!(input, "{line}");
        }
        let (mut step, mut timeout) = (None, DEFAULT_TIMEOUT);
        let mut entries = Vec::new();
        let message = loop {
            match self.answers.recv_timeout(timeout.saturating_add(GRACE)) {
                Ok(Answer::Progress(progress)) => {
                    (step, timeout) = (progress.step, progress.timeout)
                }
                Ok(Answer::Entry(entry)) => entries.push(entry),
                Ok(Answer::Outcome(outcome)) => {
                    if outcome.ending == Ending::Broken {
                        self.stop();
                    }
                    return Outcome {
                        entries,
                        ..*outcome
                    };
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.stop();
                    break format!(
                        "timed out: a compiler or the driver did not answer within {:?}",
                        timeout.saturating_add(GRACE)
                    );
                }
                _ => {
                    break format!(
                        "the driver crashed ({}); check the shaders with spirv-val",
                        self.stop()
                    );
                }
            }
        };
        let mut failure = Failure::new(message);
        (failure.scenario, failure.step) = (Some(path.display().to_string()), step);
        Outcome {
            ending: Ending::Broken,
            entries: vec![failure.into()],
            ..Outcome::default()
        }
    }

    /// Kills the worker, and says how it ended.
    fn stop(&mut self) -> String {
        // It may have ended already.
        let _ = self.child.kill();
        self.child
            .wait()
            .map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Worker {
    /// Lets the worker destroy its instance, which is when layers report what they have kept.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        match self.answers.recv_timeout(GRACE) {
            Err(RecvTimeoutError::Disconnected) => drop(self.child.wait()),
            _ => drop(self.stop()),
        }
    }
}

/// Passes answers on, and whatever else the worker prints to standard error.
fn listen(output: ChildStdout, answers: &Sender<Answer>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let (other, answer) = line.split_once(MARK).unwrap_or((&line, ""));
        if !other.is_empty() {
            let _ = writeln!(io::stderr(), "{other}");
        }
        if let Ok(answer) = serde_json::from_str(answer) {
            // Nobody listens once the worker has been given up.
            let _ = answers.send(answer);
        }
    }
}
