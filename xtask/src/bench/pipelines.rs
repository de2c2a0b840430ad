//! The real pipelines whose machine code is measured.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;
use crate::apps::App;
use crate::compiler::Job;
use crate::corpus::sources::{self, Source};
use crate::setup::{Driver, Stack};
use crate::{cache, workspace};

const LEAST_PAIRS: usize = 40;

/// llama.cpp's kernels, with specialization constants near its own.
pub fn compute(bench: &Bench) -> Result<Vec<Job>> {
    let folders = sources::build(&[Source::Llama], &mut bench.stack.clone())?;
    let (_, folder) = folders.first().context("llama.cpp cannot be installed")?;
    let list = fs::read_to_string(workspace::root().join("bench/llama-pipelines.txt"))?;
    let job = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        let constant = |word: &str| {
            let (id, value) = word.split_once('=').context("a constant is ID=VALUE")?;
            Ok((id.parse()?, value.parse()?))
        };
        Ok(Job {
            name: name.to_owned(),
            files: vec![folder.join(format!("{name}.spv"))],
            constants: words.map(constant).collect::<Result<_>>()?,
            assembly: false,
        })
    };
    list.lines()
        .filter(|line| !line.starts_with('#'))
        .map(job)
        .collect()
}

/// The distinct pairs of shaders with which the applications draw. A breakpoint in each tells them.
pub fn graphics(bench: &Bench) -> Result<Vec<Job>> {
    let apps = [App::Vkcube, App::Zink, App::Wgpu];
    let folder = cache::entry("graphics-pipelines", "vkcube zink wgpu", |folder| {
        let (stack, report) = (
            Stack::install(Driver::Lavapipe)?,
            folder.join("report.jsonl"),
        );
        let mut exec = vec![bench.product.clone().into()];
        exec.extend(["exec", "--checks=none", "--break=exit", "--format=json"].map(OsString::from));
        exec.extend([
            "--output".into(),
            report.clone().into(),
            "--dump".into(),
            folder.into(),
            "--".into(),
        ]);
        let mut pairs = BTreeSet::new();
        for app in apps {
            app.install(&stack)?.output(&exec)?;
            pairs.extend(pairs_in(&fs::read_to_string(&report)?)?);
        }
        Ok(fs::write(
            folder.join("pairs.json"),
            serde_json::to_string(&pairs)?,
        )?)
    })?;
    let pairs: Vec<[String; 2]> = serde_json::from_slice(&fs::read(folder.join("pairs.json"))?)?;
    ensure!(
        pairs.len() >= LEAST_PAIRS,
        "the applications drew with only {} pipelines",
        pairs.len()
    );
    let job = |hashes: [String; 2]| Job {
        name: hashes.join("+"),
        files: hashes
            .map(|hash| folder.join(format!("{hash}.original.spv")))
            .into(),
        ..Job::default()
    };
    Ok(pairs.into_iter().map(job).collect())
}

/// The hashes of the vertex and the fragment shader of each command in a report.
fn pairs_in(report: &str) -> Result<Vec<[String; 2]>> {
    let (mut vertex_shaders, mut pairs) = (BTreeMap::new(), Vec::new());
    for line in report.lines() {
        let finding: Value = serde_json::from_str(line)?;
        let hash = finding["shader"]["hash"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let command = format!("{}{}", finding["pipeline"], finding["command"]);
        match finding["stage"].as_str() {
            Some("vertex") => _ = vertex_shaders.insert(command, hash),
            Some("fragment") => {
                pairs.extend(vertex_shaders.remove(&command).map(|vertex| [vertex, hash]))
            }
            _ => {}
        }
    }
    Ok(pairs)
}
