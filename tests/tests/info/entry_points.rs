//! What each entry point needs.

use serde_json::json;

use crate::*;

#[test]
fn a_kernel_has_a_workgroup_shared_memory_and_descriptors() {
    let project = Project::new();
    let source = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 8, local_size_y = 4) in;
        layout(set = 1, binding = 2) buffer Data { float v[]; } data;
        layout(binding = 0) uniform sampler2D maps[3];
        layout(binding = 1, r32f) uniform image2D all[];
        shared float tile[8][4];
        void main() {
            tile[0][1] = textureLod(maps[1], vec2(0), 0).x;
            data.v[0] = imageLoad(all[gl_WorkGroupID.x], ivec2(0)).x;
        }";
    let shader = project.glsl("k.comp", source);
    let expected = [
        "Stage = compute",
        "WorkgroupSize = 8x4x1",
        "SharedMemoryBytes = 128",
        "Descriptors = 3",
        "combined image sampler 'maps' at set 0, binding 0, an array of 3",
        "storage image 'all' at set 0, binding 1, a runtime-sized array",
        "storage buffer 'data' at set 1, binding 2",
        "VertexInputs = 0",
        "CallDepth = 0",
    ];
    let expected = expected.map(|text| format!(": remark: in entry point 'main', {text}\n"));
    info(&project, &shader, &[]).expect_stdout(&expected.each_ref().map(String::as_str));

    let entry = &json(&project, &shader, &[]).of_kind("entry-point")[0];
    assert_eq!(
        (&entry["workgroup_size"], &entry["shared_memory_bytes"]),
        (&json!([8, 4, 1]), &json!(128))
    );
    assert_eq!(
        entry["descriptors"][2],
        json!({ "name": "data", "set": 1, "binding": 2, "type": "storage buffer", "count": 1 })
    );
}

#[test]
fn only_a_vertex_shader_has_vertex_inputs() {
    let project = Project::new();
    let inputs =
        "#version 450\nlayout(location = 0) in vec4 corner; layout(location = 2) in mat4 model;";
    let shader = project.glsl(
        "a.vert",
        &format!("{inputs} void main() {{ gl_Position = model * corner; }}"),
    );
    let outcome = info(&project, &shader, &[]);
    outcome.expect_stdout(&[
        "Stage = vertex",
        "VertexInputs = 2",
        "vertex input 'corner' at location 0",
        "vertex input 'model' at locations 2 to 5",
    ]);
    assert!(!outcome.stdout.contains("WorkgroupSize"));

    let shader = project.glsl(
        "a.frag",
        &format!("{inputs} void main() {{ gl_FragDepth = (model * corner).x; }}"),
    );
    info(&project, &shader, &[]).expect_stdout(&["Stage = fragment", "VertexInputs = 0"]);
}

#[test]
fn a_matrix_operations_callback_is_reached() {
    spv_instrument_tests::require!(spv_instrument_tests::current_tools());
    let project = Project::targeting(spv_instrument_tests::Target::Vulkan13);
    let source = "#version 450
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_NV_cooperative_matrix2 : require
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer B { float v[]; };
        float scale(const in uint row, const in uint column, const in float x) { return x * v[row]; }
        void main() {
            coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
            coopMatPerElementNV(m, m, scale);
        }";
    let shader = project.glsl("k.comp", source);
    shader.instrument(&[]).validate();
    info(&project, &shader, &["--sites"]).expect_stdout(&[
        "CallDepth = 1",
        "in function 'scale', site 0, buffer-bounds",
    ]);
}
