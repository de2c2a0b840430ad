//! `OpAbortKHR`, on a driver that does not have it.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, Outcome, Project, current_tools, feature, require};

use crate::{dispatch, draw, kernel, messages};

/// Runs one workgroup with and without optimisation, and checks what it leaves in the buffer.
fn run(code: &str, output: &[u32], check: impl Fn(&[Value])) {
    require!(current_tools(), feature("shaderInt8"));
    for build in [Build::Lines, Build::DebugInfo, Build::Optimised] {
        println!("{build:?}");
        let project = Project::new();
        let shader = project.glsl_as(build, "k.comp", &kernel(&["abort"], code));
        let everything = shader.instrument(&["--checks", "all", "--break", "exit"]);
        assert!(!everything.validate().disassemble().contains("KHR_abort"));
        assert_eq!(
            shader.instrument(&[]).validate().manifest()["skipped"],
            json!([])
        );

        let expect = format!(
            "expect = [{{ check = 'debug-break' }}, {{ buffer = 'out', u32 = {output:?} }}]"
        );
        let outcome =
            project.run_scenario_with(&(dispatch("k.comp", 1) + &expect), &["--break", "exit"]);
        let (exits, rest) = split_exits(outcome.expect_status(0));
        assert_eq!(exits, [8], "{outcome}");
        check(&rest);
    }
}

fn split_exits(outcome: &Outcome) -> (Vec<Value>, Vec<Value>) {
    let (exits, rest): (Vec<_>, _) =
        (outcome.findings().into_iter()).partition(|found| found["breakpoint"] == "exit");
    (
        exits.iter().map(|exit| exit["hits"].clone()).collect(),
        rest,
    )
}

#[test]
fn an_abort_ends_its_invocation_through_every_caller() {
    let code = r#"
        uint inner(uint id) { if (id == 5) abortEXT("bad id %u at %.1v2f", id, vec2(id, 0.5)); return id + 1; }
        uint outer(uint id) { uint sum = 0; for (uint i = 0; i < 2; i++) { sum += inner(id); o[id + 8] += 1; } return sum; }
        void main() { uint id = gl_GlobalInvocationID.x; o[id] = 99; o[id] = outer(id); }"#;
    run(
        code,
        &[2, 4, 6, 8, 10, 99, 14, 16, 2, 2, 2, 2, 2, 0, 2, 2],
        |findings| {
            assert_eq!(
                messages(findings),
                ["the shader aborted: bad id 5 at 5.0, 0.5"]
            );
            assert_eq!(findings[0]["invocation"], json!([5, 0, 0]));
            assert_eq!(findings[0]["instruction"]["opcode"], "OpAbortKHR");
        },
    );
}

#[test]
fn an_abort_in_a_loops_step_ends_the_loop() {
    let code = r#"
        uint next(uint i, uint id) { if (id == 2 && i == 1) abortEXT("stuck"); return i + 1; }
        void main() {
            uint id = gl_GlobalInvocationID.x;
            for (uint i = 0; i < 4; i = next(i, id), o[id] += 10) o[id] += 1;
            o[id] += 100;
        }"#;
    run(code, &[144, 144, 12, 144], |findings| {
        assert_eq!(messages(findings), ["the shader aborted: stuck"])
    });
}

#[test]
fn an_error_before_an_abort_is_still_reported() {
    require!(current_tools(), feature("shaderInt8"));
    let code = r#"void main() { if (gl_GlobalInvocationID.x == 1) { o[5000] = 1; abortEXT("after"); } BARRIER }"#;
    for barrier in ["", "barrier();"] {
        let project = Project::new();
        project.glsl(
            "k.comp",
            &kernel(&["abort"], &code.replace("BARRIER", barrier)),
        );
        let findings = project
            .run_scenario(&dispatch("k.comp", 1))
            .expect_status(1)
            .findings();
        let mut checks: Vec<_> = findings
            .iter()
            .map(|finding| finding["check"].as_str().unwrap())
            .collect();
        checks.sort_unstable();
        assert_eq!(checks, ["buffer-bounds", "debug-break"]);
    }
}

#[test]
fn with_barriers_the_invocation_goes_on_without_effect() {
    let code = r#"
        shared uint tile[8];
        uint checked(uint id) { if (id == 6) abortEXT("six"); return id; }
        void main() {
            uint id = gl_LocalInvocationIndex, value;
            tile[id] = 0;
            if (id == 3) { abortEXT("three"); } else { value = o[id] + id + 1; }
            switch (id) { case 1: abortEXT("one"); case 2: value += 20; break; default: value += 10; }
            tile[checked(id)] = value;
            barrier();
            // Neither of these may trouble an aborted invocation.
            if (id == 3) o[5000] = 1;
            while (atomicAdd(o[16 + id], 1) < 2) {}
            o[id] = tile[(id + 1) % 8] + 100;
        }"#;
    let sums = [100, 0, 100, 0, 116, 100, 0, 111];
    let output = [sums, [0; 8], [3, 0, 3, 0, 3, 3, 0, 3]].concat();
    run(code, &output, |findings| {
        let wanted = ["one", "three", "six"].map(|text| format!("the shader aborted: {text}"));
        assert_eq!(messages(findings), wanted);
    });
}

#[test]
fn an_access_that_only_the_abort_made_safe_stays_checked() {
    require!(current_tools());
    let code = r#"
        shared uint tile[4];
        void main() { uint i = o[0]; if (i >= 4) abortEXT("far"); o[1] = tile[i]; barrier(); }"#;
    let project = Project::new();
    let shader = project.glsl_as(Build::Optimised, "k.comp", &kernel(&["abort"], code));
    let manifest = shader.instrument(&[]).manifest();
    let sites = manifest["sites"].as_array().unwrap();
    assert!(
        sites.iter().any(|site| site["check"] == "array-bounds"),
        "{manifest}"
    );
}

#[test]
fn an_aborted_fragment_writes_no_colour() {
    require!(current_tools(), feature("shaderInt8"));
    let source = r#"#version 450
        #extension GL_EXT_abort : require
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(1); if (gl_FragCoord.x < 2) abortEXT("left"); }"#;
    let project = Project::new();
    project.glsl("left.frag", source);
    let expect = "clear = [0, 0, 1, 1]\nexpect = [{ check = 'debug-break', hits = 16 },
        { pixel = [1, 4], color = [0, 0, 1, 1] }, { pixel = [2, 4], color = [1, 1, 1, 1] }]";
    project
        .run_scenario(&(draw(&project, "left.frag") + expect))
        .expect_status(0);
}

#[test]
fn a_message_need_not_be_a_format() {
    require!(current_tools());
    let source = r#"
        OpCapability Shader
        OpCapability AbortKHR
        OpExtension "SPV_KHR_abort"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %code = OpConstant %int -42
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpAbortKHR %int %code
        OpFunctionEnd"#;
    let project = Project::new();
    project
        .assemble("k.spvasm", source)
        .instrument(&[])
        .validate();
    let finding = project
        .run_scenario(&dispatch("k.spvasm", 1))
        .expect_finding("debug-break");
    assert_eq!(finding["message"], "the shader aborted: -42");
}
