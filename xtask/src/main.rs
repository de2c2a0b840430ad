//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

#![forbid(unsafe_code)]

mod apps;
mod bench;
mod cache;
mod codegen;
mod corpus;
mod demo;
mod env;
mod process;
mod setup;
mod shaders;
mod test;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks of spv-instrument
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Demo(demo::Args),
    Test(test::Args),
    Corpus(corpus::Args),
    Env(env::Args),
    Shaders(shaders::Args),
    Codegen(codegen::Args),
    Apps(apps::Args),
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(args) => demo::run(args),
        Task::Test(args) => test::run(args),
        Task::Corpus(args) => corpus::run(args),
        Task::Env(args) => env::run(args),
        Task::Shaders(args) => shaders::run(args),
        Task::Codegen(args) => codegen::run(args),
        Task::Apps(args) => apps::run(args),
        Task::Bench(args) => bench::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
