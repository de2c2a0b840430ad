//! Runs one scenario in processes of its own, so that a crash spoils nothing else.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use spv_instrument_layer_api::settings::IGNORE_FILE_VARIABLE;
use tempfile::TempDir;

const SCENARIO: &str = "scenario.toml";
const LAYER_REPORT: &str = "layer.json";
const RUN_REPORT: &str = "run.json";

/// A folder with a scenario in it.
pub struct Trial<'a> {
    folder: TempDir,
    device: Option<&'a str>,
}

/// What the processes said.
pub struct Said {
    /// The lines of both reports.
    pub lines: Vec<Value>,
    pub stderr: String,
    pub time: Duration,
}

impl<'a> Trial<'a> {
    pub fn new(scenario: &str, device: Option<&'a str>) -> Result<Self> {
        let folder =
            TempDir::with_prefix("spv-instrument-").context("cannot make a temporary folder")?;
        let trial = Self { folder, device };
        trial.write(SCENARIO, scenario.as_bytes())?;

        Ok(trial)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::write(self.folder.path().join(name), bytes)
            .context("cannot write to a temporary folder")
    }

    /// Gives nothing for a file that was not written.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    /// Runs it as an application that knows nothing of checks, under the layer with these options.
    pub fn under_layer(&self, options: &[&str]) -> Result<Said> {
        let mut words = Vec::from_iter(
            ["exec", "--format=json", "--output", LAYER_REPORT]
                .iter()
                .chain(options)
                .map(OsString::from),
        );
        words.extend(["--".into(), env::current_exe()?.into()]);
        self.start(words, &["--checks=none"])
    }

    /// Runs it with these options of `run`.
    pub fn alone(&self, options: &[&str]) -> Result<Said> {
        self.start(Vec::new(), options)
    }

    fn start(&self, wrapper: Vec<OsString>, options: &[&str]) -> Result<Said> {
        [LAYER_REPORT, RUN_REPORT]
            .iter()
            .try_for_each(|report| self.write(report, b""))?;
        let mut command = Command::new(env::current_exe()?);
        command
            .args(wrapper)
            .args(["run", SCENARIO, "--format=json", "--output", RUN_REPORT])
            .args(options);
        command.args(self.device.map(|device| format!("--device={device}")));
        // The user's own settings could turn a check off.
        let settings = env::vars_os()
            .filter(|(name, _)| name.to_string_lossy().starts_with("VK_SPV_INSTRUMENT_"));
        settings.for_each(|(name, _)| _ = command.env_remove(name));
        command.env(IGNORE_FILE_VARIABLE, "1");

        let start = Instant::now();
        let output = command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .output()
            .context("cannot start a process")?;
        let (time, text) = (
            start.elapsed(),
            self.read(RUN_REPORT) + &self.read(LAYER_REPORT),
        );
        Ok(Said {
            lines: text
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
            stderr: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            time,
        })
    }
}

impl Said {
    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.lines.iter().filter(move |line| line["kind"] == kind)
    }

    /// Why the device or the layer left the work undone or unchecked, if one did for want of something.
    pub fn lack(&self) -> Option<&str> {
        let reasons = [
            "was skipped: ",
            " is not checked: ",
            " is only partly checked: ",
        ];
        let reason = |text| {
            reasons
                .into_iter()
                .find_map(|reason| Some(str::split_once(text, reason)?.1))
        };
        let said = self
            .of_kind("notice")
            .chain(self.of_kind("failure"))
            .map(message);
        // Anything else that stops a check, such as a driver's refusal of its code, is a fault.
        let lacks = [" lacks ", " needs the feature ", " by a buffer address, "];
        said.filter_map(reason)
            .find(|reason| lacks.iter().any(|lack| reason.contains(lack)))
    }

    /// What went wrong in running it, if anything did.
    pub fn failure(&self) -> Option<String> {
        let failure = self
            .of_kind("failure")
            .chain(
                self.of_kind("notice")
                    .filter(|notice| notice["gap"].is_string()),
            )
            .map(message)
            .next();
        let is_unchecked = |summary: &&Value| summary["verdict"] == "incomplete";
        let incomplete = self.of_kind("summary").find(is_unchecked).map(|summary| {
            self.of_kind("notice")
                .next()
                .map_or(message(summary), message)
        });
        let silence = self
            .of_kind("summary")
            .next()
            .is_none()
            .then_some(self.stderr.as_str());
        failure.or(incomplete).or(silence).map(str::to_owned)
    }
}

pub fn message(line: &Value) -> &str {
    line["message"].as_str().unwrap_or_default()
}
