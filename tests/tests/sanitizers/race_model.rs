//! `shared-race` against a model that compares every pair of accesses, on seeded random kernels.
//!
//! A kernel is a random list of barriers and accesses. A table says which element each invocation
//! touches in each access, if any, so that one kernel serves many random runs.

use std::collections::BTreeMap;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;
use spv_instrument_tests::Project;

use crate::line_of;

const INVOCATIONS: usize = 48;
const ELEMENTS: u32 = 3;
const STATEMENTS: usize = 10;
const RUNS: usize = 40;
const HEAD: &str = "#version 450
    #extension GL_KHR_shader_subgroup_basic : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_debug_printf : require
    layout(local_size_x = 48) in;
    layout(binding = 0) buffer Table { int table[][48]; };
    shared uint cells[3];
    void main() {
    uint i = gl_LocalInvocationIndex, sum = 0; int e;
    debugPrintfEXT(\"%u\", gl_SubgroupID);\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Statement {
    Read,
    Write,
    AtomicLoad,
    AtomicAdd,
    Barrier,
    SubgroupBarrier,
}
use Statement::{AtomicAdd, AtomicLoad, Barrier, Read, SubgroupBarrier, Write};

impl Statement {
    fn glsl(self, number: usize) -> String {
        let access = match self {
            Barrier => return "barrier();\n".to_owned(),
            SubgroupBarrier => return "subgroupBarrier();\n".to_owned(),
            Read => "sum += cells[e]",
            Write => "cells[e] = i",
            AtomicLoad => "sum += atomicLoad(cells[e], gl_ScopeWorkgroup, 0, 0)",
            AtomicAdd => "atomicAdd(cells[e], 1)",
        };
        format!("e = table[{number}][i]; if (e >= 0) {access};\n")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Event {
    statement: usize,
    invocation: usize,
    element: u32,
}

fn races(kernel: &[Statement], subgroups: &[&Value], a: Event, b: Event) -> bool {
    let kinds = [kernel[a.statement], kernel[b.statement]];
    let between = &kernel[a.statement.min(b.statement)..a.statement.max(b.statement)];
    let same_subgroup = subgroups[a.invocation] == subgroups[b.invocation];
    let ordered = between.contains(&Barrier) || same_subgroup && between.contains(&SubgroupBarrier);
    let writes = kinds.iter().any(|kind| matches!(kind, Write | AtomicAdd));
    let plain = kinds.iter().any(|kind| matches!(kind, Read | Write));
    a.element == b.element && a.invocation != b.invocation && writes && plain && !ordered
}

/// A few accesses among a few invocations, some of them neighbours, so that near misses are common.
fn random_events(rng: &mut TestRng, kernel: &[Statement]) -> Vec<Event> {
    let [a, b] = [(); 2].map(|()| rng.random_range(0..INVOCATIONS));
    let cast = [a, a, a ^ 1, a ^ 2, b];
    let mut events = BTreeMap::new();
    for _ in 0..rng.random_range(4..16) {
        let statement = rng.random_range(0..kernel.len());
        if !matches!(kernel[statement], Barrier | SubgroupBarrier) {
            events.insert(
                (statement, cast[rng.random_range(0..cast.len())]),
                rng.random_range(0..ELEMENTS),
            );
        }
    }
    let event = |((statement, invocation), element)| Event {
        statement,
        invocation,
        element,
    };
    events.into_iter().map(event).collect()
}

fn scenario(runs: &[Vec<Event>]) -> String {
    let (mut buffers, mut steps) = ("[buffers]\n".to_owned(), String::new());
    for (number, events) in runs.iter().enumerate() {
        let mut table = [[-1; INVOCATIONS]; STATEMENTS + 1];
        for event in events {
            table[event.statement][event.invocation] = i64::from(event.element);
        }
        buffers += &format!("t{number} = {{ i32 = {table:?} }}\n");
        steps += &format!(
            "[[step]]\nshaders = 'a.comp.spv'\nbindings = {{ binding = 0, buffer = 't{number}' }}\ndispatch = [1]\n"
        );
    }
    buffers + &steps
}

/// Gives how many runs raced.
fn check_kernel(rng: &mut TestRng, kernel: &[Statement]) -> usize {
    let body: String = (kernel.iter().enumerate())
        .map(|(number, statement)| statement.glsl(number))
        .collect();
    let runs: Vec<_> = (0..RUNS).map(|_| random_events(rng, kernel)).collect();
    let project = Project::new();
    project.glsl(
        "a.comp",
        &format!("{HEAD}{body}table[{STATEMENTS}][i] = int(sum); }}"),
    );
    let findings = project
        .run_scenario_with(&scenario(&runs), &["--checks", "shared-race,printf"])
        .findings();

    let check_run = |&(run, events): &(usize, &Vec<Event>)| {
        let own = findings
            .iter()
            .filter(|finding| finding["command"]["index"] == run);
        let (lines, reports): (Vec<_>, Vec<_>) =
            own.partition(|finding| finding["check"] == "printf");
        let subgroups: Vec<_> = lines.iter().map(|line| &line["message"]).collect();
        assert_eq!(subgroups.len(), INVOCATIONS);
        let races = |a, b| races(kernel, &subgroups, a, b);
        let expected = events.iter().any(|&a| events.iter().any(|&b| races(a, b)));
        assert_eq!(
            !reports.is_empty(),
            expected,
            "{kernel:?}\n{events:?}\n{reports:?}"
        );
        for report in reports {
            let event = |place, invocation: &Value| Event {
                statement: line_of(place) as usize - HEAD.lines().count() - 1,
                invocation: invocation[0].as_u64().unwrap() as usize,
                element: report["values"]["index"].as_u64().unwrap() as u32,
            };
            let a = event(report, &report["invocation"]);
            let b = event(&report["related"][0], &report["values"]["other_invocation"]);
            assert!(
                events.contains(&a) && events.contains(&b) && races(a, b),
                "{kernel:?}\n{events:?}\n{report}"
            );
        }
        expected
    };
    runs.iter().enumerate().filter(check_run).count()
}

fn check_kernels(seed: u8, choices: &[Statement]) {
    const KERNELS: usize = 3;
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut raced = 0;
    for _ in 0..KERNELS {
        let kernel = [(); STATEMENTS].map(|()| choices[rng.random_range(0..choices.len())]);
        raced += check_kernel(&mut rng, &kernel);
    }
    let all = KERNELS * RUNS;
    assert!(
        (all / 10..all * 9 / 10).contains(&raced),
        "{raced} of {all} runs raced, which proves little"
    );
}

#[test]
fn plain_accesses() {
    check_kernels(1, &[Read, Read, Write, Write, Barrier]);
}

#[test]
fn atomics() {
    check_kernels(
        2,
        &[Read, Read, Write, AtomicLoad, AtomicAdd, AtomicAdd, Barrier],
    );
}

#[test]
fn subgroup_barriers() {
    check_kernels(
        3,
        &[
            Read,
            Read,
            Write,
            Write,
            SubgroupBarrier,
            SubgroupBarrier,
            Barrier,
        ],
    );
}

#[test]
fn everything() {
    check_kernels(
        4,
        &[
            Read,
            Read,
            Write,
            AtomicLoad,
            AtomicAdd,
            SubgroupBarrier,
            SubgroupBarrier,
            Barrier,
        ],
    );
}
