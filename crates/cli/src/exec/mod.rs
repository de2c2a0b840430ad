//! `spv-instrument exec`: runs a program under the layer.

mod child;
mod collector;
mod loader;
mod settings;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Context, Result};
use collector::Collector;
use settings::LayerFlags;
use spv_instrument_layer_api::relay;
use spv_instrument_layer_api::settings::{COVERAGE, EAGER};

use crate::flags::CoverageFlags;
use crate::report::ReportFlags;
use crate::sink::Stream;

/// Run a program with its shaders checked
///
/// The program and every process that it starts run under the Vulkan layer VK_LAYER_SPV_instrument.
/// The report goes to standard error. The exit status is the program's, or 1 where that is 0 and an
/// error was found.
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
    let mut command = Command::new(program);
    command.args(arguments).envs(args.layer.variables()?);
    if args.output.needs_eager() {
        command.env(EAGER.variable(), "true");
    }
    args.coverage.prepare()?;
    if args.coverage.is_on() || args.output.shows_coverage() {
        // A layer that reaches `exec` sends its counts there, whatever the file's name.
        command.env(COVERAGE.variable(), "spv-instrument.lcov");
    }
    let _manifest_folder = loader::enable_layer(&mut command)?;

    let report = args
        .output
        .open(Stream::Stderr, &program.to_string_lossy())?;
    let collector = Arc::new(Collector::new(report));
    let server = relay::Server::new().context("cannot listen for the layer's reports")?;
    command.env(relay::VARIABLE, server.address());
    let receiver = Arc::clone(&collector);
    server.spawn(move |report| receiver.receive(report));

    let status = child::run(&mut command)?;
    let found_error = collector.finish(&args.coverage)?;
    match status {
        0 => Ok(u8::from(found_error).into()),
        status => Ok(u8::try_from(status).map_or_else(|_| std::process::exit(status), Into::into)),
    }
}
