//! One run of the instrumenter over the corpus, and the judgement of its outputs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::Module;
use super::tally::Tally;
use super::validator::Validator;
use crate::process;

/// The folder of the valid modules.
pub const INPUT: &str = "in";
/// The flags under which every module must come back byte for byte.
pub const UNCHANGED: &[&str] = &["--checks", "none"];

pub struct Pass<'a> {
    /// Holds the folders [`INPUT`] and `output`.
    pub dir: &'a Path,
    pub output: String,
    pub flags: &'a [&'a str],
}

impl Pass<'_> {
    /// Prints what the pass found, and returns whether that is acceptable.
    pub fn run(&self, binary: &Path, modules: &[Module], validator: &Validator) -> Result<bool> {
        let mut command = Command::new(binary);
        command
            .current_dir(self.dir)
            .args([INPUT, &self.output])
            .args(self.flags);
        let line = process::line(&command);
        println!("\n{line}");
        let run = command
            .output()
            .with_context(|| format!("cannot start `{line}`"))?;
        if !run.status.success() {
            println!(
                "FAILED with {}\n{}",
                run.status,
                String::from_utf8_lossy(&run.stderr)
            );
        }

        let verdicts: Vec<_> = modules
            .par_iter()
            .map(|module| self.judge(module, validator))
            .collect();
        let mut tally = Tally::default();
        let mut failures = 0;
        for (module, verdict) in modules.iter().zip(verdicts) {
            match verdict {
                Ok(counts) => tally.add(counts),
                Err(error) => {
                    failures += 1;
                    println!(
                        "FAILED {}: {error:#}",
                        Path::new(&self.output).join(&module.name).display()
                    );
                }
            }
        }
        print!("{tally}");
        let expected = if self.flags == UNCHANGED {
            "byte for byte"
        } else {
            "valid"
        };
        println!(
            "{} of {} modules came out {expected}",
            modules.len() - failures,
            modules.len()
        );
        let covered = tally.covers_memory_accesses();
        if !covered {
            println!("FAILED: 1% or more of the memory accesses were skipped");
        }
        Ok(run.status.success() && failures == 0 && covered)
    }

    fn judge(&self, module: &Module, validator: &Validator) -> Result<Tally> {
        let output = self.dir.join(&self.output).join(&module.name);
        ensure!(output.exists(), "refused");
        if self.flags == UNCHANGED {
            let input = self.dir.join(INPUT).join(&module.name);
            ensure!(
                fs::read(input)? == fs::read(&output)?,
                "differs from its input"
            );
        } else if let Some(complaint) = validator.complaint(&output, module.rules)? {
            bail!("{complaint} (spirv-val {})", module.rules);
        }
        let manifest = fs::read_to_string(output.with_extension("spv.json"));
        Tally::of_manifest(&manifest.context("has no manifest")?)
    }
}
