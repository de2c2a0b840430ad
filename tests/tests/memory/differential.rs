//! Random kernels on the device against a model on the CPU: no miss, no false alarm, no changed output.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use spv_instrument_tests::{Build, Project};

const KERNELS: usize = 24;
const INVOCATIONS: u32 = 8;
const LOCAL: u32 = 6;
/// `Item` is `{ uint tag; uint parts[3]; }`.
const PARTS: u32 = 3;

/// An index, made of what range analysis reasons about.
#[derive(Clone, Debug)]
enum Index {
    Constant(u32),
    Invocation,
    Counter,
    /// One of the words of `args`.
    Argument(usize),
    Binary(&'static str, Box<Self>, u32),
}

impl Index {
    fn glsl(&self) -> String {
        match self {
            Self::Constant(value) => format!("({value}u + args[0])"),
            Self::Invocation => "gl_LocalInvocationID.x".into(),
            Self::Counter => "uint(n)".into(),
            Self::Argument(index) => format!("args[{index}]"),
            Self::Binary("min", a, b) => format!("min({}, {b}u)", a.glsl()),
            Self::Binary("smin", a, b) => format!("uint(min(int({}), {b}))", a.glsl()),
            Self::Binary("clamp", a, b) => format!("uint(clamp(int({}), 0, {b}))", a.glsl()),
            Self::Binary(op, a, b) => format!("({} {op} {b}u)", a.glsl()),
        }
    }

    fn value(&self, state: &State<'_>) -> u32 {
        match *self {
            Self::Constant(value) => value,
            Self::Invocation => state.invocation,
            Self::Counter => state.counter,
            Self::Argument(index) => state.kernel.args[index],
            Self::Binary(op, ref a, b) => {
                let a = a.value(state);
                match op {
                    "+" => a.wrapping_add(b),
                    "-" => a.wrapping_sub(b),
                    "*" => a.wrapping_mul(b),
                    "/" => a / b,
                    "%" => a % b,
                    "&" => a & b,
                    "|" => a | b,
                    ">>" => a >> b,
                    "min" => a.min(b),
                    "smin" => (a as i32).min(b as i32) as u32,
                    _ => (a as i32).clamp(0, b as i32) as u32,
                }
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Access {
    ReadWord,
    AddToCount,
    ReadLocal,
    WriteLocal,
    /// The item comes from a second index.
    ReadPart(Index),
}

/// One line: a loop around an optional guard around one access.
#[derive(Clone, Debug)]
struct Statement {
    trips: u32,
    /// The bound that the index is tested against first, and whether that test is signed.
    guard: Option<(u32, bool)>,
    index: Index,
    access: Access,
}

#[derive(Clone, Debug)]
struct Kernel {
    /// The first is 0, which keeps constant indices from being compile errors.
    args: [u32; 4],
    /// The bound words of the buffers `words`, `counts` and `items`.
    sizes: [u32; 3],
    statements: Vec<Statement>,
}

fn index() -> impl Strategy<Value = Index> {
    let leaf = prop_oneof![
        (0..8u32).prop_map(Index::Constant),
        Just(Index::Invocation),
        Just(Index::Counter),
        (1..4usize).prop_map(Index::Argument),
    ];
    let ops = [
        "+", "-", "*", "/", "%", "&", "|", ">>", "min", "smin", "clamp",
    ];
    leaf.prop_recursive(3, 4, 1, move |inner| {
        (prop::sample::select(ops.to_vec()), inner, 1..8u32)
            .prop_map(|(op, a, b)| Index::Binary(op, a.into(), b))
    })
}

fn kernel() -> impl Strategy<Value = Kernel> {
    let access = prop_oneof![
        Just(Access::ReadWord),
        Just(Access::AddToCount),
        Just(Access::ReadLocal),
        Just(Access::WriteLocal),
        index().prop_map(Access::ReadPart),
    ];
    let statement = (
        1..8u32,
        prop::option::of((2..8u32, any::<bool>())),
        index(),
        access,
    )
        .prop_map(|(trips, guard, index, access)| Statement {
            trips,
            guard,
            index,
            access,
        });
    // Among them indices whose byte offsets wrap to small ones.
    let argument = || prop_oneof![3 => 0..8u32, 1 => prop::sample::select(vec![u32::MAX, 1 << 30, 1 << 28, 1 << 31])];
    (
        (argument(), argument(), argument()),
        [4..12u32, 4..12u32, 8..40u32],
        prop::collection::vec(statement, 4..10),
    )
        .prop_map(|((a, b, c), sizes, statements)| Kernel {
            args: [0, a, b, c],
            sizes,
            statements,
        })
}

const PRELUDE: &str = "#version 450
layout(local_size_x = 8) in;
struct Item { uint tag; uint parts[3]; };
layout(push_constant) uniform P { uint args[4]; };
layout(binding = 0) buffer Sums { uint sums[]; };
layout(binding = 1) buffer Words { uint words[]; };
layout(binding = 2) buffer Counts { uint counts[]; };
layout(binding = 3) buffer Items { Item items[]; };
void main() {
uint local[6] = uint[](1, 2, 3, 4, 5, 6), sum = words[0] + counts[0] * args[0] + items[0].tag;
";

impl Kernel {
    fn glsl(&self) -> String {
        let line = |statement: &Statement| {
            let guard = match statement.guard {
                Some((bound, true)) => format!("if (int(i) < {bound}) "),
                Some((bound, false)) => format!("if (i < {bound}u) "),
                None => String::new(),
            };
            let access = match &statement.access {
                Access::ReadWord => "sum = sum * 3 + words[i]".into(),
                Access::AddToCount => "atomicAdd(counts[i], sum)".into(),
                Access::ReadLocal => "sum = sum * 3 + local[i]".into(),
                Access::WriteLocal => "local[i] = sum".into(),
                Access::ReadPart(item) => {
                    format!("sum = sum * 3 + items[{}].parts[i]", item.glsl())
                }
            };
            format!(
                "for (int n = 0; n < {}; n++) {{ uint i = {}; {guard}{access}; }}\n",
                statement.trips,
                statement.index.glsl()
            )
        };
        let lines: String = self.statements.iter().map(line).collect();
        format!(
            "{PRELUDE}{lines}for (int n = 0; n < 6; n++) sum = sum * 3 + local[n];\nsums[gl_LocalInvocationID.x] = sum;\n}}"
        )
    }

    /// The scenario, expecting the model's buffers, and the model's hits by line and check.
    fn model(&self, eager: bool) -> (String, Hits) {
        let (mut sums, mut counts, mut hits) = (Vec::new(), vec![0; 16], Hits::new());
        for invocation in 0..INVOCATIONS {
            let mut state = State {
                kernel: self,
                invocation,
                counter: 0,
                local: [1, 2, 3, 4, 5, 6],
                sum: 300,
                failures: Vec::new(),
            };
            for (statement, line) in self
                .statements
                .iter()
                .zip(PRELUDE.lines().count() as u64 + 1..)
            {
                for counter in 0..statement.trips {
                    state.counter = counter;
                    state.run(statement, line, &mut counts);
                }
            }
            sums.push(
                state
                    .local
                    .iter()
                    .fold(state.sum, |sum, &value| mix(sum, value)),
            );
            let mut failed_checks = std::collections::BTreeSet::new();
            for failure in state.failures {
                if failed_checks.insert(failure.1.clone()) || eager {
                    *hits.entry(failure).or_default() += 1;
                }
            }
        }
        let [words, bound_counts, items] = self.sizes.map(|size| 4 * size);
        let checks: std::collections::BTreeSet<_> = hits
            .keys()
            .map(|(_, check)| format!("{{ check = '{check}' }},"))
            .collect();
        let scenario = format!(
            "[buffers]
            sums = {{ size = 32 }}
            words = {{ u32 = {:?} }}
            counts = {{ size = 64 }}
            items = {{ u32 = {:?} }}
            [[step]]
            shaders = ['random.comp.spv']
            push_constants = {{ u32 = {:?} }}
            bindings = [
              {{ binding = 0, buffer = 'sums' }}, {{ binding = 1, buffer = 'words', range = {words} }},
              {{ binding = 2, buffer = 'counts', range = {bound_counts} }}, {{ binding = 3, buffer = 'items', range = {items} }},
            ]
            dispatch = [1, 1, 1]
            expect = [{} {{ buffer = 'sums', u32 = {sums:?} }}, {{ buffer = 'counts', u32 = {counts:?} }}]",
            Vec::from_iter(100..116),
            Vec::from_iter(200..248),
            self.args,
            String::from_iter(checks),
        );
        (scenario, hits)
    }
}

type Hits = BTreeMap<(u64, String), u64>;

fn mix(sum: u32, value: u32) -> u32 {
    sum.wrapping_mul(3).wrapping_add(value)
}

struct State<'k> {
    kernel: &'k Kernel,
    invocation: u32,
    counter: u32,
    local: [u32; LOCAL as usize],
    sum: u32,
    failures: Vec<(u64, String)>,
}

impl State<'_> {
    fn run(&mut self, statement: &Statement, line: u64, counts: &mut [u32]) {
        let index = statement.index.value(self);
        if statement.guard.is_some_and(|(bound, signed)| {
            if signed {
                index as i32 >= bound as i32
            } else {
                index >= bound
            }
        }) {
            return;
        }
        let [words, bound_counts, items] = self.kernel.sizes.map(u64::from);
        let part = |item: &Index| 4 * u64::from(item.value(self)) + 1 + u64::from(index);
        let (failed, loaded) = match &statement.access {
            Access::ReadWord if u64::from(index) < words => (None, Some(100 + index)),
            Access::ReadWord => (Some("buffer-bounds"), Some(0)),
            Access::AddToCount if u64::from(index) < bound_counts => {
                counts[index as usize] = counts[index as usize].wrapping_add(self.sum);
                (None, None)
            }
            Access::AddToCount => (Some("buffer-bounds"), None),
            Access::ReadLocal if index < LOCAL => (None, Some(self.local[index as usize])),
            Access::ReadLocal => (Some("array-bounds"), Some(0)),
            Access::WriteLocal if index < LOCAL => {
                self.local[index as usize] = self.sum;
                (None, None)
            }
            Access::WriteLocal => (Some("array-bounds"), None),
            Access::ReadPart(_) if index >= PARTS => (Some("array-bounds"), Some(0)),
            Access::ReadPart(item) if part(item) < items => (None, Some(200 + part(item) as u32)),
            Access::ReadPart(_) => (Some("buffer-bounds"), Some(0)),
        };
        self.failures
            .extend(failed.map(|check| (line, check.to_owned())));
        self.sum = loaded.map_or(self.sum, |value| mix(self.sum, value));
    }
}

#[test]
fn random_kernels_agree_with_the_model() {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    });
    let (project, mut failing_lines, mut lines) = (Project::new(), 0, 0);
    for number in 0..KERNELS {
        let kernel = kernel().new_tree(&mut runner).unwrap().current();
        let (source, eager) = (kernel.glsl(), number % 2 == 0);
        let shader = project.glsl_as(
            [Build::Lines, Build::DebugInfo][number / 2 % 2],
            "random.comp",
            &source,
        );
        if number % 3 == 2 {
            shader.optimise();
        }
        let (scenario, expected) = kernel.model(eager);
        let outcome = project.run_scenario_with(&scenario, if eager { &["--eager"] } else { &[] });
        let mut found = Hits::new();
        for finding in outcome.findings() {
            let place = (
                finding["source"]["line"].as_u64().unwrap(),
                finding["check"].as_str().unwrap().to_owned(),
            );
            *found.entry(place).or_default() += finding["hits"].as_u64().unwrap();
        }
        assert_eq!(
            (found, outcome.status),
            (expected.clone(), Some(0)),
            "{source}\n{outcome}"
        );
        (failing_lines, lines) = (
            failing_lines + expected.len(),
            lines + kernel.statements.len(),
        );
    }
    assert!(
        failing_lines * 10 > lines && failing_lines * 2 < lines,
        "{failing_lines} of {lines} lines fail"
    );
}
