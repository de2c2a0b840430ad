//! Shaders that come instrumented, and dumps of their results.

use std::fs;

use crate::{sum_step, summing};

#[test]
fn an_instrumented_shader_runs_with_the_manifest_beside_it() {
    let project = summing();
    let shader = project.shader("sum.comp.spv").instrument(&["--set", "2"]);
    let scenario = sum_step(
        shader.name(),
        "expect = [{ check = 'debug-break', line = 9 }, { buffer = 'sums', u32 = [0, 1, 3] }]",
    );
    let outcome = project.run_scenario_with(&scenario, &["--checks", "none"]);
    assert_eq!(
        outcome.expect_status(0).expect_finding("debug-break")["shader"]["hash"],
        shader.manifest()["original_hash"]
    );

    let manifest = project.read("sum.comp.out.spv.json");
    project.shader("sum.comp.spv").instrument(&["--set", "3"]);
    project.write("sum.comp.out.spv.json", manifest);
    project
        .run_scenario(&scenario)
        .expect_refusal(&["sum.comp.out.spv.json does not match", "hash"]);
    fs::remove_file(project.path("sum.comp.out.spv.json")).unwrap();
    project
        .run_scenario(&scenario)
        .expect_refusal(&["its manifest sum.comp.out.spv.json cannot be read"]);
}

#[test]
fn a_set_past_the_device_is_refused_with_one_that_fits() {
    let project = summing();
    let shader = project
        .shader("sum.comp.spv")
        .instrument(&["--set", "5000"]);
    let scenario = sum_step(shader.name(), "expect = [{ check = 'debug-break' }]");
    let outcome = project.run_scenario(&scenario);
    let advice = outcome
        .expect_refusal(&["set 5000", "--set "])
        .stderr
        .split("--set ")
        .nth(1)
        .unwrap();
    project
        .shader("sum.comp.spv")
        .instrument(&["--set", advice.lines().next().unwrap()]);
    project
        .run_scenario(&scenario)
        .expect_status(0)
        .expect_finding("debug-break");
}

#[test]
fn a_dump_decodes_to_the_same_finding() {
    let project = summing();
    let run = project
        .run_scenario_with(&sum_step("sum.comp", ""), &["--dump-results", "dump"])
        .expect_finding("debug-break");
    let manifest = format!("dump/{}.json", run["shader"]["hash"].as_str().unwrap());
    let decoded = project
        .cli(&[
            "decode",
            "dump/scenario.0.bin",
            &manifest,
            "--format",
            "json",
        ])
        .expect_finding("debug-break");
    for field in ["message", "source", "invocation", "command", "hits"] {
        assert_eq!(decoded[field], run[field]);
    }
}

#[test]
fn a_full_record_area_still_gives_the_site() {
    let outcome = summing().run_scenario_with(&sum_step("sum.comp", ""), &["--record-bytes", "0"]);
    assert!(outcome.expect_status(1).expect_finding("debug-break")["invocation"].is_null());
    assert_eq!(outcome.of_kind("notice")[0]["lost"], 1);
}

#[test]
fn the_stages_of_a_draw_may_report_through_different_sets_but_not_through_a_used_one() {
    let project = spv_instrument_tests::Project::new();
    let head = format!("#version 450\n{}\n", spv_instrument_tests::GLSL_DEBUG_BREAK);
    let vertex = "void main() { debugBreak(); gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1); }";
    let vertex = project.glsl("a.vert", &(head.clone() + vertex));
    let fragment = "layout(set = 1, binding = 0) uniform Flag { bool stop; }; void main() { if (stop) debugBreak(); }";
    project
        .glsl("a.frag", &(head + fragment))
        .instrument(&["--set", "2"]);
    let scenario = "buffers.flag = { u32 = 1 }\n[[step]]\nshaders = ['a.vert.out.spv', 'a.frag.out.spv']\n\
                    bindings = { set = 1, binding = 0, buffer = 'flag' }\ndraw = 3\n\
                    expect = [{ check = 'debug-break', stage = 'vertex' }, { check = 'debug-break', stage = 'fragment' }]";
    vertex.instrument(&["--set", "0"]);
    project.run_scenario(scenario).expect_status(0);
    vertex.instrument(&["--set", "1"]);
    project
        .run_scenario(scenario)
        .expect_refusal(&["set 1, which another shader of this step uses", "--set "]);
}
