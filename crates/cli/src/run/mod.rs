//! `spv-instrument run`: runs scenarios on a device.

mod pool;
mod select;
mod tally;
mod worker;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use spv_instrument_harness::Settings;
use spv_instrument_report::Pending;

use crate::flags::{CheckFlags, CoverageFlags};
use crate::outputs;
use crate::report::ReportFlags;
use crate::sink::Stream;
use select::Selection;
use tally::Tally;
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
    /// The most memory for following accesses under buffer-race and uninitialized [default: 2 GiB]
    #[arg(long, value_name = "BYTES")]
    shadow_bytes: Option<u32>,
    /// Write each step's results buffer and manifests here, for `decode`
    #[arg(long, value_name = "DIR")]
    dump_results: Option<PathBuf>,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    coverage: CoverageFlags,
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
        let mut options = self.checks.options();
        options.eager |= self.report.needs_eager();
        let mut settings = Settings {
            options,
            skip: Some(self.checks.skipped()),
            timeout: self.timeout,
            sizes: Default::default(),
            shadow_bytes: self.shadow_bytes,
            dump: self.dump_results.clone(),
            bless: self.bless,
            compare: self.compare,
            coverage: self.report.shows_coverage() || self.coverage.is_on(),
            after_hang: false,
            details: self.report.shows_coverage(),
        };
        settings.sizes.record_bytes = Some(self.record_bytes);
        settings.sizes.printf_bytes = self.printf_bytes.unwrap_or(settings.sizes.printf_bytes);
        settings
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.worker {
        return worker::serve(args.device.as_deref(), &args.settings());
    }
    let selected = args.selection.select(args.report.suppression_files())?;
    if args.dump_results.is_some() {
        selected.check_names_differ()?;
    }
    let inputs = selected
        .files
        .iter()
        .flat_map(|file| outputs::inputs_of_scenario(file));
    args.report.check_outputs(args.coverage.file(), inputs)?;
    let report = args.report.open(Stream::Stdout, "the whole run")?;
    args.coverage.prepare()?;
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let first = Worker::start()?;
    let pending = Pending::new(&args.checks.options().breakpoints);
    let mut tally = Tally::new(report, selected.files.len(), &first.device, pending)?;
    pool::run(
        &selected.files,
        first,
        args.jobs.map_or(cores, NonZeroUsize::get),
        |path, outcome, time| tally.add(path, outcome, time),
    )?;
    args.coverage.write(&tally.coverage)?;
    let is_for_page_alone = args.report.shows_coverage() && !args.coverage.is_on();
    Ok(tally
        .finish(selected.filtered_out, !is_for_page_alone)?
        .into())
}
