//! Instruments thousands of real shaders and checks that every valid one stays valid.

mod calls;
mod compilers;
mod kernels;
mod pass;
pub mod sources;
mod tally;
mod validator;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::setup::{Driver, DriverFlag, Stack};
use crate::workspace::{self, Profile};
use kernels::Kernels;
use pass::Pass;
use sources::Source;
use validator::{Rules, Validator};

/// The instrumenter's flags in each pass, unless the user gives some.
const PASSES: &[&[&str]] = &[
    pass::UNCHANGED,
    &[],
    &["--checks", "all", "--break", "exit"],
    &["--route", "address", "--as-layer"],
];

/// Check that real shaders stay valid when instrumented
#[derive(clap::Args)]
#[command(mut_arg("driver", |driver| driver.requires("dispatch")))]
pub struct Args {
    /// Folders of .spv files to use in place of the built-in sources
    dirs: Vec<PathBuf>,
    /// Use only these built-in sources
    #[arg(long, value_delimiter = ',', conflicts_with = "dirs")]
    source: Vec<Source>,
    /// Use only every Nth module of each source
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Test this executable instead of a release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Instead of the passes, run a few hundred kernels on a driver, as they are and instrumented
    #[arg(long, conflicts_with = "flags")]
    dispatch: bool,
    /// Instead of the passes, have AMD's and NVIDIA's compilers take the modules with all checks
    #[arg(long, conflicts_with_all = ["flags", "dispatch"])]
    compile: bool,
    #[command(flatten)]
    driver: DriverFlag,
    /// Make one pass, with these flags for the instrumenter
    #[arg(last = true)]
    flags: Vec<String>,
}

/// A module that is valid for Vulkan before it is instrumented.
struct Module {
    /// Its path under the input folder, and under each pass's output folder.
    name: PathBuf,
    rules: Rules,
}

pub fn run(args: Args) -> Result<()> {
    let mut stack = Stack::install(if args.dispatch {
        args.driver.get()
    } else {
        Driver::System
    })?;
    let folders = folders(&args, &mut stack)?;
    let validator = Validator::new(stack)?;
    let dir = workspace::target_dir()?.join("corpus");
    workspace::empty_dir(&dir)?;

    let mut modules = Vec::new();
    for (label, folder) in &folders {
        modules.extend(gather(folder, label, args.every, &validator, &dir)?);
    }
    ensure!(
        !modules.is_empty(),
        "found no .spv file that is valid for Vulkan"
    );
    let rows = modules
        .iter()
        .map(|module| format!("{}\t{}\n", module.name.display(), module.rules));
    fs::write(dir.join("flags.tsv"), rows.collect::<String>())?;

    let binary = match args.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => workspace::build(Profile::Release)?,
    };
    let passed = if args.dispatch {
        let kernels = Kernels {
            binary: &binary,
            dir: &dir,
            stack: validator.stack(),
        };
        kernels.dispatch(&modules)?
    } else if args.compile {
        compilers::compile(&binary, &dir, &modules)?
    } else {
        make_passes(&binary, &dir, &args.flags, &modules, &validator)?
    };
    ensure!(
        passed,
        "the corpus check failed; its files are in {}",
        dir.display()
    );
    Ok(())
}

/// Makes the usual passes, or the one with `flags`, and returns whether all were acceptable.
fn make_passes(
    binary: &Path,
    dir: &Path,
    flags: &[String],
    modules: &[Module],
    validator: &Validator,
) -> Result<bool> {
    let given: Vec<&str> = flags.iter().map(String::as_str).collect();
    let passes = if given.is_empty() {
        PASSES
    } else {
        &[&given[..]]
    };
    let mut passed = true;
    for (number, flags) in passes.iter().enumerate() {
        let pass = Pass {
            dir,
            output: format!("out{number}"),
            flags,
        };
        passed &= pass.run(binary, modules, validator)?;
    }
    if given.is_empty() {
        passed &= calls::compare(binary, dir, modules, validator.stack());
    }
    Ok(passed)
}

/// The folders to take modules from, each with a label of its own.
fn folders(args: &Args, stack: &mut Stack) -> Result<Vec<(String, PathBuf)>> {
    if args.dirs.is_empty() {
        return sources::build(&args.source, stack);
    }
    let labelled = args.dirs.iter().zip(1..).map(|(dir, number)| {
        let dir = dir
            .canonicalize()
            .with_context(|| format!("cannot open {}", dir.display()))?;
        Ok((
            format!("{number}-{}", dir.file_name().unwrap_or_default().display()),
            dir,
        ))
    });
    labelled.collect()
}

/// Copies the valid modules of `folder` to the input folder under `dir`.
fn gather(
    folder: &Path,
    label: &str,
    every: NonZeroUsize,
    validator: &Validator,
    dir: &Path,
) -> Result<Vec<Module>> {
    let files = workspace::find_files(folder, |name| name.ends_with(".spv"))?;
    let sample = files.par_iter().step_by(every.get());
    let sampled = sample.len();
    let modules = sample.map(|file| {
        let Some(rules) = validator.strictest_rules(file)? else {
            return Ok(None);
        };
        let name = Path::new(label).join(file.strip_prefix(folder)?);
        let copy = dir.join(pass::INPUT).join(&name);
        fs::create_dir_all(copy.parent().unwrap_or(dir))?;
        fs::copy(file, copy)?;
        Ok(Some(Module { name, rules }))
    });
    let modules: Vec<Module> = modules
        .filter_map(Result::transpose)
        .collect::<Result<_>>()?;
    println!(
        "{label}: {} of {sampled} modules are valid for Vulkan",
        modules.len()
    );
    Ok(modules)
}
