//! Builds the libFuzzer targets in `fuzz/`, seeds them from real inputs and runs them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::{process, workspace};

/// Larger inputs slow a fuzzer down more than they teach it.
const MOST_SEED_BYTES: u64 = 8 << 10;
const MOST_INPUT_BYTES: u64 = 32 << 10;

/// Fuzz the readers of untrusted input, one after another; run `corpus` first for more modules to start from
#[derive(clap::Args)]
pub struct Args {
    /// The targets [default: all]
    targets: Vec<Target>,
    /// How long to run each
    #[arg(long, default_value = "600")]
    seconds: u32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    Module,
    Results,
    Manifest,
    Printf,
    Scenario,
}

pub fn run(args: Args) -> Result<()> {
    let (source, dir) = (
        workspace::root().join("fuzz"),
        workspace::target_dir()?.join("fuzz"),
    );
    // The product's own versions of every dependency.
    fs::copy(
        workspace::root().join("Cargo.lock"),
        source.join("Cargo.lock"),
    )?;
    let mut cargo = workspace::cargo();
    cargo
        .current_dir(&source)
        .env("RUSTC_WRAPPER", source.join("rustc-wrapper"));
    process::run(cargo.args(["build", "--target-dir"]).arg(&dir))?;

    let targets = match &args.targets[..] {
        [] => Target::value_variants(),
        named => named,
    };
    let mut failed = false;
    // One at a time, so that each has a core for the whole of its time.
    for target in targets {
        failed |= !target.fuzz(&dir, args.seconds)?;
    }
    ensure!(
        !failed,
        "a target failed; give it the saved input to see the failure again"
    );
    Ok(())
}

impl Target {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn seeds(self) -> Result<Vec<PathBuf>> {
        let (folders, suffix): (&[&str], _) = match self {
            Self::Module => (&["fuzz/seeds/module"], ".spv"),
            Self::Results => (&["tests/data/format-1"], ".bin"),
            Self::Manifest => (&["tests/data/format-1"], ".spv.json"),
            Self::Printf => (&["fuzz/seeds/printf"], ""),
            Self::Scenario => (&["fuzz/seeds/scenario", "examples"], ".toml"),
        };
        let find = |folder: &Path| workspace::find_files(folder, |name| name.ends_with(suffix));
        let mut seeds = Vec::new();
        for folder in folders {
            seeds.extend(find(&workspace::root().join(folder))?);
        }
        let corpus = workspace::target_dir()?.join("corpus/in");
        if matches!(self, Self::Module) && corpus.exists() {
            let is_small =
                |file: &PathBuf| file.metadata().is_ok_and(|it| it.len() <= MOST_SEED_BYTES);
            seeds.extend(find(&corpus)?.into_iter().filter(is_small));
        }
        Ok(seeds)
    }

    /// Says how far the fuzzer got, and gives whether it found nothing.
    fn fuzz(self, dir: &Path, seconds: u32) -> Result<bool> {
        let name = self.name();
        let corpus = dir.join("corpus").join(&name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in self.seeds()?.iter().enumerate() {
            fs::copy(seed, corpus.join(format!("seed-{number}")))?;
        }
        let mut fuzzer = Command::new(dir.join("debug").join(&name));
        fuzzer.arg(corpus).args([
            format!("-max_total_time={seconds}"),
            format!("-max_len={MOST_INPUT_BYTES}"),
            format!("-artifact_prefix={}-", dir.join(&name).display()),
            "-timeout=30".to_owned(),
        ]);
        let log = dir.join(format!("{name}.log"));
        let status = fuzzer.stderr(File::create(&log)?).status()?;
        let text = fs::read(&log)?;
        let text = String::from_utf8_lossy(&text);
        let outcome = text
            .lines()
            .rfind(|line| line.contains("\tDONE ") || line.contains("written to"));
        let outcome = outcome.unwrap_or("no result");
        eprintln!("{name}: {outcome} ({})", log.display());
        Ok(status.success())
    }
}
