//! Dispatches small compute kernels before and after they are instrumented. A valid module can
//! still break a driver's compiler, and lavapipe compiles a pipeline only at its first use.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;

use super::{Module, pass};
use crate::process;
use crate::setup::Stack;

const CHECKS: [&str; 2] = ["--checks", "default,image-bounds"];
/// The driver takes seconds to compile a larger module.
const MOST_BYTES: usize = 16 << 10;
const MOST_PER_SOURCE: usize = 125;
/// An original that is slower is left out, so that an instrumented one times out only if it hangs.
const ORIGINAL_SECONDS: &str = "5";
const INSTRUMENTED_SECONDS: &str = "120";

pub struct Kernels<'a> {
    pub binary: &'a Path,
    /// Holds the folder [`pass::INPUT`].
    pub dir: &'a Path,
    pub stack: &'a Stack,
}

/// A line of `run --format json`.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Line {
    Finding { check: String },
    Failure { scenario: PathBuf, message: String },
    Summary { device: String, results: Vec<Ended> },
    Notice {},
}

#[derive(Deserialize)]
struct Ended {
    scenario: PathBuf,
    status: String,
}

#[derive(Default)]
struct Run {
    device: String,
    /// The scenarios that reached their end, with findings or without.
    finished: Vec<PathBuf>,
    /// Why each of the others did not.
    stopped: BTreeMap<PathBuf, String>,
    findings: BTreeMap<String, usize>,
}

impl Kernels<'_> {
    /// Prints what happened, and returns whether each kernel ran instrumented if its original did.
    pub fn dispatch(&self, modules: &[Module]) -> Result<bool> {
        let sample = self.sample(modules)?;
        let scenarios: Vec<_> = sample.par_iter().map(|file| self.start(file)).collect();
        // A valid module may fit no pipeline layout, as when two types share a binding.
        for error in scenarios.iter().filter_map(|result| result.as_ref().err()) {
            println!("left out: {error:#}");
        }
        let scenarios: Vec<_> = scenarios.into_iter().flatten().collect();
        ensure!(!scenarios.is_empty(), "found no kernel to dispatch");

        let originals = self.run("originals", &scenarios, pass::UNCHANGED, ORIGINAL_SECONDS)?;
        println!(
            "\n{} of {} originals ran on {}",
            originals.finished.len(),
            sample.len(),
            originals.device
        );
        ensure!(
            !originals.finished.is_empty(),
            "there is nothing to compare"
        );

        let ran = &originals.finished;
        let instrumented = self.run("instrumented", ran, &CHECKS, INSTRUMENTED_SECONDS)?;
        for (scenario, cause) in &instrumented.stopped {
            println!("FAILED {}: {cause}", scenario.display());
        }
        println!(
            "{} of those {} ran with {}",
            instrumented.finished.len(),
            ran.len(),
            CHECKS.join(" ")
        );
        for (check, count) in &instrumented.findings {
            println!("  {check} findings on zeroed inputs: {count}");
        }
        Ok(instrumented.finished.len() == ran.len())
    }

    /// An even spread of each source's suitable modules, relative to `dir`.
    fn sample(&self, modules: &[Module]) -> Result<Vec<PathBuf>> {
        let same_source = |a: &Module, b: &Module| a.name.iter().next() == b.name.iter().next();
        let mut sample = Vec::new();
        for source in modules.chunk_by(same_source) {
            let files = source.par_iter().map(|module| {
                let file = Path::new(pass::INPUT).join(&module.name);
                Ok(self.is_suitable(&file)?.then_some(file))
            });
            let files: Vec<_> = files.filter_map(Result::transpose).collect::<Result<_>>()?;
            let count = files.len().min(MOST_PER_SOURCE);
            sample.extend((0..count).map(|nth| files[nth * files.len() / count].clone()));
        }
        Ok(sample)
    }

    /// Whether `file` is a small kernel that the checks change. Any other would prove nothing.
    fn is_suitable(&self, file: &Path) -> Result<bool> {
        let original = fs::read(self.dir.join(file))?;
        if original.len() > MOST_BYTES || !has_compute_entry_point(&original) {
            return Ok(false);
        }
        let output = self.cli()?.arg(file).arg("-").args(CHECKS).output()?;
        // A refused module has no output, so it stays in the sample and fails there.
        Ok(output.stdout != original)
    }

    /// Writes a scenario beside `file`.
    fn start(&self, file: &Path) -> Result<PathBuf> {
        let scenario = file.with_extension("toml");
        process::capture(self.cli()?.arg("init").arg(file).arg("-o").arg(&scenario))?;
        Ok(scenario)
    }

    /// Runs `scenarios`, and leaves the report in `NAME.json`.
    fn run(&self, name: &str, scenarios: &[PathBuf], flags: &[&str], seconds: &str) -> Result<Run> {
        let report = format!("{name}.json");
        let mut command = self.cli()?;
        command.arg("run").args(scenarios).args(flags);
        command.args(["--timeout", seconds, "--format", "json"]);
        // Findings set the exit status too, so only the report tells what ran.
        let output = command.args(["--output", &report]).output()?;
        let run = fs::read_to_string(self.dir.join(&report)).map_err(anyhow::Error::from);
        run.and_then(|text| Run::parse(&text)).with_context(|| {
            let stderr = String::from_utf8_lossy(&output.stderr);
            format!("cannot read {report}; `run` said: {stderr}")
        })
    }

    fn cli(&self) -> Result<Command> {
        let mut command = self.stack.command(self.binary)?;
        command.current_dir(self.dir);
        Ok(command)
    }
}

impl Run {
    fn parse(report: &str) -> Result<Self> {
        let mut run = Self::default();
        for line in report.lines() {
            match serde_json::from_str(line)? {
                Line::Finding { check } => *run.findings.entry(check).or_default() += 1,
                Line::Failure { scenario, message } => _ = run.stopped.insert(scenario, message),
                Line::Notice {} => {}
                Line::Summary { device, results } => {
                    for Ended { scenario, status } in results {
                        if status == "skipped" {
                            run.stopped.insert(scenario, status);
                        } else if !run.stopped.contains_key(&scenario) {
                            run.finished.push(scenario);
                        }
                    }
                    return Ok(Self { device, ..run });
                }
            }
        }
        bail!("it has no summary")
    }
}

fn has_compute_entry_point(module: &[u8]) -> bool {
    const HEADER_WORDS: usize = 5;
    const ENTRY_POINT: u32 = 15;
    const GL_COMPUTE: u32 = 5;

    let words: Vec<u32> = module
        .chunks_exact(4)
        .map(bytemuck::pod_read_unaligned)
        .collect();
    let mut at = HEADER_WORDS;
    while let Some(&[first, model]) = words.get(at..at + 2) {
        if first & 0xffff == ENTRY_POINT && model == GL_COMPUTE {
            return true;
        }
        at += (first as usize >> 16).max(1);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_do_not_stop_a_kernel_but_crashes_and_skips_do() -> Result<()> {
        let results = r#"[{"scenario":"found","status":"failed"},{"scenario":"crashed","status":"failed"},{"scenario":"lacking","status":"skipped"}]"#;
        let lines = [
            r#"{"kind":"finding","check":"buffer-bounds","scenario":"found"}"#,
            r#"{"kind":"failure","message":"the driver crashed","scenario":"crashed"}"#,
            &format!(r#"{{"kind":"summary","device":"llvmpipe","results":{results}}}"#),
        ];
        let run = Run::parse(&lines.join("\n"))?;
        assert_eq!(run.finished, [Path::new("found")]);
        assert_eq!(run.stopped.len(), 2);
        assert!(Run::parse(&lines[..2].join("\n")).is_err());
        Ok(())
    }
}
