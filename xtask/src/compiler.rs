//! Has a driver compile shaders, through the program in `bench/src/bin/compile`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::apps;
use crate::contender::{Contender, Exec};
use crate::setup::{Driver, Stack};
use crate::workspace::{self, Profile};

/// Mesa's shims run out of room after about 500 pipelines.
const JOBS_PER_PROCESS: usize = 100;

#[derive(Clone, Default, Serialize)]
pub struct Job {
    pub name: String,
    /// A lone shader, or a vertex and a fragment shader.
    pub files: Vec<PathBuf>,
    pub constants: Vec<(u32, u32)>,
    pub assembly: bool,
}

#[derive(Deserialize)]
pub struct Compiled {
    pub seconds: f64,
    pub executables: Vec<Executable>,
}

#[derive(Deserialize)]
pub struct Executable {
    pub stage: String,
    /// By the driver's own names.
    pub statistics: BTreeMap<String, u64>,
    pub assembly: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Compiled(Compiled),
    Refused { error: String },
}

pub struct Compiler<'a> {
    stack: Stack,
    program: PathBuf,
    product: &'a Path,
}

impl<'a> Compiler<'a> {
    pub fn new(driver: Driver, profile: Profile, product: &'a Path) -> Result<Self> {
        Ok(Self {
            stack: Stack::install(driver)?,
            program: workspace::build_program(profile, "spv-instrument-bench", "compile")?,
            product,
        })
    }

    /// What came of each job, or why nothing did. A crash loses only the job that caused it.
    pub fn compile(
        &self,
        contender: Contender,
        jobs: &[Job],
    ) -> Result<Vec<Result<Compiled, String>>> {
        let (dir, mut outcomes) = (TempDir::new()?, Vec::new());
        let (list, report) = (dir.path().join("jobs"), dir.path().join("report"));
        let exec = Exec {
            product: self.product,
            report: &report,
        };
        while let Some(batch) = jobs[outcomes.len()..].chunks(JOBS_PER_PROCESS).next() {
            let lines = batch.iter().map(serde_json::to_string);
            fs::write(&list, lines.collect::<Result<Vec<_>, _>>()?.join("\n"))?;
            let mut command =
                contender.command(&self.stack, exec, &[self.program.clone().into()])?;
            let output = command.stdin(File::open(&list)?).output()?;
            let stdout = String::from_utf8_lossy(&output.stdout);
            let (before, lines) = (outcomes.len(), stdout.lines());
            outcomes.extend(
                lines.filter_map(|line| match serde_json::from_str(line).ok()? {
                    Line::Compiled(compiled) => Some(Ok(compiled)),
                    Line::Refused { error } => Some(Err(error)),
                }),
            );
            if outcomes.len() - before < batch.len() {
                let stderr = String::from_utf8_lossy(&output.stderr);
                outcomes.push(Err(format!("{}: {}", output.status, stderr.trim())));
            } else if let Contender::Ours(_) = contender
                && apps::summary(&report)?["pipelines_unchecked"] != 0
            {
                // The layer has fallen back on an original, as where the driver refuses its own.
                outcomes.truncate(before);
                match batch.split_at(batch.len() / 2) {
                    ([], _) => outcomes.push(Err(fs::read_to_string(&report)?)),
                    (first, second) => {
                        outcomes.extend(self.compile(contender, first)?);
                        outcomes.extend(self.compile(contender, second)?);
                    }
                }
            }
        }
        Ok(outcomes)
    }
}
