//! Random kernels, in which a model follows each component.

use std::fmt::Write;

use spv_instrument_tests::Project;

use crate::{DISPATCH, OUT, kernel, push, unset::ON};

/// Three local vectors, a private one, the elements of a local array, and one in workgroup memory.
const VECTORS: [&str; 7] = [
    "a",
    "b",
    "c",
    "own",
    "list[0]",
    "list[n >> 31 | 1]",
    "common_",
];
const HEAD: &str = "uvec3 own; shared uvec3 common_;
    uvec3 rotate(uvec3 v) { return v.yzx; } void setY(inout uvec3 v) { v.y = 5; }
    void main() { uvec3 a, b, c, list[2];";

type Unset = [[bool; 3]; VECTORS.len()];

/// Applies a random statement to the model, and gives its text.
fn statement(random: &mut fastrand::Rng, unset: &mut Unset) -> String {
    let ([to, x, y], [i, j]) = (
        [(); 3].map(|()| random.usize(..VECTORS.len())),
        [(); 2].map(|()| random.usize(..3)),
    );
    let ([target, first, second], old) = ([to, x, y].map(|index| VECTORS[index]), *unset);
    let (new, text) = match random.u32(..9) {
        0..3 => ([false; 3], format!("{target} = uvec3(n);")),
        3 => (
            std::array::from_fn(|k| if k == i { old[x][j] } else { old[to][k] }),
            format!("{target}[{i}] = {first}[{j}];"),
        ),
        4 => (
            std::array::from_fn(|k| old[x][k] || old[y][2 - k]),
            format!("{target} = {first} + {second}.zyx;"),
        ),
        5 => (
            std::array::from_fn(|k| old[x][(k + 1) % 3]),
            format!("{target} = rotate({first});"),
        ),
        6 => (
            std::array::from_fn(|k| k != 1 && old[to][k]),
            format!("setY({target});"),
        ),
        7 => (
            [old[x][0], old[y][1], old[x][2]],
            format!("{target} = mix({first}, {second}, bvec3(false, n < 999, false));"),
        ),
        _ => (
            std::array::from_fn(|k| k != i && old[to][k]),
            format!("{target}[{i} + (n >> 31)] = 1;"),
        ),
    };
    unset[to] = new;
    text
}

#[test]
fn findings_agree_with_the_model() {
    let (project, mut counts) = (Project::new(), [0; 2]);
    for seed in 0..6 {
        // Each step takes the statements whose bit it pushes, and stores one component.
        let steps = Vec::from_iter((0..12).map(|step| {
            (
                step,
                fastrand::Rng::with_seed(seed * 100 + u64::from(step)).u32(..32),
            )
        }));
        let (mut code, mut expected, mut scenario) = (String::new(), Vec::new(), OUT.to_owned());
        for &(step, bits) in &steps {
            let (mut random, mut unset) =
                (fastrand::Rng::with_seed(seed), [[true; 3]; VECTORS.len()]);
            code = HEAD.to_owned();
            for number in 0..24 {
                let (mut after, bit) = (unset, number % 8);
                let text = statement(&mut random, &mut after);
                _ = writeln!(code, "if ((~n >> {bit} & 1) != 0 || {bit} >= 5) {text}");
                unset = if bit >= 5 || bits >> bit & 1 == 0 {
                    after
                } else {
                    unset
                };
            }
            for other in 0..steps.len() as u32 {
                let (vector, component) = (random.usize(..VECTORS.len()), random.usize(..3));
                _ = writeln!(
                    code,
                    "if (n >> 5 == {other}) result[0] = {}[{component}];",
                    VECTORS[vector]
                );
                if other == step {
                    counts[usize::from(unset[vector][component])] += 1;
                    expected.extend(unset[vector][component].then_some(u64::from(step)));
                }
            }
            _ = write!(
                scenario,
                "\n[[step]]\nshaders = ['a.comp.spv']\n{DISPATCH}\n{}",
                push(step << 5 | bits)
            );
        }
        let source = format!("#version 460\n{}", kernel(1, &(code + "}")));
        project.glsl("a.comp", &source);
        let outcome = project.run_scenario_with(&scenario, &ON);
        let found = Vec::from_iter(
            outcome
                .findings()
                .iter()
                .map(|finding| finding["command"]["index"].as_u64().unwrap()),
        );
        assert!(
            found == expected && outcome.of_kind("failure").is_empty(),
            "seed {seed}: expected {expected:?} of\n{source}\n{outcome}"
        );
    }
    assert!(counts.iter().all(|&count| count >= 15), "{counts:?}");
}
