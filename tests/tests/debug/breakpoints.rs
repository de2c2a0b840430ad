//! Breakpoints on lines, functions and instructions.

use std::collections::BTreeMap;

use serde_json::json;
use spv_instrument_report::{
    Capacity, CommandKind, Draw, Manifest, ModuleUse, Stage, Writer, layout::header,
};
use spv_instrument_tests::{Build, Project, current_tools, require};

use crate::coverage::{PROGRAM, for_each_build, model};
use crate::{Host, dispatch, draw, kernel, line_of, step};

const SIMPLE: &str = "\
uint square(uint v) {
    return v * v;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    // A comment.
    if (id % 4 == 1)
        o[id] = square(id) + square(id + 1); // odd
}";

#[test]
fn lines_and_functions_have_the_hits_of_the_cpu() {
    require!(current_tools());
    let (counts, output) = model(16);
    let spec = |mark| format!("work.h:{}", line_of(PROGRAM, mark));
    // Coverage is tested on every line. These are the ones that span blocks or repeat.
    let marks = ["for", "skip", "left", "while", "never"];
    let mut wanted = BTreeMap::from(marks.map(|mark| (spec(mark), counts[mark])));
    wanted.extend([
        ("twice".to_owned(), counts["early"]),
        ("main".to_owned(), 16),
    ]);
    let args: Vec<_> = wanted.keys().flat_map(|spec| ["--break", spec]).collect();
    let mut wanted: Vec<_> = wanted
        .iter()
        .map(|(spec, hits)| json!([spec, hits]))
        .collect();
    wanted.retain(|pair| pair[1] != 0);
    for_each_build(|project, name| {
        project
            .shader(&format!("{name}.spv"))
            .instrument(&args)
            .validate();
        let scenario =
            dispatch(name, 2) + &format!("expect = {{ buffer = 'out', u32 = {output:?} }}");
        let mut findings = project
            .run_scenario_with(&scenario, &args)
            .expect_status(0)
            .findings();
        findings.sort_by_key(|finding| finding["breakpoint"].as_str().unwrap().to_owned());
        let found = findings
            .iter()
            .map(|found| json!([found["breakpoint"], found["hits"]]));
        assert_eq!(found.collect::<Vec<_>>(), wanted);
    });
}

#[test]
fn an_instruction_is_a_place_even_without_debug_info() {
    for host in Host::BOTH {
        let project = Project::new();
        let shader = project.glsl_as(Build::Plain, "k.comp", &kernel(&[], SIMPLE));
        let text = shader.disassemble();
        let mut instructions = text.lines().filter(|line| !line.starts_with(';'));
        let number = instructions
            .position(|line| line.contains("OpIMul"))
            .unwrap();
        let outcome = host.run(
            &project,
            &dispatch("k.comp", 2),
            &["--break", &format!("@{number}")],
        );
        let finding = outcome.expect_status(0).expect_finding("breakpoint");
        assert_eq!(
            finding["instruction"],
            json!({"number": number, "opcode": "OpIMul"})
        );
        assert_eq!(
            (&finding["hits"], &finding["severity"]),
            (&json!(8), &json!("info"))
        );
    }
}

#[test]
fn a_breakpoint_on_every_instruction_leaves_the_module_valid() {
    require!(current_tools());
    for_each_build(|project, name| {
        let shader = project.shader(&format!("{name}.spv"));
        let words = shader.words();
        let module = spv_instrument_ir::Module::parse(&words).unwrap();
        let mut options = spv_instrument_core::Options::default();
        let specs = module
            .input_instructions()
            .map(|inst| format!("@{}", inst.number()));
        options.breakpoints = specs.map(|spec| spec.parse().unwrap()).collect();
        options.invocation = Some("3".parse().unwrap());
        let instrumented = spv_instrument_core::instrument(&words, &options).unwrap();
        assert!(instrumented.manifest.sites.len() > 100);
        project
            .write_words("out.spv", &instrumented.words)
            .validate();
    });
}

#[test]
fn an_inlined_function_is_found_through_its_debug_info() {
    require!(current_tools());
    let project = Project::new();
    let shader = project
        .glsl_as(Build::DebugInfo, "k.comp", &kernel(&[], SIMPLE))
        .optimise();
    assert!(!shader.disassemble().contains("OpFunctionCall"));
    for spec in ["square", "k.comp:12"] {
        let outcome = project.run_scenario_with(&dispatch("k.comp", 2), &["--break", spec]);
        assert_eq!(outcome.expect_finding("breakpoint")["hits"], 8, "{spec}");
    }
}

#[test]
fn invocation_narrows_to_one_invocation_vertex_or_pixel() {
    for host in Host::BOTH {
        let project = Project::new();
        project.glsl("k.comp", &kernel(&[], SIMPLE));
        let scenario = dispatch("k.comp", 2);
        let outcome = host.run(
            &project,
            &scenario,
            &["--break", "square", "--invocation", "13,0,0"],
        );
        let finding = outcome.expect_finding("breakpoint");
        assert_eq!(
            (&finding["invocation"], &finding["hits"]),
            (&json!([13, 0, 0]), &json!(2))
        );
        host.run(
            &project,
            &scenario,
            &["--break", "square", "--invocation", "12"],
        )
        .expect_clean();

        project.glsl(
            "flat.frag",
            "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }",
        );
        let scenario = draw(&project, "flat.frag");
        for (spec, invocation, wanted) in [
            ("flat.frag:3", "5,6", [5, 6]),
            ("cover.vert:2", "2", [2, 0]),
        ] {
            let outcome = host.run(
                &project,
                &scenario,
                &["--break", spec, "--invocation", invocation],
            );
            assert_eq!(
                outcome.expect_finding("breakpoint")["invocation"],
                json!(wanted)
            );
        }
    }
}

#[test]
fn a_temporary_breakpoint_waits_for_the_first_command_that_reaches_it() {
    let project = Project::new();
    let code = "void main() {\n if (gl_WorkGroupID.x > 0)\n  o[0] = 1;\n}";
    project.glsl("k.comp", &kernel(&[], code));
    let scenario = dispatch("k.comp", 1) + &step("k.comp", 2) + &step("k.comp", 3);
    for host in Host::BOTH {
        let outcome = host.run(&project, &scenario, &["--tbreak", "k.comp:13"]);
        let finding = outcome.expect_status(0).expect_finding("breakpoint");
        assert_eq!(
            (&finding["command"]["index"], &finding["hits"]),
            (&json!(host.index_of_step(1)), &json!(8))
        );
    }
}

#[test]
fn decode_keeps_the_first_command_of_a_temporary_breakpoint() {
    let project = Project::new();
    let shader = project.glsl("k.comp", &kernel(&[], SIMPLE));
    let shader = shader.instrument(&["--tbreak", "main"]);
    let manifest = Manifest::from_json(&shader.manifest().to_string()).unwrap();
    let capacity = Capacity::new(1024, 0, 0);
    let mut words = vec![0; capacity.words() as usize];
    let mut writer = Writer::new(&mut words, capacity, 16).unwrap();
    let modules = [ModuleUse::new(&manifest, Stage::Compute.slot())];
    for index in 0..3 {
        writer
            .push(
                &mut words,
                &Draw::new(CommandKind::Dispatch, index, &modules),
            )
            .unwrap();
        // The command's site bits are the lowest counters so far.
        let bits = words[header::COUNTERS_START] as usize;
        words[bits] = u32::from(index > 0);
    }
    project.write_words("results.bin", &words);
    let outcome = project.cli(&[
        "decode",
        "results.bin",
        "k.comp.out.spv.json",
        "--format",
        "json",
    ]);
    assert_eq!(outcome.expect_finding("breakpoint")["command"]["index"], 1);
}

#[test]
fn a_spec_that_matches_nothing_is_refused_with_what_there_is() {
    let project = Project::new();
    project.glsl("k.comp", &kernel(&[], SIMPLE));
    project.glsl_as(Build::Plain, "plain.comp", &kernel(&[], SIMPLE));
    let nearest = "nearest lines with code are k.comp:12, k.comp:16, k.comp:18, k.comp:19";
    for (module, spec, hint) in [
        ("k.comp.spv", "k.comp:17", nearest),
        ("k.comp.spv", "other.comp:16", "files with code are k.comp"),
        ("k.comp.spv", "sqare", "functions are main, square"),
        (
            "k.comp.spv",
            "@99999",
            "nearest instructions that run are @",
        ),
        ("k.comp.spv", "k.comp:0", "lines count from 1"),
        ("plain.comp.spv", "plain.comp:16", "compile with -g"),
    ] {
        project
            .cli(&[module, "out.spv", "--break", spec])
            .expect_refusal(&[spec, hint]);
        assert!(!project.path("out.spv").exists());
    }
    project
        .cli(&[".", "all", "--break", "k.comp:17"])
        .expect_refusal(&[nearest]);
    project
        .cli(&[".", "all", "--break", "k.comp:16"])
        .expect_status(0);

    let scenario = dispatch("plain.comp", 1) + &step("k.comp", 1);
    project
        .run_scenario_with(&scenario, &["--break", "k.comp:17"])
        .expect_refusal(&[nearest]);
    let outcome = Host::Layer.run(
        &project,
        &scenario,
        &["--break", "k.comp:17", "--break", "k.comp:16"],
    );
    outcome.expect_status(0).expect_finding("breakpoint");
    let summary = outcome.of_kind("summary").pop().unwrap();
    assert_eq!(
        summary["pending_breakpoints"],
        json!(["k.comp:17"]),
        "{outcome}"
    );
    assert!(
        summary["message"].as_str().unwrap().contains(nearest),
        "{outcome}"
    );
}
