//! Times `spv-instrument IN OUT` as a whole process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use super::Bench;
use super::ratios::{Ratios, median};
use super::synthetic::Shape;
use crate::corpus::sources::{self, Source};
use crate::{process, workspace};

/// spirv-opt takes one file at a time, and its rate is measured on every so-manyth of them.
const PEER_SAMPLING: usize = 10;

pub const NAMES: [&str; 3] = ["file", "folder", "scaling"];

pub fn run(bench: &Bench) -> Result<()> {
    if bench.wants("file") || bench.wants("folder") {
        let folders = sources::build(&[Source::Llama], &mut bench.stack.clone())?;
        for (_, folder) in folders {
            beside_spirv_opt(bench, &folder)?;
        }
    }
    if bench.wants("scaling") {
        println!("| Ten times the | Time | Peak memory |\n|---|---|---|");
        scaling(bench, Shape::Instructions, "instructions, in one block")?;
        scaling(bench, Shape::Blocks, "blocks")?;
        scaling(bench, Shape::Sites, "sites, in one block")?;
    }
    Ok(())
}

fn beside_spirv_opt(bench: &Bench, folder: &Path) -> Result<()> {
    let files = workspace::find_files(folder, |name| name.ends_with(".spv"))?;
    let largest = files
        .iter()
        .max_by_key(|file| fs::metadata(file).map_or(0, |file| file.len()));
    let largest = largest.context("the corpus is empty")?;
    let (sample, folder, files) = match bench.args.quick {
        true => (
            vec![largest],
            largest.as_path(),
            std::slice::from_ref(largest),
        ),
        false => (
            files.iter().step_by(PEER_SAMPLING).collect(),
            folder,
            &files[..],
        ),
    };
    let peer = |input: &Path| -> Result<f64> {
        let mut command = bench.stack.command("spirv-opt")?;
        command
            .args(["--graphics-robust-access", "--skip-validation"])
            .arg(input);
        // It declines some modules, such as those with physical pointers, after reading them.
        let start = Instant::now();
        command
            .arg("-o")
            .arg(bench.scratch.join("peer.spv"))
            .output()?;
        Ok(start.elapsed().as_secs_f64())
    };

    println!(
        "| llama.cpp's shaders | spv-instrument | spirv-opt | Times as fast |\n|---|---|---|---|"
    );
    if bench.wants("file") {
        let pairs =
            (0..5 * bench.args.rounds).map(|_| Ok((instrument(bench, largest)?, peer(largest)?)));
        let (ours, theirs): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
        let [our_time, their_time] =
            [&ours, &theirs].map(|times| 1000.0 * median(times.iter().copied()));
        let size = 1000.0 * megabytes([largest]);
        println!(
            "| The largest, {size:.0} kB (`file`) | {our_time:.1} ms | {their_time:.1} ms | {} |",
            Ratios::of(theirs, ours)
        );
    }
    if bench.wants("folder") {
        let pairs = (0..bench.args.rounds).map(|_| {
            let theirs: f64 = sample.iter().map(|file| peer(file)).sum::<Result<_>>()?;
            Ok((
                megabytes(files) / instrument(bench, folder)?,
                megabytes(sample.iter().copied()) / theirs,
            ))
        });
        let (ours, theirs): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
        let [our_rate, their_rate] = [&ours, &theirs].map(|rates| median(rates.iter().copied()));
        println!(
            "| All {} (`folder`) | {our_rate:.0} MB/s | {their_rate:.1} MB/s | {} |",
            files.len(),
            Ratios::of(ours, theirs)
        );
    }
    println!();
    Ok(())
}

fn scaling(bench: &Bench, shape: Shape, what: &str) -> Result<()> {
    let count = if bench.args.quick { 100 } else { 10_000 };
    let (small, large) = (
        assemble(bench, shape, count)?,
        assemble(bench, shape, 10 * count)?,
    );
    let pairs = (0..bench.args.rounds)
        .map(|_| Ok((instrument(bench, &large)?, instrument(bench, &small)?)));
    let (large_times, small_times): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
    let memory = peak_memory(bench, &large).zip(peak_memory(bench, &small));
    let memory = memory.map_or("not measured".to_owned(), |(large, small)| {
        Ratios::of([large], [small]).to_string()
    });
    println!(
        "| {what} | {} | {memory} |",
        Ratios::of(large_times, small_times)
    );
    Ok(())
}

fn assemble(bench: &Bench, shape: Shape, count: u32) -> Result<PathBuf> {
    let (text, module) = (
        bench.scratch.join("scaling.spvasm"),
        bench.scratch.join(format!("{count}.spv")),
    );
    fs::write(&text, shape.assembly(count))?;
    process::capture(
        bench
            .stack
            .command("spirv-as")?
            .args(["--target-env", "vulkan1.2", "-o"])
            .arg(&module)
            .arg(text),
    )?;
    Ok(module)
}

/// The seconds that instrumenting a file or folder into an empty folder takes.
fn instrument(bench: &Bench, input: &Path) -> Result<f64> {
    let output = bench.scratch.join("out");
    workspace::empty_dir(&output)?;
    let start = Instant::now();
    process::capture(Command::new(&bench.product).arg(input).arg(output))?;
    Ok(start.elapsed().as_secs_f64())
}

/// The instrumenter's peak, where GNU time is there to say.
fn peak_memory(bench: &Bench, input: &Path) -> Option<f64> {
    let mut stack = bench.stack.clone();
    if crate::setup::debian::available() {
        stack.add(
            &crate::setup::debian::install("time", &["time"], crate::setup::Dependencies::Without)
                .ok()?,
        );
    }
    let report = bench.scratch.join("peak.txt");
    let mut time = stack.command("time").ok()?;
    time.args(["--format", "%M", "--output"])
        .arg(&report)
        .arg(&bench.product)
        .arg(input)
        .arg(bench.scratch.join("out"));
    process::capture(&mut time).ok()?;
    fs::read_to_string(report).ok()?.trim().parse().ok()
}

fn megabytes<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> f64 {
    files
        .into_iter()
        .filter_map(|file| fs::metadata(file).ok())
        .map(|file| file.len() as f64 / 1e6)
        .sum()
}
