//! Runs each workload with no layer, with ours and with GPU-AV, in turns.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Bench;
use super::ratios::{Ratios, median};
use crate::apps::{self, App};
use crate::contender::{Contender, Exec, KHRONOS};
use crate::{process, workspace};

const START_UP: &str = "start-up";
const PLACEBO: &str = "libplacebo";
const WORKLOADS: [(&str, &str); 19] = [
    ("record", "Record 20,000 draws, rebinding for each"),
    ("rerecord", "Record them again, frame after frame"),
    ("threads", "The same from four threads"),
    ("submit", "Record, submit and wait for 5,000 draws"),
    (
        "bindless",
        "Five frames of 5,000 draws over 500,000 descriptors",
    ),
    ("indirect", "Five frames of 1,000 indirect draws"),
    ("vertices", "One draw of 2 million vertices"),
    ("overdraw", "16 lit layers over 512x512 pixels"),
    ("hidden", "200 layers that the depth test hides"),
    ("product", "384x384 matrix product, storage buffers"),
    ("addresses", "The same by address, 1,000 live buffers"),
    (
        "races",
        "The first of these, with buffer-race and uninitialized",
    ),
    (
        "weights",
        "A vector times 128 MiB of weights, with those two",
    ),
    ("pipelines", "Create and first use 30 compute pipelines"),
    ("printfs", "Create and first use a kernel with 200 printfs"),
    ("assertions", "The same with 200 assertions"),
    ("pointers", "The same with 500 accesses by address"),
    (START_UP, "Start pygfx on wgpu and draw one frame"),
    (
        PLACEBO,
        "Scale five frames with libplacebo, with all checks",
    ),
];

/// A contender that has taken this long on one workload sits out its remaining rounds.
const PATIENCE: Duration = Duration::from_secs(15);

/// What the workload program prints.
#[derive(Clone, Default, Deserialize)]
struct Sample {
    seconds: f64,
    peak_kib: f64,
    output: String,
    device: String,
    layers: Vec<String>,
}

/// One contender's rounds on one workload, or why there are none.
type Rounds = Result<Vec<Sample>, &'static str>;

/// How to start one workload.
struct Launch {
    stack: crate::setup::Stack,
    words: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
    /// Whether it prints a [`Sample`]. Otherwise the whole process is timed.
    times_itself: bool,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    WORKLOADS.into_iter().map(|(name, _)| name)
}

pub fn run(bench: &Bench) -> Result<()> {
    let chosen: Vec<_> = WORKLOADS
        .into_iter()
        .filter(|(name, _)| bench.wants(name))
        .collect();
    if chosen.is_empty() {
        return Ok(());
    }
    let program = build(bench)?;

    println!("Time as a ratio to no layer: median (least to greatest), and extra peak memory\n");
    println!(
        "| Workload | No layer | spv-instrument | GPU-AV | GPU-AV, safe mode |\n|---|---|---|---|---|"
    );
    let mut device = String::new();
    for (name, title) in chosen {
        let ours = Contender::Ours(match name {
            PLACEBO => "all",
            "races" | "weights" => "default,buffer-race,uninitialized",
            _ => "default",
        });
        let contenders = [
            Contender::NoLayer,
            ours,
            Contender::GpuAv,
            Contender::GpuAvSafe,
        ];
        let contenders = &contenders[..if bench.args.no_peer { 2 } else { 4 }];
        let rounds =
            measure(bench, &Launch::new(bench, &program, name)?, contenders).context(name)?;
        let baseline = rounds[0].as_deref().unwrap_or_default();
        let milliseconds = 1000.0 * median(baseline.iter().map(|sample| sample.seconds));
        let cells: Vec<_> = rounds[1..]
            .iter()
            .map(|rounds| cell(rounds, baseline))
            .collect();
        println!(
            "| {title} (`{name}`) | {milliseconds:.1} ms | {} |",
            cells.join(" | ")
        );
        device = device.max(
            baseline
                .first()
                .map(|sample| sample.device.clone())
                .unwrap_or_default(),
        );
    }
    println!(
        "\nDevice: {device}. Every output matched the one without a layer, except where marked.\n"
    );
    Ok(())
}

/// Builds the workload program, and compiles its shaders into the scratch folder.
fn build(bench: &Bench) -> Result<PathBuf> {
    for source in workspace::find_files(&workspace::root().join("bench/shaders"), |name| {
        !name.ends_with(".glsl")
    })? {
        bench.compile_shader(source.file_name().unwrap_or_default())?;
    }
    let package = "spv-instrument-bench";
    workspace::build_program(bench.profile, package, package)
}

fn measure(bench: &Bench, launch: &Launch, contenders: &[Contender]) -> Result<Vec<Rounds>> {
    let mut all: Vec<(Rounds, Duration)> = vec![(Ok(Vec::new()), Duration::ZERO); contenders.len()];
    let mut expected = None;
    for _ in 0..bench.args.rounds {
        for (&contender, (rounds, spent)) in contenders.iter().zip(&mut all) {
            let is_peer = contender.is_peer();
            let Some(samples) = rounds
                .as_mut()
                .ok()
                .filter(|_| !is_peer || *spent < PATIENCE)
            else {
                continue;
            };
            let start = Instant::now();
            match launch.sample(bench, contender) {
                Ok(sample)
                    if *expected.get_or_insert_with(|| sample.output.clone()) == sample.output =>
                {
                    samples.push(sample)
                }
                Ok(_) if is_peer => *rounds = Err("wrong output"),
                Err(error) if is_peer => {
                    eprintln!("warning: {contender:?} failed: {error:#}");
                    *rounds = Err("failed");
                }
                Ok(_) => anyhow::bail!("the output of {contender:?} differs from the first run's"),
                Err(error) => return Err(error),
            }
            *spent += start.elapsed();
        }
    }
    Ok(all.into_iter().map(|(rounds, _)| rounds).collect())
}

fn cell(rounds: &Rounds, baseline: &[Sample]) -> String {
    let samples = match rounds {
        Ok(samples) => samples,
        Err(problem) => return (*problem).to_owned(),
    };
    let ratios = Ratios::of(
        samples.iter().map(|sample| sample.seconds),
        baseline.iter().map(|sample| sample.seconds),
    );
    let extra = median(
        samples
            .iter()
            .zip(baseline)
            .map(|(sample, plain)| (sample.peak_kib - plain.peak_kib) / 1024.0),
    );
    if samples.iter().all(|sample| sample.peak_kib == 0.0) {
        ratios.to_string()
    } else {
        format!("{ratios}, {extra:+.0} MB")
    }
}

impl Launch {
    fn new(bench: &Bench, program: &std::path::Path, name: &str) -> Result<Self> {
        let apps = [(START_UP, App::Wgpu), (PLACEBO, App::Libplacebo)];
        if let Some((_, app)) = apps.into_iter().find(|&(row, _)| row == name) {
            let app = app.install(&bench.stack)?;
            return Ok(Self {
                stack: app.stack,
                words: app.words,
                variables: app.variables,
                times_itself: false,
            });
        }
        let divisor = if bench.args.quick { "48" } else { "1" };
        let mut words: Vec<OsString> = vec![
            program.into(),
            name.into(),
            bench.scratch.clone().into(),
            divisor.into(),
        ];
        words.extend(bench.args.device.iter().map(OsString::from));
        Ok(Self {
            stack: bench.stack.clone(),
            words,
            variables: Vec::new(),
            times_itself: true,
        })
    }

    fn sample(&self, bench: &Bench, contender: Contender) -> Result<Sample> {
        let report = bench.scratch.join("report.jsonl");
        let exec = Exec {
            product: &bench.product,
            report: &report,
        };
        let mut command = contender.command(&self.stack, exec, &self.words)?;
        command.envs(self.variables.iter().cloned());

        let start = Instant::now();
        let output = process::capture(&mut command)?;
        let seconds = start.elapsed().as_secs_f64();
        if let Contender::Ours(_) = contender {
            let summary = apps::summary(&report)?;
            ensure!(
                summary["pipelines_checked"].as_u64() > Some(0),
                "nothing was checked: {summary}"
            );
            fs::remove_file(report)?;
        }
        if !self.times_itself {
            return Ok(Sample {
                seconds,
                output,
                ..Sample::default()
            });
        }
        let line = output.lines().find(|line| line.starts_with('{'));
        let sample: Sample = serde_json::from_str(line.unwrap_or_default())?;
        ensure!(
            contender.is_peer() == sample.layers.iter().any(|layer| layer == KHRONOS),
            "the layers were {:?}",
            sample.layers
        );
        Ok(sample)
    }
}
