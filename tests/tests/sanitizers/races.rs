//! `shared-race`: what a finding says, and the features that could fool the check.

use serde_json::{Value, json};
use spv_instrument_tests::{Outcome, Project, Target, extension, feature, require, slang};

use crate::{Dispatch, expect_silence, line_of, lines_with};

const CHECK: &str = "shared-race";
const DISPATCH: Dispatch<'_> = Dispatch::new(CHECK, &["size = 8192"]);

fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_basic : enable
        #extension GL_KHR_memory_scope_semantics : enable
        {declarations}
        #ifndef SIZE
        #define SIZE local_size_x = 128
        #endif
        layout(SIZE) in;
        layout(binding = 0) buffer Data {{ uint data[]; }};
        void main() {{
            uint i = gl_LocalInvocationIndex;
            {body}
        }}"
    )
}

#[track_caller]
fn expect_race(outcome: &Outcome) -> Value {
    let finding = outcome.expect_status(1).findings().remove(0);
    assert_eq!(finding["check"], CHECK);
    assert_ne!(finding["invocation"], finding["values"]["other_invocation"]);
    finding
}

/// `body` is right with `good` in place of its `@`, and races with each of `bad`.
#[track_caller]
fn twins(declarations: &str, body: &str, good: &str, bad: &[&str]) {
    let run = |part| DISPATCH.glsl(&kernel(declarations, &body.replace('@', part)));
    expect_silence(&run(good));
    for part in bad {
        expect_race(&run(part));
    }
}

#[test]
fn a_finding_shows_both_lines_both_invocations_and_the_element() {
    let source = kernel(
        "#define SIZE local_size_x = 4, local_size_y = 3, local_size_z = 2\nshared uint tile[24];",
        "bool chosen = gl_WorkGroupID == uvec3(1, 1, 0);
        if (chosen && i == 5) tile[i + 2] = 1; // write
        if (chosen && i == 22) data[0] = tile[i - 15]; // read",
    );
    let finding = expect_race(&DISPATCH.step("dispatch = [2, 2]").glsl(&source));
    let line = |text| lines_with(&source, text).pop_first().unwrap();
    let mut sides = [
        ("write", line("// write"), json!([5, 4, 0])),
        ("read", line("// read"), json!([6, 5, 1])),
    ];
    sides.sort_by_key(|side| side.1 != line_of(&finding));
    let [own, other] = sides;
    assert_eq!((line_of(&finding), &finding["invocation"]), (own.1, &own.2));
    assert_eq!(
        finding["values"],
        json!({"index": 7, "other_invocation": other.2, "other_line": other.1})
    );
    assert_eq!(line_of(&finding["related"][0]), other.1);
    assert_eq!(
        finding["related"][0]["message"],
        format!("the other invocation's {}", other.0)
    );
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .starts_with(&format!("{} of tile[7] races", own.0))
    );
}

#[test]
fn a_writer_among_many_readers_is_found_wherever_it_stands() {
    let body = "data[i] = cell; @ if (i == data[200] + WRITER) cell = 1;";
    for writer in [0, 64, 127] {
        twins(
            &format!("#define WRITER {writer}\nshared uint cell;"),
            body,
            "barrier();",
            &[""],
        );
    }
}

#[test]
fn storing_one_value_from_all_invocations_is_a_race() {
    twins(
        "shared uint flag;",
        "@; barrier(); data[i] = flag;",
        "atomicOr(flag, 1u)",
        &["flag = 1"],
    );
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let load = "atomicLoad(count, gl_ScopeWorkgroup, 0, 0)";
    twins(
        "shared uint count;",
        "if (i == 0) count = 0; barrier(); atomicAdd(count, 1); @",
        &format!("data[i] = {load}; barrier(); data[i] += count + {load};"),
        &[
            "if (i == 127) data[0] = count;",
            "if (i == 0) count = 1;",
            &format!("barrier(); data[i] = {load}; if (i == 0) count = 1;"),
        ],
    );
}

#[test]
fn a_barrier_needs_both_execution_and_workgroup_memory() {
    let execution = "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);";
    let buffers = "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);";
    twins(
        "shared uint tile[128];",
        "tile[i] = i; @ data[i] = tile[127 - i];",
        &format!("memoryBarrierShared(); {execution}"),
        &["memoryBarrierShared();", "groupMemoryBarrier();", buffers],
    );
}

#[test]
fn a_subgroup_barrier_orders_its_own_subgroup_only() {
    let declarations = "shared uint tile[128];";
    let own = "uint own = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;";
    let body = format!("{own} tile[own] = i; @");
    twins(
        declarations,
        &body,
        "for (uint k = 0; k < 3; k++) { subgroupBarrier(); uint v = tile[own ^ 1]; subgroupBarrier(); tile[own] = v; }",
        &[
            "subgroupBarrier(); data[i] = tile[own ^ 64];",
            "subgroupBarrier(); tile[own] = tile[own ^ 1];",
            "subgroupMemoryBarrierShared(); data[i] = tile[own ^ 1];",
        ],
    );
    // The even invocations are one barrier ahead when they write.
    let uneven = format!(
        "{own} if (own % 2 == 0) {{ subgroupBarrier(); tile[own] = i; }} @ if (own % 2 == 1) data[i] = tile[own - 1];"
    );
    expect_silence(&DISPATCH.glsl(&kernel(
        declarations,
        &uneven.replace('@', "subgroupBarrier();"),
    )));
}

#[test]
fn barriers_can_outnumber_the_epochs() {
    // Subgroup barriers leave 64 epochs. Each round has a new writer, so a stale record would race.
    twins(
        "shared uint cells[256];",
        "for (uint k = 0; k < 400; k++) { if (i == k % 127) cells[k % 63] = k; subgroupBarrier(); barrier(); } @",
        "data[i] = cells[i % 63];",
        &["cells[i / 2] = i;"],
    );
}

#[test]
fn parts_of_vectors_and_structs_are_apart() {
    twins(
        "struct Cell { uvec4 v; uint n[2]; }; shared Cell cells[32];",
        "cells[i / 4].v[i % 4] = i; if (i % 4 < 2) cells[i / 4].n[i % 4] = i; @",
        "barrier(); Cell whole = cells[i % 32]; data[i] = whole.n[1] + cells[i % 32].v.x;",
        &[
            "if (i == 0) { uvec4 v = cells[0].v; data[0] = v.x; }",
            "if (i == 9) { Cell whole = cells[7]; data[0] = whole.n[1]; }",
        ],
    );
}

#[test]
fn sub_word_elements_are_apart() {
    require!(feature("shaderInt8"));
    require!(feature("shaderFloat16"));
    twins(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require\nshared uint8_t bytes[128]; shared float16_t halves[128];",
        "bytes[i] = uint8_t(i); halves[i] = float16_t(i); data[i] = @;",
        "bytes[i] + uint(halves[i])",
        &["bytes[i ^ 1]", "uint(halves[i ^ 1])"],
    );
}

#[test]
fn explicitly_laid_out_blocks_overlap() {
    require!(extension("VK_KHR_workgroup_memory_explicit_layout"));
    let declarations = "#extension GL_EXT_shared_memory_block : require\nshared Words { uint words[256]; }; shared Pairs { uvec2 pairs[128]; };";
    twins(
        declarations,
        "pairs[i] = uvec2(i); data[i] = words[@];",
        "2 * i + 1",
        &["(2 * i + 2) % 256"],
    );
    let source = kernel(
        declarations,
        "pairs[i] = uvec2(i, 7); barrier(); data[i] = words[255 - i];",
    );
    expect_silence(
        &DISPATCH
            .step("dispatch = [1]\nexpect = { buffer = 'b0', u32 = [7, 127, 7, 126] }")
            .glsl(&source),
    );
}

#[test]
fn cooperative_matrices_cover_their_rows_and_no_more() {
    require!(extension("VK_KHR_cooperative_matrix"));
    let declarations = "#extension GL_KHR_cooperative_matrix : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #define LOAD coopMatLoad(m, tile, 16, 16, gl_CooperativeMatrixLayoutRowMajor);
        #define STORE coopMatStore(m, tile, 16, 16, gl_CooperativeMatrixLayoutRowMajor);
        coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
        shared float16_t tile[256];";
    // The matrix is the first 8 of each 16 elements, from 16 to 135.
    twins(
        declarations,
        "tile[i] = 1.0hf; tile[128 + i] = 1.0hf; @ data[i] = uint(m[0]);",
        "barrier(); LOAD if (i % 16 >= 8) tile[i] = 2.0hf; if (i == 0) tile[144] = 2.0hf;
        barrier(); if (gl_SubgroupID == 0) STORE",
        &[
            "LOAD",
            "barrier(); LOAD if (i == 0) tile[135] = 2.0hf;",
            "barrier(); LOAD barrier(); STORE",
        ],
    );
}

#[test]
fn the_vulkan_memory_model_and_every_version() {
    require!(feature("vulkanMemoryModel"));
    let body = "tile[i] = i; @ data[i] = tile[127 - i];";
    twins(
        "#pragma use_vulkan_memory_model\nshared uint tile[128];",
        body,
        "barrier();",
        &[""],
    );
    for target in Target::ALL {
        let source = kernel("shared uint tile[128];", &body.replace('@', "barrier();"));
        Project::targeting(target)
            .glsl("a.comp", &source)
            .instrument(&["--checks", "all"])
            .validate();
    }
}

#[test]
fn sizes_come_from_the_pipeline() {
    let source = kernel(
        "#define SIZE local_size_x_id = 0\nlayout(constant_id = 1) const uint N = 1; shared uint tile[2 * N];",
        "tile[i % (2 * N)] = i; barrier(); data[i] = tile[0];",
    );
    let run = |step| DISPATCH.step(step).glsl(&source);
    expect_silence(&run("dispatch = [1]\nspecialization = { 0 = 96, 1 = 48 }"));
    let finding = expect_race(&run("dispatch = [1]\nspecialization = { 0 = 95, 1 = 47 }"));
    assert_eq!(finding["values"]["index"], 0);
    assert!(skip_reasons(&source)[0].contains("specialization constants"));
}

#[test]
fn an_index_out_of_range_is_no_race() {
    let source = kernel(
        "shared uint tile[4][32];",
        "tile[i / 32][i % 32] = i; if (i == 0) data[0] = tile[0][data[1] + 32];",
    );
    Dispatch::new("default,shared-race", &["size = 8"])
        .glsl(&source)
        .expect_finding("array-bounds");
    let wild = kernel(
        "shared uint tile[128];",
        "tile[i] = i; if (data[0] == 0 && i == 0) data[1] = tile[data[0] + 128];",
    );
    expect_silence(&DISPATCH.glsl(&wild));
}

fn skip_reasons(source: &str) -> Vec<String> {
    let project = Project::new();
    let manifest = project
        .glsl("a.comp", source)
        .instrument(&["--checks", CHECK])
        .validate()
        .manifest();
    let skipped = manifest["skipped"].as_array().into_iter().flatten();
    skipped
        .map(|skip| skip["reason"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn shadow_memory_that_does_not_fit_is_announced() {
    let source = kernel(
        "shared uint large[7900], small;",
        "large[i] = i; small = large[0];",
    );
    let reasons = skip_reasons(&source);
    assert_eq!(reasons.len(), 2);
    assert!(
        reasons[0].contains("does not fit: it needs 63200 bytes"),
        "{reasons:?}"
    );
    let outcome = DISPATCH.glsl(&source);
    assert!(
        expect_race(&outcome)["message"]
            .as_str()
            .unwrap()
            .contains("small")
    );
    let is_announced = |notice: &Value| {
        notice["check"] == CHECK && notice["message"].as_str().unwrap().contains("does not fit")
    };
    assert!(
        outcome.of_kind("notice").iter().any(is_announced),
        "{outcome}"
    );
}

#[test]
fn a_hand_over_by_atomics_is_skipped_and_not_blamed() {
    let source = kernel(
        "shared uint tile[128], arrived;",
        "if (i == 0) arrived = 0; barrier(); tile[i] = i; memoryBarrierShared();
        if (atomicAdd(arrived, 1) == 127) { memoryBarrierShared(); data[0] = tile[5]; }",
    );
    assert!(skip_reasons(&source)[0].contains("atomics"));
    DISPATCH.glsl(&source).expect_clean();
}

#[test]
fn task_and_mesh_shaders() {
    require!(extension("VK_EXT_mesh_shader"));
    let head = "#version 450\n#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 32) in;\nshared uint tile[32];";
    let exchange =
        "uint i = gl_LocalInvocationIndex; tile[i] = i; SYNC; uint other = tile[31 - i];";
    let project = Project::new();
    project.glsl(
        "a.frag",
        "#version 450\nlayout(location = 0) out vec4 c; void main() { c = vec4(1); }",
    );
    let run = |task: &str, mesh: &str| {
        let task = format!(
            "{head}\nvoid main() {{ {} EmitMeshTasksEXT(1, 1, 1); }}",
            exchange.replace("SYNC", task)
        );
        let mesh = format!(
            "{head}\nlayout(points, max_vertices = 32, max_primitives = 32) out;
            void main() {{ SetMeshOutputsEXT(32, 32); {} gl_MeshVerticesEXT[i].gl_Position = vec4(other);
                gl_MeshVerticesEXT[i].gl_PointSize = 1; gl_PrimitivePointIndicesEXT[i] = i; }}",
            exchange.replace("SYNC", mesh)
        );
        project
            .glsl("a.task", &task)
            .instrument(&["--checks", "all"])
            .validate();
        project
            .glsl("a.mesh", &mesh)
            .instrument(&["--checks", "all"])
            .validate();
        project.run_scenario("[[step]]\nshaders = ['a.task.spv', 'a.mesh.spv', 'a.frag.spv']\nchecks = 'shared-race'\ndraw_mesh = [1]")
    };
    expect_silence(&run("barrier()", "barrier()"));
    assert_eq!(expect_race(&run("", "barrier()"))["stage"], "task");
    assert_eq!(expect_race(&run("barrier()", ""))["stage"], "mesh");
}

#[test]
fn slang_and_wgsl() {
    require!(slang());
    let slang = "RWStructuredBuffer<uint> data; groupshared uint tile[64];
        [shader(\"compute\")] [numthreads(64, 1, 1)] void main(uint i : SV_GroupIndex) {
            tile[i] = i; SYNC(); data[i] = tile[63 - i];
        }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> tile: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            tile[i] = i; SYNC(); data[i] = tile[63 - i];
        }";
    let project = Project::new();
    let run_slang = |sync| {
        project.run_scenario(
            &DISPATCH.scenario(
                project
                    .slang("a.slang", &slang.replace("SYNC", sync))
                    .name(),
            ),
        )
    };
    let run_wgsl = |sync| {
        project.run_scenario(
            &DISPATCH.scenario(project.wgsl("a.wgsl", &wgsl.replace("SYNC", sync)).name()),
        )
    };
    expect_silence(&run_slang("GroupMemoryBarrierWithGroupSync"));
    expect_race(&run_slang("GroupMemoryBarrier"));
    expect_silence(&run_wgsl("workgroupBarrier"));
    expect_race(&run_wgsl("storageBarrier"));
}
