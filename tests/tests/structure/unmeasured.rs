//! Accesses that no check can follow are listed by each check that they concern.

use spv_instrument_tests::{Project, Target, current_tools, require};

/// The check and opcode of each place in `body` that `checks` skip.
fn skipped(checks: &str, body: &str) -> Vec<String> {
    let source = format!(
        "#version 460
        #extension GL_EXT_buffer_reference : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_NV_cooperative_matrix2 : require
        #extension GL_NV_cooperative_vector : require
        layout(binding = 0) buffer Data {{ uint offset; float data[]; }};
        layout(buffer_reference) buffer Far {{ float data[]; }};
        layout(push_constant) uniform Push {{ Far far; }};
        shared float tile[64];
        void main() {{ {body} }}"
    );
    let project = Project::targeting(Target::Vulkan13);
    let checked = project
        .glsl("test.comp", &source)
        .instrument(&["--checks", checks]);
    let manifest = checked.validate().manifest();
    let places = manifest["skipped"].as_array().unwrap().iter();
    places
        .map(|place| [&place["check"], &place["instruction"]["opcode"]])
        .map(|names| names.map(|name| name.as_str().unwrap()).join(" "))
        .collect()
}

#[test]
fn cooperative_vectors() {
    require!(current_tools());
    let body = "coopvecNV<float, 8> v;
        coopVecLoadNV(v, far.data, offset);
        coopVecStoreNV(v, tile, offset);
        offset = uint(tile[0]);
        coopVecStoreNV(v, data, offset);";
    assert_eq!(
        skipped("device-address,nan-output,shared-race", body),
        [
            "device-address OpCooperativeVectorLoadNV",
            "nan-output OpCooperativeVectorStoreNV",
            "shared-race OpCooperativeVectorStoreNV",
            "shared-race OpLoad",
        ]
    );
}

#[test]
fn a_matrix_that_is_stored_through_a_tensor_layout() {
    require!(current_tools());
    let body = "coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
        coopMatStoreTensorNV(m, data, 0, createTensorLayoutNV(2));";
    assert_eq!(
        skipped("nan-output", body),
        ["nan-output OpCooperativeMatrixStoreTensorNV"]
    );
}
