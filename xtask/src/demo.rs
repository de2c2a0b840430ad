//! Finds the bug of `examples/histogram` with `exec`. Then takes the buggy shaders in `examples/demo`
//! through the whole job: compile, instrument, run.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::process;
use crate::setup::{DriverFlag, Stack};
use crate::workspace::{self, Profile};

const SHADERS: [&str; 2] = ["quad.vert", "quad.frag"];
const SCENARIO: &str = "quad.toml";

/// Run two buggy examples, and show their findings
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    driver: DriverFlag,
}

pub fn run(args: Args) -> Result<()> {
    let stack = Stack::install(args.driver.get())?;
    let cli = workspace::build(Profile::Debug)?;

    let dir = workspace::target_dir()?.join("demo");
    workspace::empty_dir(&dir)?;
    check_histogram(&cli, &dir, &stack)?;
    play(&cli, &dir, &stack)
}

fn check_histogram(cli: &Path, dir: &Path, stack: &Stack) -> Result<()> {
    let program = workspace::build_program(Profile::Debug, "histogram", "histogram")?;
    fs::copy(
        workspace::root().join("examples/histogram/histogram.comp"),
        dir.join("histogram.comp"),
    )?;
    let compile = [
        "-V",
        "-g",
        "--quiet",
        "histogram.comp",
        "-o",
        "histogram.spv",
    ];
    process::run(
        stack
            .command("glslangValidator")?
            .current_dir(dir)
            .args(compile),
    )?;
    eprintln!("\n$ spv-instrument exec -- histogram");
    let status = stack
        .command(cli)?
        .current_dir(dir)
        .args(["exec", "--"])
        .arg(program)
        .status()?;
    ensure!(
        status.code() == Some(1),
        "the histogram's bug was not found: {status}"
    );
    Ok(())
}

/// Does the whole job with `cli` in the empty folder `dir`.
pub fn play(cli: &Path, dir: &Path, stack: &Stack) -> Result<()> {
    for file in SHADERS.into_iter().chain([SCENARIO]) {
        fs::copy(
            workspace::root().join("examples/demo").join(file),
            dir.join(file),
        )?;
    }
    eprintln!("\n$ cd {}", dir.display());
    let step = |program: &Path, args: &[&str]| {
        let name = program.file_stem().unwrap_or(OsStr::new(""));
        eprintln!("$ {} {}", name.display(), args.join(" "));
        process::run(stack.command(program)?.current_dir(dir).args(args))
    };
    let mut scenario = fs::read_to_string(dir.join(SCENARIO))?;
    for shader in SHADERS {
        let module = format!("{shader}.spv");
        scenario = scenario.replace(shader, &module);
        step(
            Path::new("glslangValidator"),
            &["-V", "-g", "--quiet", shader, "-o", &module],
        )?;
        // Set 0 is free in these shaders, and within every driver's limit.
        step(cli, &[&module, &module, "--set", "0"])?;
    }
    fs::write(dir.join(SCENARIO), scenario)?;
    step(cli, &["run", SCENARIO])
}
