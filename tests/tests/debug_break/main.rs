//! `debug-break` on a device.

mod stages;

use serde_json::{Value, json};
use spv_instrument_tests::{Build, GLSL_DEBUG_BREAK, Outcome, Project};

/// A software driver compiles inside the step, which is slow for many breaks and for ray tracing.
const PATIENCE: [&str; 2] = ["--timeout", "300"];

/// The line of a kernel's first statement.
const FIRST_LINE: u64 = 7;

/// A kernel of 64 invocations a group, each of which counts itself in `done` after `body`.
fn kernel(build: Build, body: &str) -> Project {
    let project = Project::new();
    let source = format!(
        "#version 450\n{GLSL_DEBUG_BREAK}
        layout(local_size_x = 64) in; layout(push_constant) uniform P {{ uint n; }};
        layout(binding = 0) buffer Done {{ uint done; }};
        void main() {{ uint id = gl_GlobalInvocationID.x;
            {body}
            atomicAdd(done, 1);
        }}"
    );
    project
        .glsl_as(build, "k.comp", &source)
        .instrument(&[])
        .validate();
    project
}

/// Dispatches once for each value of `n`, and requires that every invocation went on to its end.
#[track_caller]
fn dispatch(project: &Project, groups: u32, values: &[u32], args: &[&str]) -> Outcome {
    let step = |(n, count): (&u32, u32)| {
        format!(
            "[[step]]
            shaders = ['k.comp.spv']
            bindings = [{{ set = 0, binding = 0, buffer = 'done' }}]
            push_constants = {{ u32 = [{n}] }}
            dispatch = [{groups}, 1, 1]
            expect = [{{ buffer = 'done', u32 = [{}] }}]\n",
            64 * groups * count
        )
    };
    let steps: String = values.iter().zip(1..).map(step).collect();
    let scenario = format!("[buffers]\ndone = {{ size = 4 }}\n{steps}");
    let outcome = project.run_scenario_with(&scenario, &[args, &PATIENCE].concat());
    assert!(outcome.of_kind("failure").is_empty(), "{outcome}");
    outcome
}

/// 34 breaks on lines of their own. Invocation k reaches break k if k is `n` or more.
fn many_breaks() -> Project {
    let line = |k| format!("if (id == {k} && n <= {k}) debugBreak();\n");
    kernel(Build::Lines, &(0..34).map(line).collect::<String>())
}

fn number(finding: &Value) -> u64 {
    finding["source"]["line"].as_u64().unwrap() - FIRST_LINE
}

#[test]
fn a_break_names_its_line_instruction_and_invocation() {
    for build in Build::ALL {
        let project = kernel(build, "if (id == n) debugBreak();");
        let finding = dispatch(&project, 2, &[127], &[])
            .expect_status(1)
            .expect_finding("debug-break");
        assert_eq!(finding["invocation"], json!([127, 0, 0]));
        assert!(
            finding["function"] == "main" && finding["hits"] == 1,
            "{finding}"
        );
        if build == Build::Plain {
            assert_eq!(finding.get("source"), None);
        } else {
            assert!(
                number(&finding) == 0 && finding["source"]["file"] == "k.comp",
                "{finding}"
            );
        }
        let module =
            spv_instrument_ir::Module::parse(&project.shader("k.comp.spv").words()).unwrap();
        let inst = module.numbered(finding["instruction"]["number"].as_u64().unwrap() as u32);
        assert_eq!(
            module.get(inst.unwrap()).id(0),
            module.imports("NonSemantic.DebugBreak")[0]
        );
        assert_eq!(finding["instruction"]["opcode"], "OpExtInst");

        dispatch(&project, 2, &[128], &[]).expect_clean();
        dispatch(&project, 2, &[128], &["--checks", "none"]).expect_clean();
    }
}

#[test]
fn more_than_32_sites_keep_their_own_bits() {
    let outcome = dispatch(&many_breaks(), 1, &[33, 31, 34], &[]);
    let findings = outcome.expect_status(1).findings();
    let place = |it: &Value| (it["command"]["index"].as_u64().unwrap(), number(it));
    let found: Vec<_> = findings.iter().map(place).collect();
    assert_eq!(found, [(0, 33), (1, 31), (1, 32), (1, 33)]);
    assert!(
        findings
            .iter()
            .all(|it| it["invocation"][0] == number(it) && it["hits"] == 1)
    );
}

#[test]
fn a_million_invocations_give_one_finding_for_each_site_and_dispatch() {
    let project = kernel(Build::Lines, "debugBreak();\nif (id >= n) debugBreak();");
    let outcome = dispatch(&project, 15_625, &[1, 1_000_000], &[]);
    let describe = |it: &Value| format!("{} {} {}", it["command"]["index"], number(it), it["hits"]);
    let mut found: Vec<_> = outcome
        .expect_status(1)
        .findings()
        .iter()
        .map(describe)
        .collect();
    found.sort();
    assert_eq!(found, ["0 0 1000000", "0 1 999999", "1 0 1000000"]);
    assert!(outcome.of_kind("notice").is_empty(), "{outcome}");
}

#[test]
fn a_full_record_area_still_gives_every_site_and_states_the_loss() {
    let project = many_breaks();
    let room = ["--record-bytes", "512"];
    let outcome = dispatch(&project, 1, &[0], &room);
    let findings = outcome.expect_status(1).findings();
    let mut sites: Vec<_> = findings.iter().map(number).collect();
    sites.sort_unstable();
    assert_eq!(sites, Vec::from_iter(0..34));
    let recorded = findings
        .iter()
        .filter(|finding| finding.get("invocation").is_some());
    let recorded = recorded.count();
    assert!((1..34).contains(&recorded), "{outcome}");
    assert_eq!(outcome.of_kind("notice")[0]["lost"], 34 - recorded);

    // As many breaks as just fit.
    let outcome = dispatch(&project, 1, &[34 - recorded as u32], &room);
    assert!(
        outcome.findings().len() == recorded && outcome.of_kind("notice").is_empty(),
        "{outcome}"
    );
}
