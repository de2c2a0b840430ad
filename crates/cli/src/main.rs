//! The `spv-instrument` command: arguments and I/O. Each subcommand is one module.

#![forbid(unsafe_code)]

mod decode;
mod devices;
mod exec;
mod info;
mod init;
mod run;

use std::io::Write;
use std::process::ExitCode;

use anstream::stderr;
use clap::{Parser, Subcommand};

/// A sanitizer and debugger for Vulkan shaders
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Exec(exec::Args),
    Decode(decode::Args),
    Info(info::Args),
    Init(init::Args),
    Devices(devices::Args),
}

/// The exit status for bad usage, bad input or no usable device. clap uses it too.
const STATUS_REFUSED: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Exec(args) => exec::run(args),
        Command::Decode(args) => decode::run(args),
        Command::Info(args) => info::run(args),
        Command::Init(args) => init::run(args),
        Command::Devices(args) => devices::run(args),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(stderr(), "error: {error:#}");
        ExitCode::from(STATUS_REFUSED)
    })
}
