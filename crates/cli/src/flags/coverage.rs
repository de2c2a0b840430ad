//! The flag of every command that can write coverage.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use spv_instrument_report::Coverage;

use crate::files;
use crate::outputs::Output;

/// Where coverage goes.
#[derive(Clone, clap::Args)]
pub struct CoverageFlags {
    /// Write how often each line, function and branch ran to this lcov file
    #[arg(help_heading = "Output", long, value_name = "FILE")]
    coverage: Option<PathBuf>,
}

impl CoverageFlags {
    /// The file.
    pub fn file(&self) -> Output<'_> {
        ("--coverage", self.coverage.as_deref())
    }

    /// Whether the file was asked for.
    pub const fn is_on(&self) -> bool {
        self.coverage.is_some()
    }

    /// Empties the file, if it was asked for, so that a bad path is refused before a long run.
    pub fn prepare(&self) -> Result<()> {
        self.write(&Coverage::default())
    }

    /// Writes the file, if it was asked for.
    pub fn write(&self, coverage: &Coverage) -> Result<()> {
        let Some(path) = &self.coverage else {
            return Ok(());
        };
        ensure!(
            !files::is_standard_stream(path),
            "--coverage needs a file, as standard output holds the report"
        );
        files::write_all(&[(path, coverage.to_lcov().as_bytes())])
    }
}
