//! Whole algorithms: silent as they should be, and found with each barrier or atomic taken out in turn.

use std::collections::BTreeSet;

use spv_instrument_tests::{Outcome, Project, feature, require};

use crate::{CHECKS, expect, notes};

/// `SYNC(n)` is barrier n of a shader, and `ADD(n, ...)` its atomic n.
const HEAD: &str = "#version 460
    #define SYNC(n) if (WITHOUT != n) { memoryBarrierBuffer(); barrier(); }
    #define ADD(n, word, more) (WITHOUT != n ? atomicAdd(word, more) : (word += more) - more)
    layout(local_size_x = 8) in;
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex, group = gl_WorkGroupID.x;\n";

struct Algorithm {
    project: Project,
    buffers: &'static [(&'static str, &'static str)],
    /// The shaders and the further lines of each step.
    steps: Vec<(String, String)>,
}

impl Algorithm {
    fn new(buffers: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            project: Project::new(),
            buffers,
            steps: Vec::new(),
        }
    }

    /// Every shader sees every buffer as an array of words.
    fn dispatch(&mut self, code: &str, more: &str) {
        let (name, blocks) = (
            format!("{}.comp", self.steps.len()),
            self.buffers.iter().zip(0..),
        );
        let blocks: String = blocks
            .map(|((name, _), binding)| {
                format!("layout(binding = {binding}) buffer B{binding} {{ uint {name}[]; }};\n")
            })
            .collect();
        self.project
            .write(&name, format!("{HEAD}{blocks}void main() {{\n{code}\n}}"));
        self.steps.push((format!("'{name}'"), more.to_owned()));
    }

    fn run(&self, without: u32, unordered_step: usize) -> Outcome {
        let buffers: String = self
            .buffers
            .iter()
            .map(|(name, data)| format!("{name} = {data}\n"))
            .collect();
        let bindings =
            Vec::from_iter(self.buffers.iter().zip(0..).map(|((name, _), binding)| {
                format!("{{ binding = {binding}, buffer = '{name}' }}")
            }))
            .join(", ");
        let step = |(index, (shaders, more)): (usize, &(String, String))| {
            // A race may spoil the results.
            let more = if without + unordered_step as u32 > 0 {
                more.split("expect").next().unwrap()
            } else {
                more
            };
            format!(
                "[[step]]\nshaders = [{shaders}]\nbarrier = {}\nbindings = [{bindings}]\n{more}\n",
                index == 0 || index != unordered_step
            )
        };
        let steps: String = self.steps.iter().enumerate().map(step).collect();
        self.project.run_scenario(&format!(
            "{CHECKS}\ndefines = {{ WITHOUT = {without} }}\n[buffers]\n{buffers}{steps}"
        ))
    }

    /// `within` gives the step that holds each barrier and atomic of the shaders, from number 1.
    fn prove(&self, within: &[u64]) {
        expect(&self.run(0, 0), &[]);
        let races = |outcome: &Outcome| {
            let findings = outcome.expect_status(1).findings();
            let races = findings.iter().filter(|finding| {
                finding["check"] == "buffer-race" && finding["severity"] == "error"
            });
            BTreeSet::from_iter(races.map(|race| {
                (
                    race["command"]["index"].as_u64().unwrap(),
                    race["values"]["other_command"].as_u64(),
                )
            }))
        };
        for (&step, without) in within.iter().zip(1..) {
            let outcome = self.run(without, 0);
            assert_eq!(
                races(&outcome).first(),
                Some(&(step, None)),
                "without {without}: {outcome}"
            );
        }
        for step in 1..self.steps.len() as u64 {
            let outcome = self.run(0, step as usize);
            assert!(
                races(&outcome).contains(&(step, Some(step - 1))),
                "no barrier before step {step}: {outcome}"
            );
        }
    }
}

#[test]
fn a_prefix_sum_over_three_dispatches() {
    let mut scan = Algorithm::new(&[
        ("data", "{ u32 = 1, repeat = 64 }"),
        ("totals", "{ size = 32, uninitialized = true }"),
    ]);
    let rounds = |array: &str, first: u32| {
        format!(
            "for (uint d = 1; d < 8; d *= 2) {{
                uint left = lane >= d ? {array}[i - d] : 0;
                SYNC({first})
                {array}[i] += left;
                SYNC({})
            }}",
            first + 1
        )
    };
    scan.dispatch(
        &format!(
            "{}\nif (lane == 7) totals[group] = data[i];",
            rounds("data", 1)
        ),
        "dispatch = 8",
    );
    scan.dispatch(&rounds("totals", 3), "dispatch = 1");
    let expected = format!(
        "dispatch = 8\nexpect = {{ buffer = 'data', u32 = {:?} }}",
        Vec::from_iter(1..=64)
    );
    scan.dispatch("if (group > 0) data[i] += totals[group - 1];", &expected);
    scan.prove(&[0, 0, 1, 1]);
}

#[test]
fn a_radix_sort_of_two_digits() {
    let mut sort = Algorithm::new(&[
        (
            "keys",
            "{ u32 = [9, 3, 14, 7, 0, 12, 5, 10, 1, 15, 6, 8, 13, 2, 11, 4] }",
        ),
        ("spare", "{ size = 64, uninitialized = true }"),
        ("counts", "{ size = 32, uninitialized = true }"),
    ]);
    for (pass, (from, to)) in [("keys", "spare"), ("spare", "keys")]
        .into_iter()
        .enumerate()
    {
        let (digit, first) = (
            |index| format!("({from}[{index}] >> {} & 3)", 2 * pass),
            3 * pass + 1,
        );
        let count = format!(
            "if (lane < 4) counts[2 * lane + group] = 0;\nSYNC({first})\nADD({}, counts[2 * {} + group], 1);",
            first + 1,
            digit("i")
        );
        sort.dispatch(&count, "dispatch = 2");
        sort.dispatch(&format!("uint sum = 0;\nfor (uint k = 0; k < lane; k++) sum += counts[k];\nSYNC({})\ncounts[lane] = sum;", first + 2), "dispatch = 1");
        let rank = format!(
            "uint rank = counts[2 * {0} + group];\nfor (uint k = i - lane; k < i; k++) rank += uint({1} == {0});",
            digit("i"),
            digit("k")
        );
        let expected = if pass == 1 {
            format!(
                "expect = {{ buffer = 'keys', u32 = {:?} }}",
                Vec::from_iter(0..16)
            )
        } else {
            String::new()
        };
        sort.dispatch(
            &format!("{rank}\n{to}[rank % 16] = {from}[i];"),
            &format!("dispatch = 2\n{expected}"),
        );
    }
    sort.prove(&[0, 0, 1, 3, 3, 4]);
}

#[test]
fn a_culling_pass_and_its_indirect_draw() {
    require!(feature("vertexPipelineStoresAndAtomics"));
    let mut cull = Algorithm::new(&[
        ("arguments", "{ size = 16, uninitialized = true }"),
        ("visible", "{ size = 64, uninitialized = true }"),
        ("corners", "{ size = 64 }"),
    ]);
    cull.dispatch("if (i < 4) arguments[i] = i == 0 ? 1 : 0;", "dispatch = 1");
    cull.dispatch(
        "corners[i] = 0;\nif (i % 4 == 1) visible[ADD(1, arguments[1], 1)] = i;",
        "dispatch = 2",
    );
    let vertex = "#version 460\nlayout(binding = 1) readonly buffer V { uint visible[]; };\nlayout(location = 0) in float x;
        void main() { gl_Position = vec4(x, 0.01 * visible[gl_InstanceIndex], 0, 1); gl_PointSize = 1; }";
    cull.project.write("draw.vert", vertex);
    let draw = "vertex_buffers = { buffer = 'corners', attributes = { location = 0, format = 'R32_SFLOAT' } }
        draw = { indirect = 'arguments', topology = 'point-list' }\nexpect = { buffer = 'arguments', u32 = [1, 4, 0, 0] }";
    cull.steps.push(("'draw.vert'".to_owned(), draw.to_owned()));
    cull.prove(&[1]);

    let findings = cull.run(0, 2).findings();
    let about = |text: &str| {
        notes(
            findings
                .iter()
                .find(|finding| finding["message"].as_str().unwrap().starts_with(text))
                .unwrap(),
        )
    };
    let barrier = "for buffer `arguments`, from COMPUTE_SHADER (SHADER_WRITE) to DRAW_INDIRECT (INDIRECT_COMMAND_READ)";
    assert!(about("read of indirect arguments from buffer `arguments` races with an atomic update by vkCmdDispatch #1").contains(barrier));
}
