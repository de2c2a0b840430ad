//! The flags of every command that instruments shaders.

use anyhow::{Result, ensure};
use spv_instrument_core::Options;
use spv_instrument_report::{Breakpoint, Check, Checks, Invocation};

/// What to add to shaders.
#[derive(Clone, clap::Args)]
pub struct CheckFlags {
    /// The checks to add: names, `default`, `all` or `none`, separated by commas
    #[arg(help_heading = "Checks", long, value_name = "LIST", default_value = "default", value_parser = named_checks, long_help = checks_help())]
    checks: Vec<Checks>,
    /// The checks to leave out of those
    #[arg(help_heading = "Checks", long, value_name = "LIST")]
    skip: Vec<Checks>,
    /// Record every failure where it happens, not an invocation's first when it ends
    #[arg(help_heading = "Checks", long)]
    eager: bool,
    /// The iterations after which `endless-loop` reports a loop, with those of the loops within it
    #[arg(help_heading = "Checks", long, value_name = "N", default_value_t = Options::DEFAULT_LOOP_BUDGET, value_parser = clap::value_parser!(u32).range(1..))]
    loop_budget: u32,
    /// Report each command that reaches FILE:LINE, FUNCTION, @INSTRUCTION or `exit`
    #[arg(help_heading = "Checks", long = "break", value_name = "SPEC")]
    breakpoints: Vec<Breakpoint>,
    /// Like --break, but report only the first command; the same as --break SPEC:once
    #[arg(help_heading = "Checks", long, value_name = "SPEC")]
    tbreak: Vec<Breakpoint>,
    /// Narrow breakpoints and printf to one invocation, vertex and instance, or pixel
    #[arg(help_heading = "Checks", long, value_name = "X,Y,Z")]
    invocation: Option<Invocation>,
}

impl CheckFlags {
    /// The instrumenter's options, with those that these flags do not cover at their defaults.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.checks = union(&self.checks).without(self.skipped());
        options.eager = self.eager;
        options.loop_budget = self.loop_budget;
        let temporary = self.tbreak.iter().cloned().map(Breakpoint::once);
        options.breakpoints = self.breakpoints.iter().cloned().chain(temporary).collect();
        options.invocation = self.invocation;
        options
    }

    /// The checks that `--skip` names.
    pub fn skipped(&self) -> Checks {
        union(&self.skip)
    }
}

/// An empty list, as an unset variable gives, would let a run pass with nothing checked.
fn named_checks(list: &str) -> Result<Checks> {
    ensure!(
        list.contains(char::is_alphabetic),
        "no check is named; write `none` to add none"
    );
    Ok(list.parse()?)
}

fn union(lists: &[Checks]) -> Checks {
    lists.iter().copied().fold(Checks::NONE, Checks::with)
}

fn checks_help() -> String {
    let row = |&check: &Check| {
        let mark = if Checks::default().contains(check) {
            '*'
        } else {
            ' '
        };
        format!("\n{mark} {check:20} {}", check.summary())
    };
    let rows: String = Check::ALL.iter().map(row).collect();
    format!("The checks to add: names, `default` (*), `all` or `none`, separated by commas\n{rows}")
}
