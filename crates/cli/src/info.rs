//! `spv-instrument info`: describes a module.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use spv_instrument_core::{Detail, MAX_MODULE_BYTES, remarks, words};

use crate::flags::{CheckFlags, Format, OutputFlags};
use crate::sink::Stream;
use crate::{files, outputs};

/// Describe a module and what checking it will add
#[derive(clap::Args)]
pub struct Args {
    /// Any SPIR-V module, or `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// List each place that is checked or skipped
    #[arg(long)]
    sites: bool,
    /// Show the disassembly around each site, before and after
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    outputs::check(&[args.output.file()], [args.input.clone()])?;
    let mut detail = Detail::default();
    (detail.sites, detail.diff) = (args.sites, args.diff);
    let remarks = files::load(&args.input, MAX_MODULE_BYTES, |bytes| {
        Ok(remarks(&words(&bytes)?, &args.checks.options(), detail)?)
    })?;
    let mut sink = args.output.open(Stream::Stdout)?;
    for remark in remarks {
        sink.print(&match args.output.format {
            Format::Text => remark.to_string(),
            Format::Json => serde_json::to_string(&remark)?,
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
