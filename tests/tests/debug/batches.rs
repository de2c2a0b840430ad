//! Breaks and printfs that share a record writer.

use fastrand::Rng;
use spv_instrument_tests::{Build, Project, binary, messages};

use crate::{dispatch, kernel};

/// Random statements, and the lines that they print if `runs`. `o[0]` is 0.
fn statements(rng: &mut Rng, depth: u32, runs: u32, next: &mut u32) -> (String, Vec<String>) {
    let (mut code, mut lines) = (String::new(), Vec::new());
    for _ in 0..if depth == 0 { 45 } else { rng.u32(1..5) } {
        *next += 1;
        let n = *next;
        let (more, printed) = match rng.u8(..if depth < 2 { 12 } else { 8 }) {
            0..4 => (format!("debugPrintfEXT(\"{n}\");"), vec![n.to_string()]),
            4..7 => (
                format!("debugPrintfEXT(\"%u %u\", o[0] + {n}, o[0]);"),
                vec![format!("{n} 0")],
            ),
            7 => (format!("say(o[0] + {n});"), vec![format!("said {n}")]),
            8..11 => {
                let (taken, [(then, if_then), (otherwise, if_otherwise)]) = (
                    rng.bool(),
                    [(); 2].map(|()| statements(rng, depth + 1, 1, next)),
                );
                let code = format!(
                    "if (o[0] == {}) {{ {then} }} else {{ {otherwise} }}",
                    u32::from(!taken)
                );
                (code, if taken { if_then } else { if_otherwise })
            }
            _ => {
                let rounds = rng.u32(..3);
                let (body, lines) = statements(rng, depth + 1, rounds, next);
                (
                    format!("for (uint i = 0; i < o[0] + {rounds}; i++) {{ {body} }}"),
                    lines,
                )
            }
        };
        code += &more;
        lines.extend(printed);
    }
    (code, Vec::from_iter((0..runs).flat_map(|_| lines.clone())))
}

#[test]
fn lines_keep_their_order_through_branches_loops_and_calls() {
    for seed in 0..3 {
        let (code, lines) = statements(&mut Rng::with_seed(seed), 0, 1, &mut 0);
        let code = format!(
            "void say(uint n) {{ debugPrintfEXT(\"said %u\", n); }}
            void main() {{ if (gl_LocalInvocationIndex != 0) return; {code} }}"
        );
        let project = Project::new();
        let build = [Build::Lines, Build::Optimised][seed as usize % 2];
        project
            .glsl_as(build, "k.comp", &kernel(&["debug_printf"], &code))
            .instrument(&[])
            .validate();
        let outcome = project.run_scenario(&dispatch("k.comp", 1));
        assert_eq!(
            messages(&outcome.expect_status(0).findings()),
            lines,
            "seed {seed}"
        );
    }
}

#[test]
fn what_comes_before_a_loop_that_never_ends_is_written() {
    let code = r#"void main() {
        if (gl_LocalInvocationIndex != 0) return;
        debugPrintfEXT("a"); debugPrintfEXT("b"); debugPrintfEXT("c");
        do {
            if (o[1]++ == 0) { debugPrintfEXT("d"); debugPrintfEXT("e"); debugPrintfEXT("f"); }
            o[1] |= 2;
        } while (atomicAdd(o[0], 0) == 0);
    }"#;
    let project = Project::new();
    project.glsl("k.comp", &kernel(&["debug_printf"], code));
    project.write("s.toml", dispatch("k.comp", 1));
    // `run` would try again with `--eager`.
    let this = binary();
    let run = [
        this.to_str().unwrap(),
        "run",
        "s.toml",
        "--checks=none",
        "--timeout=3",
    ];
    let mut outcome =
        project.cli(&[&["exec", "--format=json", "--output=report.json"][..], &run].concat());
    outcome.stdout = project.read_text("report.json");
    assert_eq!(
        messages(&outcome.findings()),
        ["a", "b", "c", "d", "e", "f"],
        "{outcome}"
    );
}

#[test]
fn two_hundred_assertions_need_few_writers_and_each_reports() {
    let assertions = String::from_iter((0..200).map(|n| {
        format!(
            "if (gl_LocalInvocationIndex + {} < 2) debugBreak();\n",
            n % 50
        )
    }));
    let code = format!(
        "spirv_instruction(extensions = [\"SPV_KHR_non_semantic_info\"], set = \"NonSemantic.DebugBreak\", id = 1) void debugBreak();
        void main() {{\n{assertions} }}"
    );
    let project = Project::new();
    let text = project
        .glsl("k.comp", &kernel(&["spirv_intrinsics"], &code))
        .instrument(&[])
        .validate()
        .disassemble();
    let writes = text.lines().filter(|line| {
        line.contains("OpFunctionCall") && (line.contains("_flush") || line.contains("_report"))
    });
    assert!((1..10).contains(&writes.count()));
    let findings = project.run_scenario(&dispatch("k.comp", 1)).findings();
    let hits = Vec::from_iter(
        findings
            .iter()
            .map(|finding| finding["hits"].as_u64().unwrap()),
    );
    assert_eq!((hits.len(), hits.iter().sum()), (8, 12));
}

#[test]
fn hits_are_counted_up_to_a_million_or_so() {
    let project = Project::new();
    project.glsl(
        "k.comp",
        &kernel(
            &[],
            "void main() { o[4096 + gl_LocalInvocationIndex] = 1; }",
        ),
    );
    let scenario = dispatch("k.comp", 1).replace("dispatch = [1]", "dispatch = [1024, 200]");
    let hits = project
        .run_scenario(&scenario)
        .expect_finding("buffer-bounds")["hits"]
        .as_u64()
        .unwrap();
    assert!((1 << 20..1024 * 200 * 8).contains(&hits), "{hits}");
    project
        .cli(&["run", "scenario.toml"])
        .expect_stdout(&["at least 1"]);
}
