//! `indirect-args`, where a shader writes the arguments.

use serde_json::json;
use spv_instrument_tests::{Project, extension, feature, require};

use crate::Twins;

const CHECK: &str = "indirect-args";

const CULL: &str = "#version 460
    layout(binding = 0) buffer Draws { uint words[]; };
    layout(push_constant) uniform Push { uint firstIndex, instances; };
    void main() { words[5 + 1] = instances; words[5 + 2] = firstIndex; }";

/// A culling pass sets the second of three draws.
fn culled(pushed: &str, count: u32) -> String {
    format!(
        "[buffers]
        indices = {{ u16 = [0, 1, 2, 0, 1, 2, 0, 1] }}
        draws = {{ i32 = [3, 1, 0, 0, 0,  3, 0, 0, -1, 0,  3, 1, 3, 0, 0] }}
        count = {{ u32 = [0, {count}] }}
        [[step]]
        shaders = 'cull.comp'
        bindings = [{{ binding = 0, buffer = 'draws' }}]
        push_constants = {{ u32 = [{pushed}] }}
        dispatch = 1
        [[step]]
        name = 'scene'
        shaders = 'plain.vert'
        draw = {{ indirect = 'draws', indices = 'indices', index_offset = 2, draw_count = 3, count_buffer = 'count', count_offset = 4 }}"
    )
}

fn culling_project() -> Project {
    let project = Project::new();
    project.write("cull.comp", CULL);
    project.write(
        "plain.vert",
        "#version 460\nvoid main() { gl_Position = vec4(0, 0, 0, 1); }",
    );
    project
}

#[test]
fn a_culling_pass_that_writes_a_bad_first_index_is_found_in_its_draw() {
    require!(feature("drawIndirectCount"), feature("multiDrawIndirect"));
    let project = culling_project();
    // The last three indices, a culled draw, and a draw that the count leaves out. A count may pass the maximum.
    for (pushed, count) in [("4, 1", 3), ("5, 0", 3), ("5, 1", 1), ("4, 1", 1000)] {
        project.run_scenario(&culled(pushed, count)).expect_clean();
    }
    let finding = project
        .run_scenario(&culled("5, 1", 2))
        .expect_status(1)
        .expect_finding(CHECK);
    let expected = json!({
        "kind": "finding",
        "check": CHECK,
        "severity": "error",
        "message": "in draw 1, indices 5 to 7 are read, but the index buffer holds 7",
        "notes": [
            "draw 1 has indexCount 3, instanceCount 1, firstIndex 5, vertexOffset -1, firstInstance 0",
            "those arguments are at offset 20 of buffer `draws`",
            "the index buffer is 14 bytes of 16-bit indices at offset 2 of buffer `indices`",
        ],
        "vuid": "VUID-VkDrawIndexedIndirectCommand-robustBufferAccess2-08798",
        "scenario": "scenario.toml",
        "pipeline": "scene",
        "site": 0,
        "command": { "name": "vkCmdDrawIndexedIndirectCount", "index": 1, "labels": ["scene"] },
        "values": { "draw": 1, "indexCount": 3, "instanceCount": 1, "firstIndex": 5, "vertexOffset": -1, "firstInstance": 0, "limit": 7 },
        "hits": 1,
    });
    assert_eq!(finding, expected);
    project
        .run_scenario_with(&culled("5, 1", 2), &["--skip", CHECK])
        .expect_clean();
}

#[test]
fn a_finding_without_a_shader_is_shown_expected_and_suppressed() {
    require!(feature("drawIndirectCount"), feature("multiDrawIndirect"));
    let (project, scenario) = (culling_project(), culled("5, 1", 2));
    project
        .run_scenario(&format!(
            "{scenario}\nexpect = {{ check = '{CHECK}', values = {{ firstIndex = 5 }} }}"
        ))
        .expect_status(0);
    project.write("scenario.toml", scenario);
    let run = |args: &[&str]| project.cli(&[&["run", "scenario.toml"], args].concat());
    for format in ["text", "sarif", "junit", "github"] {
        let outcome = run(&["--format", format]);
        outcome
            .expect_status(1)
            .expect_stdout(&["indices 5 to 7 are read"]);
        assert!(!outcome.stdout.contains("0000000000000000"), "{outcome}");
    }
    run(&["--generate-suppressions", "known.toml"]);
    run(&["--suppressions", "known.toml"]).expect_status(0);
}

#[test]
fn a_dispatch_that_never_ends_still_gives_its_arguments() {
    let project = Project::new();
    project.write("long.comp", "#version 460\nlayout(binding = 0) buffer B { uint sum; }; void main() { atomicAdd(sum, 1); }");
    let scenario = "[buffers]\ngroups = { u32 = [60000, 60000, 4000000000] }\nsum = { u32 = [0] }
        [[step]]\nshaders = 'long.comp'\nbindings = [{ binding = 0, buffer = 'sum' }]\ndispatch = { indirect = 'groups' }";
    let outcome = project.run_scenario_with(scenario, &["--timeout", "3"]);
    assert_eq!(
        outcome.expect_status(1).expect_finding(CHECK)["values"]["z"],
        4_000_000_000u32
    );
}

/// A grid with a side of zero runs nothing, however long its others are.
#[track_caller]
fn launch(command: &str, files: &[(&str, &str)], too_many: &[(&str, &str)]) {
    let buffers: String = too_many
        .iter()
        .enumerate()
        .map(|(number, (counts, _))| format!("bad{number} = {{ u32 = [{counts}] }}\n"))
        .collect();
    let steps = Vec::from_iter(
        (0..too_many.len()).map(|number| format!("{command} = {{ indirect = 'bad{number}' }}")),
    );
    let bad = Vec::from_iter(
        steps
            .iter()
            .zip(too_many)
            .map(|(lines, (_, text))| (&**lines, CHECK, *text)),
    );
    Twins {
        resources: &format!(
            "[buffers]\ngood = {{ u32 = [4294967295, 2, 1, 1, 65535, 0, 65535] }}\n{buffers}"
        ),
        step: "",
        good: &[
            &format!("{command} = {{ indirect = 'good', offset = 4 }}"),
            &format!("{command} = {{ indirect = 'good', offset = 16 }}"),
        ],
        bad: &bad,
    }
    .glsl(files);
}

#[test]
fn a_dispatch_is_held_to_the_devices_limits() {
    launch(
        "dispatch",
        &[("empty.comp", "void main() {}")],
        &[(
            "0, 4294967295, 1",
            "0 by 4294967295 by 1 workgroups are dispatched, but the device allows",
        )],
    );
}

#[test]
fn a_mesh_draw_is_held_to_the_limits_of_its_first_stage() {
    require!(extension("VK_EXT_mesh_shader"));
    let mesh = (
        "empty.mesh",
        "#extension GL_EXT_mesh_shader : require\nlayout(points, max_vertices = 1, max_primitives = 1) out; void main() { SetMeshOutputsEXT(0, 0); }",
    );
    let task = (
        "empty.task",
        "#extension GL_EXT_mesh_shader : require\nvoid main() { EmitMeshTasksEXT(0, 0, 0); }",
    );
    launch(
        "draw_mesh",
        &[mesh],
        &[("4294967295, 1, 0", "mesh workgroups are drawn")],
    );
    launch(
        "draw_mesh",
        &[task, mesh],
        &[("4294967295, 1, 0", "task workgroups are drawn")],
    );
}

#[test]
fn a_trace_is_held_to_the_devices_limits() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let generation = (
        "empty.rgen",
        "#extension GL_EXT_ray_tracing : require\nvoid main() {}",
    );
    launch(
        "trace_rays",
        &[generation],
        &[("0, 4294967295, 0", "rays are traced")],
    );
}
