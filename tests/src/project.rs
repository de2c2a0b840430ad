//! A temporary folder in which a test plays the user.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Outcome, Target, binary};

/// A temporary folder, removed on drop. File names are relative to it, and commands run in it.
pub struct Project {
    dir: TempDir,
    pub(crate) target: Target,
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    /// An empty project that compiles for Vulkan 1.2.
    pub fn new() -> Self {
        Self::targeting(Target::Vulkan12)
    }

    /// An empty project that compiles and validates for `target`.
    pub fn targeting(target: Target) -> Self {
        let dir = TempDir::with_prefix("spv-instrument-test-").unwrap();
        Self { dir, target }
    }

    /// The folder itself.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The full path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Reads a file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Reads a text file.
    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// A command that starts `program` in this folder.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir());
        command
    }

    /// A command that starts `spv-instrument` in this folder, for a test that sets its environment
    /// or streams. Run it with [`Outcome::of`].
    pub fn command(&self) -> Command {
        let mut command = self.tool(binary());
        // Assertions read plain text, wherever the tests run.
        command.env("NO_COLOR", "1");
        command
    }

    /// Runs `spv-instrument ARGS`.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command().args(args))
    }

    /// Writes `scenario.toml` and runs it with `--format json`.
    #[track_caller]
    pub fn run_scenario(&self, scenario: &str) -> Outcome {
        self.run_scenario_with(scenario, &[])
    }

    /// [`Self::run_scenario`] with more arguments.
    #[track_caller]
    pub fn run_scenario_with(&self, scenario: &str, args: &[&str]) -> Outcome {
        self.write("scenario.toml", scenario);
        let outcome = self.cli(&[&["run", "scenario.toml", "--format", "json"], args].concat());
        // A skipped scenario has status 0 and no finding, which must not pass for a clean one.
        let skip = outcome.stdout.split_once("scenario.toml was skipped: ");
        crate::satisfied(skip.map_or(Ok(()), |(_, rest)| {
            Err(rest.chars().take_while(|&c| c != '"').collect())
        }));
        outcome
    }

    /// Runs a scenario unchecked, as an application under `exec ARGS`. The scenario must pass. The
    /// outcome's standard output is the layer's JSON report.
    #[track_caller]
    pub fn run_scenario_under_layer(&self, scenario: &str, args: &[&str]) -> Outcome {
        self.write("scenario.toml", scenario);
        let mut command = self.command();
        command
            .args(["exec", "--format", "json", "--output", "report.json"])
            .args(args)
            .arg("--")
            .arg(binary())
            .args(["run", "scenario.toml", "--checks", "none"]);
        let mut outcome = Outcome::of(&mut command);
        outcome.expect_stdout(&["1 passed"]);
        outcome.stdout = self.read_text("report.json");
        outcome
    }
}
