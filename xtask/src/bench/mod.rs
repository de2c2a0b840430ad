//! Measures the layer beside GPU-AV, and the instrumenter beside spirv-opt.

mod instrumenter;
mod loops;
mod machine_code;
mod pipelines;
mod ratios;
mod synthetic;
mod workloads;

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::process;
use crate::setup::{DriverFlag, Stack};
use crate::workspace::{self, Profile};

/// Measure the cost of checking, beside other tools
#[derive(clap::Args)]
pub struct Args {
    /// Run only the rows with these names
    #[arg(value_parser = PossibleValuesParser::new(workloads::names().chain(machine_code::NAMES).chain(instrumenter::NAMES)))]
    names: Vec<String>,
    /// How often each contender runs each row
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Only check that the benchmark runs: one round of small work, with a debug build
    #[arg(long)]
    quick: bool,
    /// Leave GPU-AV out
    #[arg(long)]
    no_peer: bool,
    /// Part of the device's name [default: a hardware GPU if the driver has one]
    #[arg(long)]
    device: Option<String>,
    #[command(flatten)]
    driver: DriverFlag,
}

/// What every row needs.
struct Bench {
    args: Args,
    stack: Stack,
    profile: Profile,
    product: PathBuf,
    scratch: PathBuf,
}

pub fn run(mut args: Args) -> Result<()> {
    let profile = if args.quick {
        Profile::Debug
    } else {
        Profile::Release
    };
    if args.quick {
        args.rounds = 1;
    }
    let bench = Bench {
        stack: Stack::install(args.driver.get())?,
        product: workspace::build(profile)?,
        scratch: workspace::target_dir()?.join("bench"),
        profile,
        args,
    };
    workspace::empty_dir(&bench.scratch)?;
    workloads::run(&bench)?;
    machine_code::run(&bench)?;
    instrumenter::run(&bench)
}

impl Bench {
    /// Compiles a file of `bench/shaders` into the scratch folder.
    fn compile_shader(&self, name: &OsStr) -> Result<PathBuf> {
        let output = self.scratch.join(format!("{}.spv", name.display()));
        let mut glslang = self.stack.command("glslangValidator")?;
        glslang
            .args(["--target-env", "vulkan1.2", "-o"])
            .arg(&output);
        process::capture(glslang.arg(workspace::root().join("bench/shaders").join(name)))?;
        Ok(output)
    }

    fn wants(&self, name: &str) -> bool {
        self.args.names.is_empty() || self.args.names.iter().any(|wanted| wanted == name)
    }
}
