//! Races between the invocations of one command.

use serde_json::json;
use spv_instrument_tests::{Project, feature, require, slang};

use crate::{CHECKS, expect, kernel, notes};

const TWO: &str = "[buffers]\na = { u32 = [1, 2, 3, 4], repeat = 64 }\nb = { size = 1024 }";
const BOTH: &str =
    "bindings = [{ binding = 0, buffer = 'a' }, { binding = 1, buffer = 'b' }]\ndispatch = 2";
const HEAD: &str = "layout(local_size_x = 8) in;
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    uint i = gl_GlobalInvocationID.x;";

fn body(code: &str, bug: u32) -> spv_instrument_tests::Outcome {
    kernel(
        &format!("{HEAD}\nvoid main() {{\n{code}\n}}"),
        TWO,
        BOTH,
        bug,
    )
}

#[test]
fn a_histogram_needs_atomics() {
    let code = "if (BUG == 0) atomicAdd(b[a[i]], 1);\nelse b[a[i]] += 1;";
    expect(&body(code, 0), &[]);
    let found = &expect(&body(code, 1), &["write of b[1] races with a "])[0];
    assert_eq!(
        (
            &found["source"]["line"],
            &found["related"][0]["source"]["line"]
        ),
        (&json!(8), &json!(8))
    );
    assert_eq!(
        (&found["values"]["index"], &found["values"]["offset"]),
        (&json!(1), &json!(4))
    );
    assert_ne!(found["invocation"], found["values"]["other_invocation"]);
    assert!(notes(found).contains("byte 4 of buffer `b`"), "{found}");
}

#[test]
fn a_filter_cannot_run_in_place() {
    let code = "uint sum = 0;\nfor (uint k = 0; k < 3; k++) sum += a[i + k];\nif (BUG == 0) b[i] = sum;\nelse a[i] = sum;";
    expect(&body(code, 0), &[]);
    let found = &expect(
        &body(code, 1),
        &["write of a[1] races with a read by invocation (0, 0, 0)"],
    )[0];
    assert_eq!(
        (&found["source"]["line"], &found["values"]["other_line"]),
        (&json!(10), &json!(8))
    );
}

#[test]
fn a_barrier_orders_only_its_own_workgroup() {
    let code = "b[i] = i;\nif (BUG != 1) { memoryBarrierBuffer(); barrier(); }\na[i] = b[i ^ (BUG == 2 ? 8 : 1)];";
    expect(&body(code, 0), &[]);
    assert!(
        notes(&expect(&body(code, 1), &["write of b[0] races with a read"])[0])
            .contains("in one workgroup")
    );
    assert!(
        notes(&expect(&body(code, 2), &["write of b[0] races with a read"])[0])
            .contains("different workgroups")
    );
}

#[test]
fn equal_stores_are_a_warning_unless_any_differs() {
    let code = "if (BUG == 0) atomicOr(b[0], 1); else b[0] = BUG == 2 && i == 5 ? 2 : 1;";
    expect(&body(code, 0), &[]);
    assert_eq!(
        expect(&body(code, 1), &["stores the same value"])[0]["severity"],
        "warning"
    );
    assert_eq!(
        expect(&body(code, 2), &["races with a write"])[0]["severity"],
        "error"
    );
}

#[test]
fn a_plain_read_races_with_an_atomic() {
    expect(&body("atomicAdd(b[0], 1); a[i] = b[BUG ^ 1];", 0), &[]);
    expect(
        &body("atomicAdd(b[0], 1); a[i] = b[BUG ^ 1];", 1),
        &["read of b[0] races with an atomic update"],
    );
}

#[test]
fn members_components_and_padding_are_separate_bytes() {
    let source = "layout(local_size_x = 2) in;
        struct P { vec3 at; float mass; };
        layout(binding = 0) buffer A { P ps[]; };
        void main() {
            if (gl_LocalInvocationIndex == 0) ps[gl_WorkGroupID.x].at = vec3(1);
            else if (BUG == 0) ps[gl_WorkGroupID.x].mass = 2;
            else ps[gl_WorkGroupID.x].at.z = 2;
        }";
    expect(&kernel(source, TWO, BOTH, 0), &[]);
    expect(
        &kernel(source, TWO, BOTH, 1),
        &["write of ps[0].at.z races with a write"],
    );
}

#[test]
fn memory_counts_and_not_the_descriptor() {
    let source = format!("{HEAD} void main() {{ b[i] = a[i + 65]; }}");
    let step = |offset| {
        format!(
            "bindings = [{{ binding = 0, buffer = 'a' }}, {{ binding = 1, buffer = 'a', range = 64, dynamic_offset = {offset} }}]\ndispatch = 2"
        )
    };
    expect(&kernel(&source, TWO, &step(512), 0), &[]);
    let found = &expect(
        &kernel(&source, TWO, &step(256), 0),
        &["write of b[1] races with a read"],
    )[0];
    assert_eq!(found["values"]["offset"], 260);
}

#[test]
fn an_address_and_a_texel_buffer_reach_the_same_bytes() {
    require!(feature("bufferDeviceAddress"));
    let source = "#extension GL_EXT_buffer_reference : require
        layout(local_size_x = 8) in;
        layout(buffer_reference) buffer Words { uint at[]; };
        layout(push_constant) uniform P { Words words; };
        layout(binding = 0, r32ui) uniform uimageBuffer texels;
        void main() { uint i = gl_GlobalInvocationID.x; words.at[i] = imageLoad(texels, int(i + BUG)).x + 1; }";
    let step = "bindings = { binding = 0, buffer = 'a' }\npush_constants = { address = 'a' }\ndispatch = 2";
    expect(&kernel(source, TWO, step, 0), &[]);
    let found = &expect(
        &kernel(source, TWO, step, 1),
        &["write of words.at[_] races with a read"],
    )[0];
    assert!(
        notes(found).contains("byte 4 of buffer `a`, in element 1")
            && notes(found).contains("texels at texel 1"),
        "{found}"
    );
}

#[test]
fn storage_images_race_by_texel_also_through_functions() {
    let source = "layout(local_size_x = 4, local_size_y = 4) in;
        layout(binding = 0, r32f) uniform image2D from;
        layout(binding = 1) writeonly uniform image2D to;
        void put(writeonly image2D target, ivec2 at, vec4 value) { imageStore(target, at, value); }
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            put(to, at, imageLoad(from, at + ivec2(0, BUG)) + at.x);
        }";
    let resources = "[images]\npicture = { format = 'R32_SFLOAT', size = [6, 6], layers = 2 }";
    let step = |layer| {
        format!(
            "bindings = [{{ binding = 0, image = 'picture' }}, {{ binding = 1, image = 'picture', layer = {layer} }}]\ndispatch = [2, 2]"
        )
    };
    expect(&kernel(source, resources, &step(0), 0), &[]);
    expect(&kernel(source, resources, &step(1), 1), &[]);
    // These meet only outside the image.
    expect(&kernel(source, resources, &step(0), 6), &[]);
    let found = &expect(
        &kernel(source, resources, &step(0), 1),
        &["at (0, 1) races with a read by invocation (0, 0, 0)"],
    )[0];
    assert!(
        notes(found).contains("texel (0, 1) of image `picture`"),
        "{found}"
    );
}

#[test]
fn handing_data_over_through_atomics_is_no_race() {
    let look_back = "layout(local_size_x = 4) in;
        layout(binding = 0) coherent buffer A { uint sums[]; };
        layout(binding = 1) coherent buffer B { uint ticket, flags[]; };
        shared uint part, before;
        void main() {
            if (gl_LocalInvocationIndex == 0) {
                part = atomicAdd(ticket, 1);
                while (part > 0 && atomicOr(flags[part - 1], 0) == 0) {}
                memoryBarrierBuffer();
                before = part > 0 ? sums[part - 1] : 0;
                sums[part] = before + 4;
                memoryBarrierBuffer();
                atomicExchange(flags[part], 1);
            }
            barrier();
            sums[64 + (BUG == 1 ? 0 : 4 * part) + gl_LocalInvocationIndex] = before;
        }";
    let step =
        "bindings = [{ binding = 0, buffer = 'a' }, { binding = 1, buffer = 'b' }]\ndispatch = 4";
    expect(&kernel(look_back, TWO, step, 0), &[]);
    // Nothing is released after this store, so it is still judged.
    expect(
        &kernel(look_back, TWO, step, 1),
        &["write of sums[64] races with a write"],
    );

    let last_one_sums = "b[1 + i] = i; memoryBarrierBuffer();\nif (atomicAdd(b[0], 1) == 15) { memoryBarrierBuffer(); for (uint k = 0; k < 16; k++) a[0] += b[1 + k]; }";
    expect(&body(last_one_sums, 0), &[]);
    expect(
        &body(&last_one_sums.replace("memoryBarrierBuffer();", ""), 0),
        &["write of b[1] races"],
    );
}

#[test]
fn a_subgroup_barrier_orders_its_subgroup() {
    let source = "#extension GL_KHR_shader_subgroup_basic : require
        layout(local_size_x = 256) in;
        layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint b[]; };
        void main() { uint i = gl_LocalInvocationIndex; b[i] = i; subgroupBarrier(); a[i] = b[i ^ (BUG == 1 ? 128 : 1)]; }";
    expect(&kernel(source, TWO, &BOTH.replace("= 2", "= 1"), 0), &[]);
    expect(
        &kernel(source, TWO, &BOTH.replace("= 2", "= 1"), 1),
        &["races with a read"],
    );
}

#[test]
fn fragments_race_across_pixels_and_overlapping_triangles() {
    let project = Project::new();
    project.write("t.vert", "#version 460\nvoid main() { uint v = gl_VertexIndex; gl_Position = vec4(v == 1 ? 3 : -1, v == 2 ? 3 : -1, 0.25 * gl_InstanceIndex, 1); }");
    project.write("t.frag", "#version 460\nlayout(binding = 0) buffer B { uint b[]; };\nvoid main() { b[uint(gl_FragCoord.x) + ROW * uint(gl_FragCoord.y)] += 1; if (gl_FragCoord.x < 2) discard; }");
    let run = |row, instances| {
        let step = format!(
            "shaders = ['t.vert', 't.frag']\ndefines = {{ ROW = {row} }}\nsize = [4, 4]\nbindings = {{ binding = 0, buffer = 'b' }}\ndraw = {{ count = 3, instances = {instances} }}"
        );
        project.run_scenario(&format!("{CHECKS}\n{TWO}\n[[step]]\n{step}"))
    };
    expect(&run(4, 1), &[]);
    expect(&run(3, 1), &["write of b[3] races with a "]);
    expect(&run(4, 2), &["write of b[0] races with a "]);
}

#[test]
fn slang_and_wgsl_are_checked_too() {
    let project = Project::new();
    let run = |file: &str, source: String| {
        project.write(file, source);
        project.run_scenario(&format!(
            "{CHECKS}\n{TWO}\n[[step]]\nshaders = '{file}'\n{BOTH}"
        ))
    };
    let wgsl = |distance| {
        format!(
            "@group(0) @binding(0) var<storage, read_write> a: array<u32>;\n@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {{ a[id.x] = a[id.x + {distance}u] + 1u; }}"
        )
    };
    expect(&run("k.wgsl", wgsl(16)), &[]);
    expect(&run("k.wgsl", wgsl(1)), &["races with a read"]);
    require!(slang());
    let source = |distance| {
        format!(
            "RWStructuredBuffer<uint> a;\n[shader(\"compute\")] [numthreads(8, 1, 1)] void main(uint3 id: SV_DispatchThreadID) {{ a[id.x] = a[id.x + {distance}] + 1; }}"
        )
    };
    expect(&run("k.slang", source(16)), &[]);
    expect(
        &run("k.slang", source(1)),
        &["write of a[1] races with a read"],
    );
}

#[test]
fn past_the_bound_a_run_is_incomplete_and_never_wrong() {
    let project = Project::new();
    project.write("k.comp", format!("#version 460\n{HEAD} void main() {{ if (WRITES == 1 || i == 0) b[i] = a[i]; else if (a[i] == 7) b[0] = 1; }}"));
    let run = |writes| {
        let buffers =
            "[buffers]\na = { size = 1048576 }\nb = { size = 1048576, uninitialized = true }";
        let step = format!("[[step]]\nshaders = 'k.comp'\ndefines = {{ WRITES = {writes} }}\n");
        let swapped = "bindings = [{ binding = 0, buffer = 'b' }, { binding = 1, buffer = 'a' }]\ndispatch = 32768";
        let second = if writes == 1 {
            format!("{step}{swapped}")
        } else {
            String::new()
        };
        let scenario = format!(
            "{CHECKS}\n{buffers}\n{step}{}\n{second}",
            BOTH.replace("= 2", "= 32768")
        );
        project.run_scenario_with(&scenario, &["--shadow-bytes", "8000000"])
    };
    let outcome = run(1);
    assert!(
        outcome
            .expect_status(3)
            .expect_stdout(&["shadow memory is full; raise --shadow-bytes"])
            .findings()
            .is_empty(),
        "{outcome}"
    );
    // Reads of memory that nothing writes are sampled, and lose nothing.
    expect(&run(0), &[]);
}

/// glslang makes an `OpCopyLogical` of this assignment, whose parts Mesa cannot extract.
#[test]
fn a_struct_that_changes_its_layout_can_be_stored() {
    let project = spv_instrument_tests::Project::new();
    project.write(
        "a.comp",
        "#version 450
        struct Inner { vec4 v; };
        struct Outer { Inner one; Inner more[2]; };
        layout(binding = 0) buffer B { Outer stored; };
        void main() { Outer own = stored; own.one.v.x += 1 + gl_WorkGroupID.x; stored = own; }",
    );
    let run = |groups| {
        project.run_scenario(&format!("checks = 'all'\nbuffers.b.size = 48\n[[step]]\nshaders = 'a.comp'\nbindings = {{ binding = 0, buffer = 'b' }}\ndispatch = {groups}"))
    };
    run(1).expect_clean();
    run(2).expect_status(1).expect_stdout(&["races with"]);
}
