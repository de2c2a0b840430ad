//! The functions that cooperative matrix operations call. No software driver has tensor
//! addressing, so these tests read the instrumented module.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, Project, Shader, Target, current_tools, require};

fn decoding<'p>(project: &'p Project, build: Build, body: &str) -> Shader<'p> {
    let source = format!(
        "#version 460
        #extension GL_EXT_buffer_reference : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_NV_cooperative_matrix2 : require
        layout(binding = 0) buffer Data {{ uint data[]; }};
        layout(buffer_reference, buffer_reference_align = 4) buffer Block {{ float at[4]; }};
        float decode(const in Block block, const in uint which[2], const in uint within[2]) {{ {body} }}
        void main() {{
            coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
            coopMatLoadTensorNV(m, data, 0, createTensorLayoutNV(2), decode);
        }}"
    );
    project.glsl_as(build, "decode.comp", &source)
}

#[track_caller]
fn assert_parameter_is_skipped(manifest: &Value) {
    let places = manifest["skipped"].as_array().unwrap().iter();
    let opcodes: Vec<_> = places.map(|it| &it["instruction"]["opcode"]).collect();
    assert_eq!(json!(opcodes), json!(["OpFunctionParameter"]));
}

#[test]
fn a_decode_functions_block_is_listed_and_left_alone() {
    require!(current_tools());
    let project = Project::targeting(Target::Vulkan13);
    for build in [Build::Plain, Build::Optimised] {
        let shader = decoding(&project, build, "return block.at[0] + block.at[within[1]];");
        let checked = shader.instrument(&["--checks", "device-address"]);
        assert_eq!(checked.bytes(), shader.bytes());
        assert_parameter_is_skipped(&checked.manifest());
    }
}

#[test]
fn a_copy_of_the_blocks_pointer_passes_every_access() {
    require!(current_tools());
    let project = Project::targeting(Target::Vulkan13);
    let body = "Block copy = block; return copy.at[within[1]];";
    let checked =
        decoding(&project, Build::Plain, body).instrument(&["--checks", "device-address"]);
    assert!(checked.validate().disassemble().contains("open_window"));
    assert_parameter_is_skipped(&checked.manifest());
}
