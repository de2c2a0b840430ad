//! What a finished program printed and returned.

use std::fmt;
use std::process::{Command, Output};

use serde_json::Value;

/// What a finished program printed and returned. It displays as all of that, for use in assertion
/// messages.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit status, or `None` after a signal.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Outcome {
    /// Runs `command` to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        match command.output() {
            Ok(output) => output.into(),
            Err(error) => panic!(
                "cannot start {}: {error}\n`cargo xtask test` installs the tools that tests need",
                command.get_program().display()
            ),
        }
    }

    /// Fails the test unless the program ended with `status`.
    #[track_caller]
    pub fn expect_status(&self, status: i32) -> &Self {
        assert!(
            self.status == Some(status),
            "expected status {status}, got {self}"
        );
        self
    }

    /// Fails the test unless standard output contains each of `texts`.
    #[track_caller]
    pub fn expect_stdout(&self, texts: &[&str]) -> &Self {
        self.expect_in(&self.stdout, texts)
    }

    /// Fails the test unless standard error contains each of `texts`.
    #[track_caller]
    pub fn expect_stderr(&self, texts: &[&str]) -> &Self {
        self.expect_in(&self.stderr, texts)
    }

    /// Fails the test unless the input was refused: status 2, with each of `texts` in the message.
    #[track_caller]
    pub fn expect_refusal(&self, texts: &[&str]) -> &Self {
        self.expect_status(2).expect_stderr(texts)
    }

    /// Standard output as the JSON lines of `--format json`.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line);
        match self.stdout.lines().map(parse).collect() {
            Ok(lines) => lines,
            Err(error) => panic!("expected JSON lines ({error}), got {self}"),
        }
    }

    /// The JSON lines of one `kind`: `finding`, `notice`, `failure` or `summary`.
    #[track_caller]
    pub fn of_kind(&self, kind: &str) -> Vec<Value> {
        let mut lines = self.lines();
        lines.retain(|line| line["kind"] == kind);
        lines
    }

    /// The JSON lines that are findings.
    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        self.of_kind("finding")
    }

    /// The only finding, which must come from `check`.
    #[track_caller]
    pub fn expect_finding(&self, check: &str) -> Value {
        match self.findings().as_slice() {
            [finding] if finding["check"] == check => finding.clone(),
            _ => panic!("expected one {check} finding, got {self}"),
        }
    }

    /// Fails the test unless the status is 0 and there is no finding.
    #[track_caller]
    pub fn expect_clean(&self) -> &Self {
        let findings = self.expect_status(0).findings();
        assert!(findings.is_empty(), "expected no finding, got {self}");
        self
    }

    #[track_caller]
    fn expect_in(&self, stream: &str, texts: &[&str]) -> &Self {
        for text in texts {
            assert!(stream.contains(text), "expected {text:?}, got {self}");
        }
        self
    }
}

/// The `message` of each JSON line.
#[track_caller]
pub fn messages(lines: &[Value]) -> Vec<&str> {
    let messages = lines.iter().map(|line| line["message"].as_str());
    messages.map(Option::unwrap).collect()
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => writeln!(f, "status {status}")?,
            None => writeln!(f, "a signal")?,
        }
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
