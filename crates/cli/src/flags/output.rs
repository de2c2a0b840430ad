//! The flags of every command that prints findings.

use std::path::PathBuf;

use anyhow::Result;

use crate::files::is_standard_stream;
use crate::outputs::Output;
use crate::sink::{Sink, Stream};

/// How a report is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Diagnostics for people
    Text,
    /// One JSON object a line
    Json,
}

/// How and where to report.
#[derive(Clone, clap::Args)]
pub struct OutputFlags {
    /// How to write the report
    #[arg(
        help_heading = "Output",
        long,
        default_value = "text",
        ignore_case = true
    )]
    pub format: Format,
    /// Write the report to this file, or to standard output for `-`
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputFlags {
    /// The file that the report goes to.
    pub fn file(&self) -> Output<'_> {
        ("--output", self.output.as_deref())
    }

    /// Opens the report, on `default` unless `--output` was given. A file is created at once.
    pub fn open(&self, default: Stream) -> Result<Sink> {
        match &self.output {
            None => Ok(Sink::stream(default, self.format)),
            Some(path) if is_standard_stream(path) => Ok(Sink::stream(Stream::Stdout, self.format)),
            Some(path) => Sink::file(path, self.format),
        }
    }
}
