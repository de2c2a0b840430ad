//! `spv-instrument run`: runs scenarios on a device.

mod pool;
mod select;
mod worker;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use spv_instrument_harness::{Ending, Settings};
use spv_instrument_report::{Line, Notice, Severity, Summary};

use crate::flags::{CheckFlags, OutputFlags};
use crate::sink::Stream;
use select::Selection;
use worker::Worker;

/// Run scenarios on a Vulkan device
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The device, by its number or a part of its name [default: hardware, else software]
    #[arg(long, value_name = "NAME|N")]
    device: Option<String>,
    /// How many scenarios to run at once [default: the number of cores, up to 8]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How long a step may take [default: the scenario's `timeout`, else 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Write the golden pictures that are missing or differ
    #[arg(long)]
    bless: bool,
    /// Also run each clean scenario uninstrumented, and fail if the results differ
    #[arg(long)]
    compare: bool,
    /// The room for records of findings in each step
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20)]
    record_bytes: u32,
    /// The room for printf lines in each step [default: 16 MiB]
    #[arg(long, value_name = "BYTES")]
    printf_bytes: Option<u32>,
    /// Write each step's results buffer and manifests here, for `decode`
    #[arg(long, value_name = "DIR")]
    dump_results: Option<PathBuf>,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[arg(long, hide = true)]
    worker: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0")
}

impl Args {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.options = self.checks.options();
        settings.timeout = self.timeout;
        settings.sizes.record_bytes = Some(self.record_bytes);
        settings.sizes.printf_bytes = self.printf_bytes.unwrap_or(settings.sizes.printf_bytes);
        settings.dump = self.dump_results.clone();
        (settings.bless, settings.compare) = (self.bless, self.compare);
        settings
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.worker {
        return worker::serve(args.device.as_deref(), &args.settings());
    }
    let selected = args.selection.select(None)?;
    let mut sink = args.output.open(Stream::Stdout)?;
    let jobs = args
        .jobs
        .or(std::thread::available_parallelism().ok())
        .map_or(1, |jobs| jobs.get());
    let (mut status, mut passed, mut failed, mut skipped) = (0, 0, 0, 0);
    pool::run(
        &selected.files,
        Worker::start()?,
        jobs,
        |path, outcome, _| {
            let mut fails = false;
            for entry in &outcome.entries {
                fails |= match &entry.line {
                    Line::Finding(finding) => {
                        finding.severity == Severity::Error && !entry.expected
                    }
                    line => matches!(line, Line::Failure(_)),
                };
                sink.write(&entry.line)?;
            }
            status = status.max(u8::from(fails));
            match outcome.ending {
                Ending::Refused(failure) => {
                    anstream::eprintln!("{}", Line::from(failure).to_text(true));
                    (status, failed) = (2, failed + 1);
                }
                Ending::Skipped(what) => {
                    sink.write(
                        &Notice::new(format!(
                            "{} is skipped: the device lacks {what}",
                            path.display()
                        ))
                        .into(),
                    )?;
                    skipped += 1;
                }
                _ if fails => failed += 1,
                _ => passed += 1,
            }
            Ok(())
        },
    )?;
    let summary = Summary::new(format!(
        "{passed} passed; {failed} failed; {skipped} skipped; {} filtered out",
        selected.filtered_out
    ));
    sink.write(
        &summary
            .with("passed", passed)
            .with("failed", failed)
            .with("skipped", skipped)
            .into(),
    )?;
    Ok(status.into())
}
