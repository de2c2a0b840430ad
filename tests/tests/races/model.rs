//! Both checks against a model that compares every pair of accesses, on seeded random kernels.
//!
//! A kernel is a random list of barriers and of accesses in short loops. A table says which element each
//! invocation touches in each round, if any, so that one kernel serves many random runs.

use std::collections::BTreeSet;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spv_instrument_tests::Project;

use crate::CHECKS;

const INVOCATIONS: usize = 8;
const GROUP: usize = 4;
const ROUNDS: usize = 4;
const STATEMENTS: usize = 8;
const ELEMENTS: i32 = 24;
const RUNS: usize = 60;
const HEAD: &str = "#version 460
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Table { int table[][8][4]; };
layout(binding = 1) buffer Cells { uint cells[]; };
layout(binding = 2) buffer Sums { uint sums[]; };
void main() { uint i = gl_GlobalInvocationID.x, sum = 0; int e;\n";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Barrier,
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy)]
struct Access {
    kind: Kind,
    statement: usize,
    epoch: usize,
    invocation: usize,
    element: i32,
}

impl Access {
    fn races(self, other: Self) -> bool {
        let is_ordered = self.invocation == other.invocation
            || self.invocation / GROUP == other.invocation / GROUP && self.epoch != other.epoch;
        self.element == other.element
            && !is_ordered
            && (self.kind != other.kind || self.kind == Kind::Write)
    }

    /// Whether this can be what `read` sees.
    fn may_initialize(self, read: Self) -> bool {
        let is_later = match self.invocation == read.invocation {
            true => self.statement > read.statement,
            false => self.invocation / GROUP == read.invocation / GROUP && self.epoch > read.epoch,
        };
        self.kind == Kind::Write && self.element == read.element && !is_later
    }
}

fn source(kinds: &[Kind]) -> String {
    let line = |(statement, kind)| {
        let access = match kind {
            Kind::Barrier => return "memoryBarrierBuffer(); barrier();\n".to_owned(),
            Kind::Read => "sum += cells[e]".to_owned(),
            Kind::Write => format!("cells[e] = {statement} * 8 + i"),
            Kind::Atomic => "atomicAdd(cells[e], 1)".to_owned(),
        };
        format!("for (uint r = 0; r < 4; r++) if ((e = table[{statement}][i][r]) >= 0) {access};\n")
    };
    format!(
        "{HEAD}{}sums[i] = sum; }}",
        kinds
            .iter()
            .copied()
            .enumerate()
            .map(line)
            .collect::<String>()
    )
}

/// Mostly nothing, and else a run with some stride, or scattered elements.
fn row(random: &mut TestRng, odds: u32) -> [i32; ROUNDS] {
    let (first, stride) = (random.random_range(0..ELEMENTS), random.random_range(-3..4));
    match random.random_range(0..odds) {
        0 => std::array::from_fn(|round| {
            Some(first + stride * round as i32)
                .filter(|element| (0..ELEMENTS).contains(element))
                .unwrap_or(-1)
        }),
        1 => std::array::from_fn(|_| random.random_range(-ELEMENTS..ELEMENTS).max(-1)),
        _ => [-1; ROUNDS],
    }
}

#[test]
fn random_kernels_agree_with_the_model() {
    let (mut racy, mut clean, mut unwritten) = (0, 0, 0);
    for seed in 0..5 {
        let (project, mut random) = (
            Project::new(),
            TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
        );
        let kinds = Vec::from_iter((0..STATEMENTS).map(|_| {
            [
                Kind::Barrier,
                Kind::Read,
                Kind::Write,
                Kind::Write,
                Kind::Atomic,
            ][random.random_range(0..5)]
        }));
        project.write("k.comp", source(&kinds));
        let (mut buffers, mut steps, mut runs) = (
            "sums = { size = 32 }\n".to_owned(),
            String::new(),
            Vec::new(),
        );
        for run in 0..RUNS {
            let odds = random.random_range(6..40);
            let table =
                Vec::from_iter((0..STATEMENTS * INVOCATIONS).map(|_| row(&mut random, odds)));
            buffers += &format!(
                "t{run} = {{ i32 = {table:?} }}\nc{run} = {{ size = 96, uninitialized = true }}\n"
            );
            steps += &format!(
                "[[step]]\nshaders = 'k.comp'\ndispatch = 2\nbindings = [{{ binding = 0, buffer = 't{run}' }}, {{ binding = 1, buffer = 'c{run}' }}, {{ binding = 2, buffer = 'sums' }}]\n"
            );
            let accesses = table.into_iter().enumerate().flat_map(|(row, elements)| {
                let (statement, invocation) = (row / INVOCATIONS, row % INVOCATIONS);
                let (kind, epoch) = (
                    kinds[statement],
                    kinds[..statement]
                        .iter()
                        .filter(|&&kind| kind == Kind::Barrier)
                        .count(),
                );
                elements.map(|element| Access {
                    kind,
                    statement,
                    epoch,
                    invocation,
                    element,
                })
            });
            runs.push(Vec::from_iter(accesses.filter(|access| {
                access.kind != Kind::Barrier && access.element >= 0
            })));
        }
        let outcome = project.run_scenario(&format!("{CHECKS}\n[buffers]\n{buffers}{steps}"));
        let findings = outcome.findings();
        let statement =
            |line: &serde_json::Value| line.as_u64().unwrap() as usize - HEAD.lines().count() - 1;
        for (run, all) in runs.iter().enumerate() {
            let of = |check: &'static str| {
                findings.iter().filter(move |finding| {
                    finding["command"]["index"] == run && finding["check"] == check
                })
            };
            // A finding is about the plain write, or else the read, and of two alike about the later.
            let blame = |access: &Access| {
                (
                    access.kind == Kind::Write,
                    access.kind == Kind::Read,
                    access.statement,
                )
            };
            let expected = BTreeSet::from_iter(
                all.iter()
                    .filter(|a| all.iter().any(|b| a.races(*b) && blame(a) >= blame(b)))
                    .map(|a| a.statement),
            );
            assert_eq!(
                BTreeSet::from_iter(
                    of("buffer-race").map(|race| statement(&race["source"]["line"]))
                ),
                expected,
                "seed {seed}, run {run}: {outcome}"
            );
            for race in of("buffer-race") {
                let find = |line, invocation: &serde_json::Value| {
                    let is_it = |a: &&Access| {
                        a.statement == statement(line)
                            && invocation[0] == a.invocation
                            && race["values"]["index"] == a.element
                    };
                    *all.iter().find(is_it).unwrap()
                };
                assert!(
                    find(&race["source"]["line"], &race["invocation"]).races(find(
                        &race["values"]["other_line"],
                        &race["values"]["other_invocation"]
                    )),
                    "{race}"
                );
            }
            let uses = all.iter().filter(|read| {
                read.kind != Kind::Write && !all.iter().any(|write| write.may_initialize(**read))
            });
            let uses = BTreeSet::from_iter(uses.map(|read| read.statement));
            assert_eq!(
                BTreeSet::from_iter(
                    of("uninitialized").map(|found| statement(&found["source"]["line"]))
                ),
                uses,
                "seed {seed}, run {run}: {outcome}"
            );
            (racy, clean, unwritten) = (
                racy + usize::from(!expected.is_empty()),
                clean + usize::from(expected.is_empty()),
                unwritten + uses.len(),
            );
        }
    }
    assert!(
        racy > 40 && clean > 40 && unwritten > 40,
        "{racy} racy, {clean} clean, {unwritten} unwritten"
    );
}
