//! Random loops and runs against a model on the CPU. Whichever version runs, the finding and every
//! result must be those of checking each access in turn.

use fastrand::Rng;
use spv_instrument_tests::{Build, Project};

const KERNELS: u64 = 18;
const STEPS: usize = 8;
/// The words of `data`, each of which holds one more than its index.
const WORDS: u32 = 512;

/// `start`, `end`, `base` and `stride`, as the push constants give them.
type Arguments = [u32; 4];

#[derive(Clone, Copy)]
enum Form {
    Unsigned,
    Signed,
    Inclusive,
    Do,
}

/// A loop whose counter goes from `start`, or from 0 to 3 if it is inner.
struct Loop {
    form: Form,
    step: u32,
    is_inner: bool,
    body: Vec<Statement>,
}

enum Statement {
    /// `data[base + i * scale + j + offset]`, where a scale of `None` is `stride`.
    Read {
        scale: Option<u32>,
        offset: u32,
    },
    /// `data[follower]`, which then grows by `stride`.
    Follow,
    /// Adds to an array of the invocation's own, at the inner counter.
    Accumulate,
    /// Only where `i` is odd.
    IfOdd(Box<Self>),
    BreakAt(u32),
    Loop(Loop),
}

fn statements(rng: &mut Rng, depth: u32) -> Vec<Statement> {
    let read = |rng: &mut Rng| Statement::Read {
        scale: [None, Some(1), Some(4)][rng.usize(..3)],
        offset: [0, 1, 2, 3, 7, u32::MAX][rng.usize(..6)],
    };
    let count = rng.usize(2..6);
    let statement = |_| match rng.u8(..12) {
        0 => Statement::Follow,
        1 => Statement::Accumulate,
        2 => Statement::IfOdd(Box::new(read(rng))),
        3 if depth == 1 => Statement::BreakAt(rng.u32(2..12)),
        4 | 5 if depth == 1 => Statement::Loop(a_loop(rng, depth)),
        _ => read(rng),
    };
    (0..count).map(statement).collect()
}

fn a_loop(rng: &mut Rng, depth: u32) -> Loop {
    Loop {
        form: [Form::Unsigned, Form::Signed, Form::Inclusive, Form::Do][rng.usize(..4)],
        step: [1, 1, 2, 3, 4][rng.usize(..5)],
        is_inner: depth > 0,
        body: statements(rng, depth + 1),
    }
}

impl Statement {
    fn glsl(&self) -> String {
        match self {
            Self::Read { scale, offset } => {
                let scale = scale.map_or("stride".into(), |scale| format!("{scale}u"));
                format!("sum = sum * 31 + data[base + uint(i) * {scale} + uint(j) + {offset}u];")
            }
            Self::Follow => "sum = sum * 31 + data[follower]; follower += stride;".into(),
            Self::Accumulate => "own[uint(j) & 3] += sum;".into(),
            Self::IfOdd(inner) => format!("if ((i & 1) == 1) {{ {} }}", inner.glsl()),
            Self::BreakAt(count) => format!("if (i == {count}) break;"),
            Self::Loop(Loop {
                form,
                step,
                is_inner,
                body,
            }) => {
                let (n, start, end) = if *is_inner {
                    ("j", "0", "3")
                } else {
                    ("i", "start", "end")
                };
                let body = String::from_iter(body.iter().map(Self::glsl));
                match form {
                    Form::Unsigned => {
                        format!("for (uint {n} = {start}; {n} < {end}; {n} += {step}) {{ {body} }}")
                    }
                    Form::Signed => format!(
                        "for (int {n} = int({start}); {n} < int({end}); {n} += {step}) {{ {body} }}"
                    ),
                    Form::Inclusive => format!(
                        "for (uint {n} = {start}; {n} <= {end}; {n} += {step}) {{ {body} }}"
                    ),
                    Form::Do => format!(
                        "{{ uint {n} = {start}; do {{ {body} }} while (({n} += {step}) < {end}); }}"
                    ),
                }
            }
        }
    }
}

#[derive(Default)]
struct Model {
    arguments: Arguments,
    length: u32,
    sum: u32,
    follower: u32,
    own: [u32; 4],
    first_failure: Option<u32>,
    /// The least length at which nothing would fail.
    reach: u64,
}

impl Model {
    fn run(kernel: &[Statement], arguments: Arguments, length: u32) -> Self {
        let mut model = Self {
            arguments,
            length,
            follower: arguments[2],
            ..Self::default()
        };
        model.all(kernel, [0, 0]);
        model
    }

    fn read(&mut self, index: u32) {
        self.reach = self.reach.max(u64::from(index) + 1);
        let value = if index < self.length { index + 1 } else { 0 };
        self.first_failure = self.first_failure.or((value == 0).then_some(index));
        self.sum = self.sum.wrapping_mul(31).wrapping_add(value);
    }

    /// Gives whether they ran to their end.
    fn all(&mut self, statements: &[Statement], counters: [u32; 2]) -> bool {
        statements
            .iter()
            .all(|statement| self.one(statement, counters))
    }

    fn one(&mut self, statement: &Statement, [i, j]: [u32; 2]) -> bool {
        let [start, end, base, stride] = self.arguments;
        match statement {
            &Statement::Read { scale, offset } => {
                let parts = [i.wrapping_mul(scale.unwrap_or(stride)), j, offset];
                self.read(parts.into_iter().fold(base, u32::wrapping_add));
            }
            Statement::Follow => {
                self.read(self.follower);
                self.follower = self.follower.wrapping_add(stride);
            }
            Statement::Accumulate => {
                self.own[j as usize & 3] = self.own[j as usize & 3].wrapping_add(self.sum)
            }
            Statement::IfOdd(inner) => return i & 1 == 0 || self.one(inner, [i, j]),
            &Statement::BreakAt(count) => return i != count,
            Statement::Loop(Loop {
                form,
                step,
                is_inner,
                body,
            }) => {
                let (mut n, end, mut is_first) = if *is_inner {
                    (0, 3, true)
                } else {
                    (start, end, true)
                };
                while match form {
                    Form::Unsigned => n < end,
                    Form::Signed => (n as i32) < end as i32,
                    Form::Inclusive => n <= end,
                    Form::Do => is_first || n < end,
                } && self.all(body, if *is_inner { [i, n] } else { [n, j] })
                {
                    (n, is_first) = (n.wrapping_add(*step), false);
                }
            }
        }
        true
    }
}

/// Mostly small, but also negative starts, and bases and strides with which an index wraps.
fn arguments(rng: &mut Rng) -> Arguments {
    let mut pick = |choices: &[u32]| choices[rng.usize(..choices.len())];
    [
        pick(&[0, 0, 0, 1, 5, 20, u32::MAX - 1]),
        pick(&[0, 1, 4, 8, 9, 12, 16]),
        pick(&[1, 1, 2, 8, 100, u32::MAX - 3]),
        pick(&[0, 1, 3, 4, 16, 1 << 30, u32::MAX]),
    ]
}

#[test]
fn loops_and_runs_agree_with_a_model_on_either_side_of_their_buffers_end() {
    let (mut versioned, mut failures) = (0, 0);
    for seed in 0..KERNELS {
        let (rng, project) = (&mut Rng::with_seed(seed), Project::new());
        let mut kernel = statements(rng, 0);
        kernel.insert(rng.usize(..2), Statement::Loop(a_loop(rng, 0)));
        let source = format!(
            "#version 460
            layout(push_constant) uniform Arguments {{ uint start, end, base, stride; }};
            layout(binding = 0) readonly buffer Data {{ uint data[]; }};
            layout(binding = 1) buffer Out {{ uint results[5]; }};
            void main() {{
                uint sum = 0, follower = base, i = 0, j = 0, own[4] = {{ 0, 0, 0, 0 }};
                {}
                results = uint[](sum, own[0], own[1], own[2], own[3]);
            }}",
            String::from_iter(kernel.iter().map(Statement::glsl))
        );
        let build = [Build::Plain, Build::Optimised, Build::Lines][seed as usize % 3];
        let shader = project.glsl_as(build, "k.comp", &source);

        let mut scenario = format!(
            "[buffers]\ndata = {{ u32 = {:?} }}\nout = {{ size = 20 }}\n",
            Vec::from_iter(1..=WORDS)
        );
        for step in 0..STEPS {
            let arguments = arguments(rng);
            let reach = Model::run(&kernel, arguments, WORDS)
                .reach
                .min(WORDS.into()) as u32;
            let length =
                [reach, reach.saturating_sub(1), WORDS, rng.u32(..=reach)][step % 4].max(1);
            let model = Model::run(&kernel, arguments, length);
            let finding = model.first_failure.map(|index| {
                failures += 1;
                format!("{{ check = 'buffer-bounds', count = 1, values = {{ index = {index}, limit = {length} }} }}")
            });
            scenario += &format!(
                "[[step]]\nshaders = 'k.comp.spv'\ndispatch = 1\npush_constants = {{ u32 = {arguments:?} }}
                bindings = [{{ binding = 0, buffer = 'data', range = {} }}, {{ binding = 1, buffer = 'out' }}]
                expect = [{{ buffer = 'out', u32 = [{}, {:?}] }}, {}]\n",
                4 * length,
                model.sum,
                model.own,
                finding.unwrap_or_default(),
            );
        }
        let outcome = project.run_scenario(&scenario);
        assert_eq!(outcome.status, Some(0), "seed {seed}\n{source}\n{outcome}");
        let text = as_the_layer_has_it(&project, "dispatch = 1");
        versioned += u64::from(loops_in_main(&text) > loops_in_main(&shader.disassemble()));
    }
    assert!(
        versioned >= KERNELS / 3 && failures >= 2 * KERNELS,
        "{versioned} versioned, {failures} failures"
    );
}

fn loops_in_main(text: &str) -> usize {
    let main = text.split("%main = OpFunction").nth(1).unwrap();
    main.split("OpFunctionEnd")
        .next()
        .unwrap()
        .matches("OpLoopMerge")
        .count()
}

/// `k.comp.spv` once the layer has instrumented it for a step with these keys, on buffers of zeros.
fn as_the_layer_has_it(project: &Project, keys: &str) -> String {
    let scenario = format!(
        "[buffers]\nzeros = {{ size = 4096 }}\n[[step]]\nshaders = 'k.comp.spv'\n{keys}
        push_constants = {{ u32 = 0 }}
        bindings = [{{ binding = 0, buffer = 'zeros' }}, {{ binding = 1, buffer = 'zeros' }}]"
    );
    _ = std::fs::remove_dir_all(project.path("dump"));
    project.run_scenario_under_layer(&scenario, &["--dump=dump"]);
    let mut names = std::fs::read_dir(project.path("dump"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let name = names
        .find(|name| name.ends_with(".spv") && !name.ends_with(".original.spv"))
        .unwrap();
    project
        .shader(&format!("dump/{name}"))
        .validate()
        .disassemble()
}

#[test]
fn a_loop_with_a_barrier_or_a_subgroup_operation_has_one_version() {
    for (extra, loops) in [("", 2), ("barrier();", 1), ("sum = subgroupAdd(sum);", 1)] {
        let project = Project::new();
        let source = format!(
            "#version 460
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 8) in;
            layout(push_constant) uniform Arguments {{ uint n; }};
            layout(binding = 0) buffer Data {{ uint data[]; }};
            void main() {{
                uint sum = 0;
                for (uint i = 0; i < n; i++) {{ sum += data[gl_LocalInvocationIndex * n + i]; {extra} }}
                data[0] = sum;
            }}"
        );
        project.glsl("k.comp", &source);
        assert_eq!(
            loops_in_main(&as_the_layer_has_it(&project, "dispatch = 1")),
            loops,
            "{extra}"
        );
    }
}

#[test]
fn specialization_constants_prove_an_index_only_for_their_own_pipeline() {
    let project = Project::new();
    let source = "#version 460
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const uint LENGTH = 64;
        layout(constant_id = 2) const bool SHIFTS = false;
        layout(push_constant) uniform Arguments { uint n; };
        layout(binding = 0) buffer Data { uint data[]; };
        shared uint tile[LENGTH];
        void main() {
            tile[gl_LocalInvocationIndex + (SHIFTS ? 1 : 0)] = 1;
            barrier();
            data[0] = tile[0] + n;
        }";
    project.glsl_as(Build::Optimised, "k.comp", source);
    let mut scenario = "[buffers]\nout = { size = 4 }\n".to_owned();
    for (constants, count) in [
        ("0 = 8, 1 = 8", 0),
        ("0 = 9, 1 = 8", 1),
        ("0 = 8, 1 = 8, 2 = true", 1),
        ("0 = 64", 0),
        ("0 = 65", 1),
    ] {
        let step = format!("dispatch = 1\nspecialization = {{ {constants} }}");
        scenario += &format!(
            "[[step]]\nshaders = 'k.comp.spv'\n{step}\npush_constants = {{ u32 = 0 }}\nbindings = {{ binding = 0, buffer = 'out' }}
            expect = {{ check = 'array-bounds', count = {count} }}\n"
        );
        let text = as_the_layer_has_it(&project, &step);
        assert_eq!(stores_unguarded(&text), count == 0, "{constants}");
    }
    project.run_scenario(&scenario).expect_status(0);
}

/// Whether no branch comes before the barrier.
fn stores_unguarded(text: &str) -> bool {
    let main = text.split("%main = OpFunction").nth(1).unwrap();
    !main
        .split("OpControlBarrier")
        .next()
        .unwrap()
        .contains("OpBranchConditional")
}

#[test]
fn a_table_keeps_its_initializer_unless_a_store_repeats_it_first() {
    let module = |first: &str| {
        format!(
            "OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" %id
            OpExecutionMode %main LocalSize 1 1 1
            OpName %table \"table\"
            OpDecorate %id BuiltIn LocalInvocationIndex
            %void = OpTypeVoid
            %uint = OpTypeInt 32 0
            %two = OpConstant %uint 2
            %array = OpTypeArray %uint %two
            %values = OpConstantComposite %array %two %two
            %to_array = OpTypePointer Function %array
            %to_uint = OpTypePointer Function %uint
            %input = OpTypePointer Input %uint
            %id = OpVariable %input Input
            %signature = OpTypeFunction %void
            %main = OpFunction %void None %signature
            %start = OpLabel
            %table = OpVariable %to_array Function %values
            {first}
            OpStore %table %values
            %own = OpLoad %uint %id
            %index = OpISub %uint %own %two
            %element = OpAccessChain %to_uint %table %index
            %value = OpLoad %uint %element
            OpReturn
            OpFunctionEnd"
        )
    };
    for (first, words) in [("", 5), ("%early = OpLoad %array %table", 6)] {
        let project = Project::new();
        let text = project
            .assemble("k", &module(first))
            .instrument(&[])
            .validate()
            .disassemble();
        let line = text
            .lines()
            .find(|line| line.contains("%table = OpVariable"))
            .unwrap();
        assert_eq!(line.split_whitespace().count(), words, "{line}");
    }
}
