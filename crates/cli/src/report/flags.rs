//! The flags that choose a report, and the streams that they give it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::{Case, Report, Suppressions};
use crate::files::{self, is_standard_stream};
use crate::flags::{Format, OutputFlags, VerdictFlags};
use crate::outputs::{self, Output};
use crate::sink::{Sink, Stream};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Style {
    /// Diagnostics for people
    Text,
    /// One JSON object a line
    Json,
    /// JUnit XML, with one test case for each scenario
    Junit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

/// How and where `run` and `exec` report.
#[derive(Clone, clap::Args)]
pub struct ReportFlags {
    /// How to write the report
    #[arg(
        help_heading = "Output",
        long,
        default_value = "text",
        ignore_case = true,
        value_name = "FORMAT"
    )]
    format: Style,
    /// Write the report to this file, or to standard output for `-`
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write a self-contained page of findings, coverage and pictures
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Accept the known findings that this file lists; implies --eager
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Add this run's findings to a suppressions file, new or not; implies --eager
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    generate_suppressions: Option<PathBuf>,
    #[command(flatten)]
    verdict: VerdictFlags,
}

impl ReportFlags {
    /// The flags of a command that has only text and JSON.
    pub fn plain(OutputFlags { format, output }: OutputFlags, verdict: VerdictFlags) -> Self {
        Self {
            format: if format == Format::Json {
                Style::Json
            } else {
                Style::Text
            },
            output,
            html: None,
            suppressions: None,
            generate_suppressions: None,
            verdict,
        }
    }

    /// Refuses to write over `inputs`, the suppressions or any other file of the user's.
    pub fn check_outputs(
        &self,
        coverage: Output<'_>,
        inputs: impl Iterator<Item = PathBuf>,
    ) -> Result<()> {
        let outputs = [
            ("--output", self.output.as_deref()),
            ("--html", self.html.as_deref()),
            coverage,
        ];
        for (flag, path) in outputs {
            if let Some(path) = path.filter(|path| {
                self.suppression_files()
                    .any(|known| files::same_file(path, known))
            }) {
                bail!(
                    "{}: {flag} would replace the suppressions; name a new file",
                    path.display()
                );
            }
        }
        outputs::check(&outputs, inputs)
    }

    /// An invocation otherwise reports only its first error, so a suppressed one would hide the rest.
    pub fn needs_eager(&self) -> bool {
        self.suppression_files().next().is_some()
    }

    pub fn shows_coverage(&self) -> bool {
        self.html.is_some()
    }

    pub fn suppression_files(&self) -> impl Iterator<Item = &Path> {
        [&self.suppressions, &self.generate_suppressions]
            .into_iter()
            .filter_map(Option::as_deref)
    }

    /// Opens the report on `stream`, unless `--output` was given. Its files are made at once.
    /// Lines that belong to no scenario are reported under `name`.
    pub fn open(&self, stream: Stream, name: &str) -> Result<Report> {
        let suppressions = Suppressions::load(
            self.suppressions.as_deref(),
            self.generate_suppressions.as_deref(),
        )?;
        let format = if self.format == Style::Json {
            Format::Json
        } else {
            Format::Text
        };
        let sink = OutputFlags {
            format,
            output: self.output.clone(),
        }
        .open(stream)?;
        if let Some(path) = &self.html {
            ensure!(
                !is_standard_stream(path),
                "--html needs a file, as standard output is in use"
            );
            files::write_all(&[(path, b"")])?;
        }
        // These formats are for programs, so people get text on a stream that is free.
        let in_file = self
            .output
            .as_deref()
            .is_some_and(|path| !is_standard_stream(path));
        let (live, document) = match self.format {
            Style::Junit | Style::Sarif if in_file => {
                (Some(Sink::stream(stream, format)), Some(sink))
            }
            Style::Junit | Style::Sarif => {
                let on_stdout = stream == Stream::Stdout || self.output.is_some();
                (
                    on_stdout.then(|| Sink::stream(Stream::Stderr, format)),
                    Some(sink),
                )
            }
            _ => (Some(sink), None),
        };
        Ok(Report {
            style: self.format,
            colour: !in_file || document.is_some(),
            live,
            document,
            html: self.html.clone(),
            suppressions,
            verdict: self.verdict.clone(),
            findings: Default::default(),
            cases: Vec::new(),
            loose: Case::new(name),
            start: Instant::now(),
        })
    }
}
