//! The `spv-instrument` command: arguments and I/O. Each subcommand is one module.

#![forbid(unsafe_code)]

mod decode;
mod devices;
mod exec;
mod explain;
mod files;
mod flags;
mod info;
mod init;
mod instrument;
mod layer;
mod manual;
mod outputs;
mod report;
mod run;
mod selftest;
mod sink;
mod wildcards;
mod wording;

use std::io::Write;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;
use clap::{Parser, Subcommand};

/// A sanitizer and debugger for Vulkan shaders
///
/// Given IN and OUT, it rewrites SPIR-V so that a shader reports its own errors.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(
    after_help = "Exit status: 0 checked and clean, 1 an error, a denied warning or a failed expectation, \
                  2 bad usage, bad input or no usable device, \
                  3 nothing failed, but not all that ran was checked."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    instrument: Option<instrument::Args>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    Run(run::Args),
    Exec(exec::Args),
    Decode(decode::Args),
    Explain(explain::Args),
    Info(info::Args),
    Init(init::Args),
    Devices(devices::Args),
    Selftest(selftest::Args),
    /// Make the layer known to the Vulkan loader and to vkconfig
    ///
    /// It stays off until a program, `exec` or vkconfig enables it. `exec` needs this only in an elevated
    /// process on Windows, where it registers the layer for all users. Run it again after moving the layer.
    Register,
    /// Undo `register`
    Unregister,
    Completions(manual::CompletionsArgs),
    #[command(hide = true)]
    ManPages(manual::ManPagesArgs),
}

/// The exit status for bad usage, bad input or no usable device. clap uses it too.
const STATUS_REFUSED: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command {
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Exec(args)) => exec::run(args),
        Some(Command::Decode(args)) => decode::run(args),
        Some(Command::Explain(args)) => explain::run(args),
        Some(Command::Info(args)) => info::run(args),
        Some(Command::Init(args)) => init::run(args),
        Some(Command::Devices(args)) => devices::run(args),
        Some(Command::Selftest(args)) => selftest::run(args),
        Some(Command::Register) => layer::register::register(),
        Some(Command::Unregister) => layer::register::unregister(),
        Some(Command::Completions(args)) => manual::completions(args),
        Some(Command::ManPages(args)) => manual::man_pages(args),
        // clap has required IN and OUT by now.
        None => cli
            .instrument
            .map_or(Ok(STATUS_REFUSED.into()), instrument::run),
    };
    outcome.unwrap_or_else(|error| {
        print_error(&error);
        STATUS_REFUSED.into()
    })
}

/// Prints an error with its causes. They may quote a file, so control characters are escaped.
fn print_error(error: &anyhow::Error) {
    let red = AnsiColor::BrightRed.on_default().bold();
    let message = spv_instrument_report::printable_lines(&format!("{error:#}"));
    // There is nowhere left to report a closed standard error.
    let _ = writeln!(anstream::stderr(), "{red}error{red:#}: {message}");
}
