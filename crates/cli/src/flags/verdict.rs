//! The flags of every command that gives a verdict.

use spv_instrument_report::{Checks, Finding, Severity, UnknownCheck, Verdict};

const STATUS_INCOMPLETE: u8 = 3;

/// What fails a run.
#[derive(Clone, clap::Args)]
pub struct VerdictFlags {
    /// Fail on warnings: `warnings` for all, or the checks' names, separated by commas
    #[arg(help_heading = "Verdict", long, value_name = "warnings|CHECK", value_delimiter = ',', value_parser = denied)]
    deny: Vec<Checks>,
    /// Exit with 0, and not 3, when nothing failed but not all that ran was checked
    #[arg(help_heading = "Verdict", long)]
    allow_unchecked: bool,
}

impl VerdictFlags {
    /// Whether `finding` is a warning that fails the run.
    pub fn denies(&self, finding: &Finding) -> bool {
        finding.severity == Severity::Warning
            && self
                .deny
                .iter()
                .any(|checks| checks.contains(finding.check))
    }

    /// The exit status.
    pub const fn status(&self, verdict: Verdict) -> u8 {
        match verdict {
            Verdict::Failed => 1,
            Verdict::Incomplete if !self.allow_unchecked => STATUS_INCOMPLETE,
            _ => 0,
        }
    }
}

fn denied(name: &str) -> Result<Checks, UnknownCheck> {
    match name.trim().eq_ignore_ascii_case("warnings") {
        true => Ok(Checks::ALL),
        false => name
            .parse::<spv_instrument_report::Check>()
            .map(Checks::from),
    }
}
