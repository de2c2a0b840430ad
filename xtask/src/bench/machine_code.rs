//! Compares what AMD's and NVIDIA's compilers make of real shaders. Nothing is executed.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, anyhow};

use super::ratios::{Ratios, median};
use super::{Bench, loops, pipelines};
use crate::compiler::{Compiled, Compiler, Executable, Job};
use crate::contender::Contender;
use crate::setup::Driver;

pub const NAMES: [&str; 3] = ["radv", "nvk", "loop"];
/// Compile times vary, and each pipeline's least is taken. The other figures never do.
const MOST_ROUNDS: u32 = 3;

/// What a driver calls its statistics.
struct Names {
    device: &'static str,
    instructions: &'static str,
    registers: &'static str,
    waves: Option<&'static str>,
    spills: &'static [&'static str],
}

const RADV: Names = Names {
    device: "RADV, navi31",
    instructions: "Instructions",
    registers: "VGPRs",
    waves: Some("Subgroups per SIMD"),
    spills: &["Spilled VGPRs", "Scratch size"],
};
const NVK: Names = Names {
    device: "NVK, GA102",
    instructions: "Instruction count",
    registers: "Number of GPRs",
    waves: None,
    spills: &["SLM Size"],
};

pub fn run(bench: &Bench) -> Result<()> {
    let contenders = [
        Contender::NoLayer,
        Contender::Ours("default"),
        Contender::GpuAv,
        Contender::GpuAvSafe,
    ];
    let contenders = &contenders[..if bench.args.no_peer { 2 } else { 4 }];
    for (row, driver, names) in [("radv", Driver::Radv, RADV), ("nvk", Driver::Nvk, NVK)] {
        if !bench.wants(row) {
            continue;
        }
        let compiler = Compiler::new(driver, bench.profile, &bench.product)?;
        println!("Machine code as a ratio to no layer: median (least to greatest)\n");
        println!(
            "| {} | spv-instrument | GPU-AV | GPU-AV, safe mode |\n|---|---|---|---|",
            names.device
        );
        let mut details = String::new();
        for (stages, mut jobs) in [
            (&["compute"][..], pipelines::compute(bench)?),
            (&["vertex", "fragment"], pipelines::graphics(bench)?),
        ] {
            if bench.args.quick {
                jobs.drain(..jobs.len().saturating_sub(2));
            }
            // A device may lack what a shader needs.
            let mut plain = compiler.compile(Contender::NoLayer, &jobs)?.into_iter();
            jobs.retain(|_| plain.next().is_some_and(|outcome| outcome.is_ok()));
            let all = measure(bench, &compiler, contenders, &jobs)?;
            for stage in stages {
                print_stage(&names, stage, &all);
                list_stage(&mut details, &names, stage, &jobs, &all)?;
            }
            let title = format!("{} pipelines: compile time", stages.join(" and "));
            print_row(&title, &all, |these, plain| {
                let seconds = |all: &[Compiled]| Vec::from_iter(all.iter().map(|one| one.seconds));
                Ratios::of(seconds(these), seconds(plain)).to_string()
            });
        }
        let file = bench.scratch.join(format!("{row}.tsv"));
        fs::write(&file, details)?;
        println!("\nEach shader's figures are in {}\n", file.display());
    }
    if bench.wants("loop") {
        loops::run(bench)?;
    }
    Ok(())
}

/// Each contender's result for each job.
fn measure(
    bench: &Bench,
    compiler: &Compiler<'_>,
    contenders: &[Contender],
    jobs: &[Job],
) -> Result<Vec<Vec<Compiled>>> {
    let mut all = Vec::from_iter(contenders.iter().map(|_| Vec::<Compiled>::new()));
    for _ in 0..bench.args.rounds.min(MOST_ROUNDS) {
        for (&contender, fastest) in contenders.iter().zip(&mut all) {
            for (nth, (outcome, job)) in compiler
                .compile(contender, jobs)?
                .into_iter()
                .zip(jobs)
                .enumerate()
            {
                let compiled =
                    outcome.map_err(|why| anyhow!("{} with {contender:?}: {why}", job.name))?;
                match fastest.get_mut(nth) {
                    Some(earlier) => earlier.seconds = earlier.seconds.min(compiled.seconds),
                    None => fastest.push(compiled),
                }
            }
        }
    }
    Ok(all)
}

fn print_stage(names: &Names, stage: &str, all: &[Vec<Compiled>]) {
    let values = |all: &[Compiled], keys: &[&str]| {
        Vec::from_iter(of_stage(all, stage).map(|one| sum(one, keys) as f64))
    };
    let count = of_stage(&all[0], stage).count();
    let usual = median(values(&all[0], &[names.instructions]));
    let title = format!("{count} {stage} shaders, of {usual:.0} instructions at the median");
    let rows = [
        (title.as_str(), Some(names.instructions)),
        ("Their registers", Some(names.registers)),
        ("Their waves; more is better", names.waves),
    ];
    for (title, key) in rows
        .into_iter()
        .filter_map(|(title, key)| Some((title, key?)))
    {
        print_row(title, all, |these, plain| {
            Ratios::of(values(these, &[key]), values(plain, &[key])).to_string()
        });
    }
    print_row("How many gain spills or scratch", all, |these, plain| {
        let pairs = values(these, names.spills)
            .into_iter()
            .zip(values(plain, names.spills));
        pairs
            .filter(|(this, plain)| this > plain)
            .count()
            .to_string()
    });
}

fn print_row(
    title: &str,
    all: &[Vec<Compiled>],
    cell: impl Fn(&[Compiled], &[Compiled]) -> String,
) {
    let cells = Vec::from_iter(all[1..].iter().map(|these| cell(these, &all[0])));
    println!("| {title} | {} |", cells.join(" | "));
}

/// A line for each shader: for each contender its instructions, registers, spills and milliseconds.
fn list_stage(
    text: &mut String,
    names: &Names,
    stage: &str,
    jobs: &[Job],
    all: &[Vec<Compiled>],
) -> Result<()> {
    for (nth, job) in jobs.iter().enumerate() {
        write!(text, "{stage}\t{}", job.name)?;
        for compiled in all.iter().map(|all| &all[nth..=nth]) {
            let executable = of_stage(compiled, stage)
                .next()
                .context("a stage has no statistics")?;
            for keys in [&[names.instructions], &[names.registers], names.spills] {
                write!(text, "\t{}", sum(executable, keys))?;
            }
            write!(text, "\t{:.1}", 1000.0 * compiled[0].seconds)?;
        }
        text.push('\n');
    }
    Ok(())
}

fn of_stage<'a>(all: &'a [Compiled], stage: &'a str) -> impl Iterator<Item = &'a Executable> {
    all.iter()
        .filter_map(move |compiled| compiled.executables.iter().find(|one| one.stage == stage))
}

fn sum(executable: &Executable, keys: &[&str]) -> u64 {
    keys.iter().map(|&key| executable.statistics[key]).sum()
}
