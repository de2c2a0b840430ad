//! Random kernels against a model that knows where each pointer came from.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};
use spv_instrument_tests::{Build, Project};

use crate::{GLSL_TYPES, at, require_addresses};

const KERNELS: u8 = 6;
const RUNS: usize = 24;
const STATEMENTS: usize = 16;
const WORDS: usize = 64;
const POINTERS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Root {
    /// Bytes into one of two neighbouring buffers.
    Live(usize, i64),
    Freed,
    Null,
}

/// None is at a buffer's edge, where the neighbour would have as good a claim.
const ROOTS: [Root; 6] = [
    Root::Live(0, 4),
    Root::Live(0, 200),
    Root::Live(1, 8),
    Root::Live(1, 128),
    Root::Freed,
    Root::Null,
];

/// Ways to move the pointer `P` by `N` bytes.
const MOVES: [&str; 4] = [
    "Words(uint64_t(P) + N)",
    "Words(plus(uvec2(Words(uint64_t(P) - 1024)), 1024 + N))",
    "moved(P, N)",
    "Words(N + 8 + uint64_t(P) - 8)",
];

/// Each statement has a number `N` that is given at run time. The others here pick pointers.
#[derive(Clone, Copy, Debug)]
enum Statement {
    Pushed(usize, usize),
    Loaded(usize),
    Move(usize, usize, usize),
    Walk(usize),
    SwapIf(usize, usize),
    Read(usize),
    ReadPair(usize),
    Write(usize),
    Add(usize),
}

fn statement() -> impl Strategy<Value = Statement> {
    let parts = (
        0..14,
        0..POINTERS,
        0..POINTERS,
        0..MOVES.len(),
        0..ROOTS.len(),
    );
    parts.prop_map(|(kind, p, q, how, root)| match kind {
        0 => Statement::Pushed(p, root),
        1 => Statement::Loaded(p),
        2..5 => Statement::Move(p, q, how),
        5 => Statement::Walk(p),
        6 => Statement::SwapIf(p, q),
        7 | 8 => Statement::Read(p),
        9 | 10 => Statement::ReadPair(p),
        11 | 12 => Statement::Write(p),
        _ => Statement::Add(p),
    })
}

impl Statement {
    fn glsl(self) -> String {
        match self {
            Self::Pushed(p, root) => format!("p{p} = pushed[{root}];"),
            Self::Loaded(p) => format!("p{p} = loaded[N];"),
            Self::Move(p, q, how) => {
                format!("p{p} = {};", MOVES[how].replace('P', &format!("p{q}")))
            }
            Self::Walk(p) => format!("for (int i = 0; i < N; i++) p{p} = Words(Word(p{p}) + 1);"),
            Self::SwapIf(p, q) => {
                format!("if (N > 0) {{ Words t = p{p}; p{p} = p{q}; p{q} = t; }}")
            }
            Self::Read(p) => format!("sum = sum * 31 + p{p}.at[N];"),
            Self::ReadPair(p) => {
                format!("{{ uvec2 v = Pair(moved(p{p}, 4 * N)).value; sum += v.x * 7 + v.y; }}")
            }
            Self::Write(p) => format!("p{p}.at[N] = sum;"),
            Self::Add(p) => format!("sum ^= atomicAdd(p{p}.at[N], 5);"),
        }
    }
}

fn source(statements: &[Statement], is_divergent: bool) -> String {
    let lane = if is_divergent {
        "gl_GlobalInvocationID.x"
    } else {
        "3"
    };
    let lines = statements.iter().enumerate();
    let lines = lines.map(|(number, statement)| {
        statement
            .glsl()
            .replace('N', &format!("numbers[first + {number}]"))
            + "\n"
    });
    format!(
        "{GLSL_TYPES}
layout(local_size_x = 8) in;
layout(push_constant) uniform Push {{ Words pushed[6]; }};
layout(binding = 0) buffer In {{ Words loaded[6]; uint result; int numbers[]; }};
Words moved(Words words, int bytes) {{ return Words(uint64_t(words) + bytes); }}
void main() {{
if (gl_LocalInvocationIndex != 3) return;
uint first = {lane} - 3, sum = 1;
Words p0 = pushed[0], p1 = pushed[2], p2 = pushed[3];
#line 1000
{}result = sum; }}",
        lines.collect::<String>()
    )
}

struct Model {
    memory: [Vec<u32>; 2],
    pointers: [(Root, i64); POINTERS],
    sum: u32,
    /// The headline that each line must have.
    faults: BTreeMap<u64, &'static str>,
}

impl Model {
    /// Gives the statement's number, which `random` decides, and runs it.
    fn run(&mut self, line: u64, statement: Statement, random: u16) -> i64 {
        let random = i64::from(random);
        let mut number = random % 9;
        match statement {
            Statement::Pushed(p, root) => self.pointers[p] = (ROOTS[root], 0),
            Statement::Loaded(p) => {
                number = random % 6;
                self.pointers[p] = (ROOTS[number as usize], 0);
            }
            Statement::Move(p, q, _) => {
                number = (random % 101 - 50) * 4 + i64::from(random % 13 == 0);
                self.pointers[p] = (self.pointers[q].0, self.pointers[q].1 + number);
            }
            Statement::Walk(p) => self.pointers[p].1 += 4 * number,
            Statement::SwapIf(p, q) => {
                number = random % 2;
                self.pointers.swap(p, if number > 0 { q } else { p });
            }
            Statement::Read(p)
            | Statement::ReadPair(p)
            | Statement::Write(p)
            | Statement::Add(p) => {
                number = self.index(p, random);
                self.access(line, statement, p, number);
            }
        }
        number
    }

    /// An index that often lands at an edge of the pointer's buffer.
    fn index(&self, p: usize, random: i64) -> i64 {
        let (Root::Live(_, start), moved) = self.pointers[p] else {
            return random % 9;
        };
        let words = [
            -1,
            0,
            62,
            63,
            63,
            64,
            100,
            random % 64,
            random % 61,
            random % 59,
        ];
        words[random as usize / 64 % words.len()] - (start + moved).div_euclid(4)
    }

    fn access(&mut self, line: u64, statement: Statement, p: usize, index: i64) {
        let bytes = if matches!(statement, Statement::ReadPair(_)) {
            8
        } else {
            4
        };
        let (start, fault) = place(self.pointers[p], index, bytes);
        self.faults.extend(fault.map(|fault| (line, fault)));
        let mut memory: Vec<u8> = bytemuck::cast_slice(&self.memory.concat()).to_vec();
        let mut lost = [0; 8];
        let place = start.map_or(&mut lost[..], |start| &mut memory[start..]);
        let mut words = [0u32; 2];
        let bytes = bytes as usize;
        bytemuck::cast_slice_mut(&mut words)[..bytes].copy_from_slice(&place[..bytes]);
        match statement {
            Statement::Read(_) => self.sum = self.sum.wrapping_mul(31).wrapping_add(words[0]),
            Statement::ReadPair(_) => {
                self.sum = self
                    .sum
                    .wrapping_add(words[0].wrapping_mul(7))
                    .wrapping_add(words[1])
            }
            Statement::Write(_) => words[0] = self.sum,
            _ => (self.sum, words[0]) = (self.sum ^ words[0], words[0].wrapping_add(5)),
        }
        place[..bytes].copy_from_slice(&bytemuck::cast_slice(&words)[..bytes]);
        for (buffer, bytes) in self.memory.iter_mut().zip(memory.chunks(4 * WORDS)) {
            bytemuck::cast_slice_mut(buffer).copy_from_slice(bytes);
        }
    }
}

const WARNING: &str = "lands in another";

/// Where in `a` and `b`, which follows it, an access is carried out, and its fault.
fn place(
    (root, moved): (Root, i64),
    index: i64,
    bytes: i64,
) -> (Option<usize>, Option<&'static str>) {
    let (offset, size) = (moved + 4 * index, 4 * WORDS as i64);
    let (own, start) = match root {
        Root::Null if offset >= 0 => return (None, Some("null pointer")),
        Root::Null | Root::Freed => return (None, Some("no live buffer")),
        Root::Live(buffer, start) => (buffer as i64, start),
    };
    let address = own * size + start + offset;
    // The start of `b` is also the end of `a`.
    let is_own = address / size == own || (own, start) == (1, 0);
    match address {
        _ if !(0..2 * size).contains(&address) => (None, Some("out of the bounds")),
        _ if address % size + bytes > size => (None, Some("straddles")),
        _ if address % 4 != 0 => (Some(address as usize), Some("misaligned")),
        _ => (Some(address as usize), (!is_own).then_some(WARNING)),
    }
}

fn sample<T>(strategy: impl Strategy<Value = T>, count: usize, runner: &mut TestRunner) -> Vec<T> {
    (0..count)
        .map(|_| strategy.new_tree(runner).unwrap().current())
        .collect()
}

/// Runs one kernel several times, and gives the faults that it had to find.
fn compare(seed: u8) -> Vec<&'static str> {
    let mut runner = TestRunner::new_with_rng(
        Default::default(),
        TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
    );
    let (project, statements) = (Project::new(), sample(statement(), STATEMENTS, &mut runner));
    let build = [Build::Lines, Build::DebugInfo, Build::Optimised][usize::from(seed % 3)];
    let build = crate::runnable(build);
    // Eager code shows every fault and not just the first, but is slow to compile.
    let is_eager = seed % 6 == 1;
    let source = source(&statements, seed.is_multiple_of(2));
    project.glsl_as(build, "random.comp", &source);

    let roots = ROOTS.map(|root| match root {
        Root::Live(buffer, offset) => at(["a", "b"][buffer], offset),
        Root::Freed => at("old", 32_768),
        Root::Null => "{ u64 = [0] }".to_owned(),
    });
    let roots = roots.join(", ");
    let mut memory = [100, 200].map(|first| (first..).take(WORDS).collect::<Vec<u32>>());
    let mut buffers = format!(
        "eager = {is_eager}\ntimeout = 300\n[buffers]\na = {{ u32 = {:?} }}\nb = {{ u32 = {:?} }}\nold = {{ size = 65536 }}\n",
        memory[0], memory[1]
    );
    let (mut steps, mut faults) = (String::new(), Vec::new());
    for run in 0..RUNS {
        let mut model = Model {
            memory,
            pointers: [0, 2, 3].map(|root| (ROOTS[root], 0)),
            sum: 1,
            faults: BTreeMap::new(),
        };
        let lines = (1000..)
            .zip(&statements)
            .zip(sample(any::<u16>(), STATEMENTS, &mut runner));
        let numbers: Vec<_> = lines
            .map(|((line, &statement), random)| model.run(line, statement, random))
            .collect();
        buffers += &format!(
            "in{run} = {{ data = [{roots}, {{ u32 = [0] }}, {{ i32 = {numbers:?} }}] }}\n"
        );
        let mut severities = BTreeSet::new();
        model
            .faults
            .retain(|_, fault| severities.insert(*fault == WARNING) || is_eager);
        let findings = model.faults.iter().map(|(line, fault)| {
            format!(
                "{{ check = 'device-address', line = {line}, message = '{fault}', count = 1 }}, "
            )
        });
        steps += &format!(
            "[[step]]
free = {:?}
shaders = ['random.comp.spv']
push_constants = [{roots}]
bindings = [{{ binding = 0, buffer = 'in{run}' }}]
dispatch = [1, 1, 1]
expect = [{}{{ buffer = 'in{run}', offset = 48, u32 = [{}] }}, {{ buffer = 'a', u32 = {:?} }}, {{ buffer = 'b', u32 = {:?} }}]
",
            &["old"][..usize::from(run == 0)],
            findings.collect::<String>(),
            model.sum,
            model.memory[0],
            model.memory[1]
        );
        faults.extend(model.faults.into_values());
        memory = model.memory;
    }
    let outcome = project.run_scenario(&(buffers + &steps));
    assert!(
        outcome.status == Some(0) && outcome.findings().len() == faults.len(),
        "seed {seed}:\n{source}\n{outcome}"
    );
    faults
}

#[test]
fn random_kernels_agree_with_the_model() {
    require_addresses!();
    let mut kinds: Vec<_> = (0..KERNELS).flat_map(compare).collect();
    kinds.sort_unstable();
    kinds.dedup();
    assert_eq!(
        kinds.len(),
        6,
        "the seeds should plant every kind of fault: {kinds:?}"
    );
}
