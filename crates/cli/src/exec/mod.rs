//! `spv-instrument exec`: runs a program under the layer.

mod child;
mod collector;

mod settings;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use collector::Collector;

use settings::LayerFlags;
use spv_instrument_layer_api::relay;
use spv_instrument_layer_api::settings::{COVERAGE, EAGER};

use crate::flags::CoverageFlags;
use crate::report::ReportFlags;
use crate::sink::Stream;
use crate::{layer, outputs};

/// How long the program's children may take to follow it, as a server does that it has just stopped.
const CHILDREN_GRACE: Duration = Duration::from_millis(500);
/// How long the last reports of processes that have ended may take to be written.
const REPORTS_GRACE: Duration = Duration::from_secs(5);

/// Run a program with its shaders checked
///
/// The program and every process that it starts run under the Vulkan layer VK_LAYER_SPV_instrument.
/// The report goes to standard error. The exit status is the program's. Where that is 0, it is 1 if
/// an error was found, and 3 if not all that ran was checked.
#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,

    #[command(flatten)]
    output: ReportFlags,
    #[command(flatten)]
    coverage: CoverageFlags,
    #[command(flatten)]
    layer: LayerFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("no program was given")?;
    let mut command = child::command(program);
    let words = Vec::from_iter(
        [command.get_program().to_owned()]
            .into_iter()
            .chain(arguments.iter().cloned()),
    );
    args.output
        .check_outputs(args.coverage.file(), outputs::inputs_of_program(&words))?;
    command.args(arguments).envs(args.layer.variables()?);
    if args.output.needs_eager() {
        command.env(EAGER.variable(), "true");
    }
    args.coverage.prepare()?;
    if args.coverage.is_on() || args.output.shows_coverage() {
        // A layer that reaches `exec` sends its counts there, whatever the file's name.
        command.env(COVERAGE.variable(), "spv-instrument.lcov");
    }
    let _manifest_folder = layer::enable(&mut command)?;

    let report = args
        .output
        .open(Stream::Stderr, &program.to_string_lossy())?;
    let collector = Arc::new(Collector::new(report, layer::obstacle()));
    let server = relay::Server::new().context("cannot listen for the layer's reports")?;
    command.env(relay::VARIABLE, server.address());
    let receiver = Arc::clone(&collector);
    let clients = server.spawn(move |report| receiver.receive(report));

    let descendants = child::Descendants::watch();
    let ending = child::run(&mut command)?;
    let has_children = lasts(CHILDREN_GRACE, || descendants.any());
    let grace = if has_children {
        Duration::ZERO
    } else {
        REPORTS_GRACE
    };
    let is_outlived = lasts(grace, || clients.any()) || has_children;
    let status = collector.finish(&ending, is_outlived, &args.coverage)?;
    match ending.status() {
        0 => Ok(status.into()),
        status => Ok(u8::try_from(status).map_or_else(|_| std::process::exit(status), Into::into)),
    }
}

/// Whether `holds` is still true after `time`.
fn lasts(time: Duration, holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while holds() {
        if start.elapsed() >= time {
            return true;
        }
        thread::sleep(Duration::from_millis(1));
    }
    false
}
