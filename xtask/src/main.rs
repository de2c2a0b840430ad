//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

#![forbid(unsafe_code)]

mod apps;
mod bench;
mod cache;
mod codegen;
mod compiler;
mod contender;
mod corpus;
mod cross;
mod demo;
mod dist;
mod env;
mod fuzz;
mod header;
mod install;
mod parse;
mod platform;
mod process;
mod release_check;
mod setup;
mod shaders;
mod test;
mod windows;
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
    Fuzz(fuzz::Args),
    Header(header::Args),
    Install(install::Args),
    Dist(dist::Args),
    Cross(cross::Args),
    Windows(windows::Args),
    ReleaseCheck(release_check::Args),
    Parse(parse::Args),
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
        Task::Fuzz(args) => fuzz::run(args),
        Task::Header(args) => header::run(args),
        Task::Install(args) => install::run(args),
        Task::Dist(args) => dist::run(args),
        Task::Cross(args) => cross::run(args),
        Task::Windows(args) => windows::run(args),
        Task::ReleaseCheck(args) => release_check::run(args),
        Task::Parse(args) => parse::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
