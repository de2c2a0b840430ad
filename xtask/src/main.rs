//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

#![forbid(unsafe_code)]

mod apps;
mod codegen;
mod shaders;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks of spv-instrument
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Shaders(shaders::Args),
    Codegen(codegen::Args),
    Apps(apps::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Shaders(args) => shaders::run(args),
        Task::Codegen(args) => codegen::run(args),
        Task::Apps(args) => apps::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
