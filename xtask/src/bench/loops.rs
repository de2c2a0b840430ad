//! Counts the instructions that AMD's machine code runs in a loop of eight loads when nothing fails.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::fs;

use anyhow::{Context, Result, anyhow};

use super::Bench;
use crate::compiler::{Compiler, Job};
use crate::contender::Contender;
use crate::setup::Driver;

/// The words that `bench/shaders/run.comp` loads each time round.
const WORDS: u32 = 8;

pub fn run(bench: &Bench) -> Result<()> {
    let compiler = Compiler::new(Driver::Radv, bench.profile, &bench.product)?;
    let job = Job {
        files: vec![bench.compile_shader("run.comp".as_ref())?],
        assembly: true,
        ..Job::default()
    };
    let count = |contender, name| {
        let compiled = compiler
            .compile(contender, std::slice::from_ref(&job))?
            .remove(0)
            .map_err(|why| anyhow!(why))?;
        let assembly = &compiled
            .executables
            .first()
            .context("there is no machine code")?
            .assembly;
        fs::write(bench.scratch.join(name), assembly)?;
        shortest_round(assembly).context("the machine code has no such loop")
    };
    let (plain, checked) = (
        count(Contender::NoLayer, "loop.s")?,
        count(Contender::Ours("default"), "loop-checked.s")?,
    );
    println!(
        "A loop of {WORDS} loads on RADV, navi31: {checked} instructions when nothing fails, and {plain} with no layer: {:.2}\n",
        f64::from(checked) / f64::from(plain)
    );
    Ok(())
}

/// The fewest instructions that lead from some label back to it, and load [`WORDS`] on the way.
fn shortest_round(assembly: &str) -> Option<u32> {
    let lines = Vec::from_iter(
        assembly
            .lines()
            .filter_map(|line| line.split(';').next())
            .map(str::trim)
            .filter(|line| !line.is_empty()),
    );
    let labelled = |label: &str| {
        lines
            .iter()
            .position(|line| line.strip_suffix(':') == Some(label))
    };
    let from = |start: usize| {
        let (mut open, mut seen) = (
            BinaryHeap::from([Reverse((0, start + 1, 0))]),
            HashSet::new(),
        );
        while let Some(Reverse((count, place, words))) = open.pop() {
            if (place, words) == (start, WORDS) {
                return Some(count);
            }
            let Some(line) = lines
                .get(place)
                .filter(|_| words <= WORDS && seen.insert((place, words)))
            else {
                continue;
            };
            let (opcode, operand) = line.split_once(' ').unwrap_or((line, ""));
            let bits = opcode
                .strip_prefix("buffer_load_b")
                .and_then(|bits| bits.parse::<u32>().ok());
            let target = opcode
                .contains("branch")
                .then(|| labelled(operand))
                .flatten();
            let next = (!matches!(opcode, "s_branch" | "s_endpgm")).then_some(place + 1);
            let (count, words) = (
                count + u32::from(!line.ends_with(':')),
                words + bits.unwrap_or(0) / 32,
            );
            open.extend(
                target
                    .into_iter()
                    .chain(next)
                    .map(|place| Reverse((count, place, words))),
            );
        }
        None
    };
    (0..lines.len())
        .filter(|&place| lines[place].ends_with(':'))
        .filter_map(from)
        .min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_round_skips_what_it_can_but_no_load() {
        let assembly = "BB0:\n s_mov\nBB1:\n s_cbranch_execz BB2 ; skips a load\n buffer_load_b128 v0\nBB2:\n \
                        s_cbranch_execz BB3\n v_mov\nBB3:\n buffer_load_b128 v4\n s_cbranch_scc0 BB4\n s_branch BB1\nBB4:\n s_endpgm";
        assert_eq!(super::shortest_round(assembly), Some(6));
    }
}
