//! Uses of buffer bytes that nothing wrote.

use crate::{CHECKS, expect, kernel, notes};
use spv_instrument_tests::{Build, Outcome, Project};

const BUFFERS: &str =
    "[buffers]\nfresh = { size = 1024, uninitialized = true }\nout = { size = 1024 }";
const BINDINGS: &str =
    "bindings = [{ binding = 0, buffer = 'fresh' }, { binding = 1, buffer = 'out' }]\ndispatch = 1";
const HEAD: &str = "layout(local_size_x = 8) in;
    struct P { vec3 at; float mass; vec2 speed; };
    layout(binding = 0) buffer Fresh { uint fresh[]; };
    layout(binding = 0) buffer Particles { P ps[]; };
    layout(binding = 1) buffer Out { uint result[]; };
    shared uint tile[8];
    uint i = gl_GlobalInvocationID.x;";
const UNWRITTEN: &str = "uses bytes that nothing has written";

/// Runs `first` and then `second`, plain and optimised.
fn both(first: &str, second: &str) -> [Outcome; 2] {
    [Build::Lines, Build::Optimised].map(|build| {
        let project = Project::new();
        let step = |(name, code)| {
            let shader = project.glsl_as(
                build,
                name,
                &format!("#version 460\n{HEAD}\nvoid main() {{ {code} }}"),
            );
            format!("[[step]]\nshaders = '{}'\n{BINDINGS}\n", shader.name())
        };
        project.run_scenario(&format!(
            "{CHECKS}\n{BUFFERS}\n{}",
            [("a.comp", first), ("b.comp", second)].map(step).concat()
        ))
    })
}

#[test]
fn an_earlier_command_must_have_written_the_very_bytes() {
    let sum =
        "uint sum = 0; for (uint k = 0; k < 8; k++) sum += fresh[k * k % 8]; result[i] = sum;";
    both("fresh[i] = i;", sum)
        .iter()
        .for_each(|outcome| _ = expect(outcome, &[]));
    for outcome in both("if (i != 4) fresh[i] = i;", sum) {
        let found = &expect(&outcome, &[UNWRITTEN])[0];
        assert!(
            found["check"] == "uninitialized" && notes(found).contains("byte 16 of buffer `fresh`"),
            "{found}"
        );
    }
}

#[test]
fn a_load_is_no_use_until_its_value_matters() {
    let first = "if (i < 4) ps[i].at = vec3(i);";
    let silent = [
        "P p = ps[i]; if (i < 4) result[i] = uint(p.at.y);",
        "float x = ps[i].at.x; result[i] = uint(mix(0.0, x, i < 4));",
        "P p = ps[i]; p.at = vec3(0); p.mass = 1; p.speed = vec2(2); ps[i] = p;",
    ];
    for second in silent {
        both(first, second)
            .iter()
            .for_each(|outcome| _ = expect(outcome, &[]));
    }
    let used = [
        "P p = ps[i]; if (i < 4) result[i] = uint(p.mass);",
        "float x = ps[i].at.x; result[i] = uint(mix(0.0, x, i < 5));",
        "if (ps[i].speed.x > 1) result[i] = 1;",
        "result[fresh[3 + i * 8] % 8 + i * 8] = 1;",
        "tile[i] = fresh[i]; barrier(); result[i] = tile[i ^ 1];",
    ];
    for second in used {
        both(first, second)
            .iter()
            .for_each(|outcome| _ = expect(outcome, &[UNWRITTEN]));
    }
}

#[test]
fn within_a_command_the_write_must_come_first() {
    let run = |code: &str| {
        kernel(
            &format!("{HEAD} void main() {{ {code} }}"),
            BUFFERS,
            BINDINGS,
            0,
        )
    };
    let clear = "if (i == 0) fresh[0] = 0; memoryBarrierBuffer(); barrier();";
    expect(&run("fresh[i] = 1; result[i] = fresh[i];"), &[]);
    expect(
        &run(
            "fresh[8 * i] = 1; for (uint k = 1; k < 8; k++) fresh[8 * i + k] = fresh[8 * i + k - 1] * 3;",
        ),
        &[],
    );
    expect(&run(&format!("{clear} atomicAdd(fresh[0], 1);")), &[]);
    expect(&run("fresh[i] += 1;"), &["read of fresh[0] uses"]);
    expect(
        &run("for (uint k = 0; k < 8; k++) fresh[8 * i + k] += k;"),
        &["read of fresh[0] uses"],
    );
    expect(
        &run("atomicAdd(fresh[0], 1);"),
        &["atomic update of fresh[0] uses"],
    );
    expect(
        &run(&format!(
            "result[i] = fresh[0]; memoryBarrierBuffer(); barrier(); {clear}"
        )),
        &[UNWRITTEN],
    );
}

#[test]
fn a_step_that_is_not_checked_may_have_written_anything() {
    let project = Project::new();
    project.write("k.comp", format!("#version 460\n{HEAD} void main() {{ if (READS == 1) result[i] = fresh[i]; else fresh[i] = 1; }}"));
    let step = |more| format!("[[step]]\nshaders = 'k.comp'\n{more}\n{BINDINGS}\n");
    let outcome = project.run_scenario(&format!(
        "{CHECKS}\n{BUFFERS}\n{}{}",
        step("checks = 'default'\ndefines = 'READS=0'"),
        step("defines = 'READS=1'")
    ));
    expect(outcome.expect_stdout(&["counts as written"]), &[]);
}
