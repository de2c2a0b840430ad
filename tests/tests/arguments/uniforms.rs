//! `buffer-bounds` on uniform buffers, and the buffer that a range finding names.

use std::sync::LazyLock;

use serde_json::json;
use spv_instrument_tests::{Project, require, slang};

use crate::Twins;

const CHECK: &str = "buffer-bounds";
static RESOURCES: LazyLock<String> = LazyLock::new(|| {
    format!(
        "[buffers]\nout = {{ u32 = [99] }}\ncamera = {{ u32 = {:?} }}",
        [7; 256]
    )
});
const HEAD: &str = "layout(binding = 0) buffer Out { uint result; };\nlayout(push_constant) uniform Push { uint i; };\n";

fn step(range: &str, i: u32, result: u32) -> String {
    format!(
        "dispatch = 1\npush_constants = {{ u32 = {i} }}\nexpect = {{ buffer = 'out', u32 = [{result}] }}
        bindings = [{{ binding = 0, buffer = 'out' }}, {{ binding = 1, buffer = 'camera', {range} }}]"
    )
}

#[test]
fn a_range_must_hold_what_is_read_and_no_more() {
    let source = format!("{HEAD}layout(binding = 1) uniform Camera {{ uvec3 eye; uvec4 lights[8]; uint late; }};
        void main() {{ if (i == 8) result = late; else if (i == 9) result = eye.z; else result = lights[i].w; }}");
    let findings = Twins {
        resources: &RESOURCES,
        step: "",
        good: &[
            &step("range = 148", 8, 7),
            &step("range = 12", 9, 7),
            &step("range = 48, dynamic_offset = 256", 1, 7),
        ],
        bad: &[
            (
                &step("range = 144, offset = 512", 8, 0),
                CHECK,
                "read of late needs 148 bytes, but the bound range holds 144",
            ),
            (
                &step("range = 48, offset = 256, dynamic_offset = 512", 2, 0),
                CHECK,
                "read of lights[2].w, but the bound range holds 2 elements",
            ),
        ],
    }
    .glsl(&[("bug.comp", &source)]);
    assert_eq!(
        findings[0]["vuid"],
        "VUID-vkCmdDispatch-uniformBuffers-06935"
    );
    assert_eq!(
        findings[0]["notes"][1],
        "the bound range is 144 bytes at offset 512 of buffer `camera`"
    );
    assert_eq!(
        findings[1]["notes"][1],
        "the bound range is 48 bytes at offset 768 of buffer `camera`, with a dynamic offset of 512"
    );
    assert_eq!(
        findings[1]["values"],
        json!({ "index": 2, "limit": 2, "set": 0, "binding": 1 })
    );
}

#[test]
fn storage_and_texel_buffers_are_named_too() {
    for (declaration, expression, format) in [
        ("buffer B { uint all[]; }", "all[i]", ""),
        (
            "uniform utextureBuffer all",
            "texelFetch(all, int(i)).x",
            ", format = 'R32_UINT'",
        ),
    ] {
        let source = format!(
            "{HEAD}layout(binding = 1) {declaration}; void main() {{ result = {expression}; }}"
        );
        let range = format!("offset = 256, range = 8{format}");
        let twins = Twins {
            resources: &RESOURCES,
            step: "",
            good: &[&step(&range, 1, 7)],
            bad: &[(&step(&range, 2, 0), CHECK, "holds 2")],
        };
        let findings = twins.glsl(&[("bug.comp", &source)]);
        assert_eq!(
            findings[0]["notes"][1],
            "the bound range is 8 bytes at offset 256 of buffer `camera`"
        );
    }
}

#[test]
fn each_buffer_of_an_array_has_its_own_range_and_name() {
    let source = format!(
        "{HEAD}layout(binding = 1) uniform U {{ uint first, second; }} all[2]; void main() {{ result = all[i].second; }}"
    );
    let gives = |i, result| {
        format!("push_constants = {{ u32 = {i} }}\nexpect = {{ buffer = 'out', u32 = [{result}] }}")
    };
    let findings = Twins {
        resources: &format!("{}\nshort = {{ u32 = [1] }}", *RESOURCES),
        step: "dispatch = 1\nbindings = [{ binding = 0, buffer = 'out' }, { binding = 1, buffers = ['camera', 'short'] }]",
        good: &[&gives(0, 7)],
        bad: &[(&gives(1, 0), CHECK, "read of all[1].second needs 8 bytes")],
    }
    .glsl(&[("bug.comp", &source)]);
    assert_eq!(
        findings[0]["notes"][1],
        "the bound range is 4 bytes at offset 0 of buffer `short`"
    );
}

#[test]
fn slang_and_naga_are_checked() {
    require!(slang());
    let project = Project::new();
    let twins = Twins {
        resources: &RESOURCES,
        step: "",
        good: &[&step("range = 20", 0, 7)],
        bad: &[(&step("range = 16", 0, 0), CHECK, "needs 20 bytes")],
    };
    let slang = "struct Camera { uint4 eye; uint late; };
        [[vk::binding(0)]] RWStructuredBuffer<uint> result;
        [[vk::binding(1)]] ConstantBuffer<Camera> camera;
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main(uniform uint i) { result[i] = camera.late; }";
    twins.run(&project, &[project.slang("bug.slang", slang)]);
    let wgsl = "struct Camera { eye: vec4<u32>, late: u32 }
        @group(0) @binding(0) var<storage, read_write> result: u32;
        @group(0) @binding(1) var<uniform> camera: Camera;
        var<immediate> i: u32;
        @compute @workgroup_size(1) fn main() { result = camera.late + i; }";
    twins.run(&project, &[project.wgsl("bug.wgsl", wgsl)]);
}

#[test]
fn a_vector_that_is_read_word_by_word_is_one_read() {
    let words = [0, 1, 2, 3].map(|n| {
        format!("%p{n} = OpAccessChain %to_word %row %c{n}\n%w{n} = OpLoad %uint %p{n}\n")
    });
    let module = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %in %out
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 16
        OpDecorate %In Block
        OpMemberDecorate %In 0 Offset 0
        OpDecorate %Out Block
        OpMemberDecorate %Out 0 Offset 0
        OpDecorate %in DescriptorSet 0
        OpDecorate %in Binding 0
        OpDecorate %out DescriptorSet 0
        OpDecorate %out Binding 1
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %pair = OpTypeVector %uint 2
        %quad = OpTypeVector %uint 4
        %c0 = OpConstant %uint 0
        %c1 = OpConstant %uint 1
        %c2 = OpConstant %uint 2
        %c3 = OpConstant %uint 3
        %c4 = OpConstant %uint 4
        %words = OpTypeArray %uint %c4
        %In = OpTypeStruct %words
        %Out = OpTypeStruct %quad
        %to_In = OpTypePointer Uniform %In
        %to_words = OpTypePointer Uniform %words
        %to_word = OpTypePointer Uniform %uint
        %to_Out = OpTypePointer StorageBuffer %Out
        %to_quad = OpTypePointer StorageBuffer %quad
        %in = OpVariable %to_In Uniform
        %out = OpVariable %to_Out StorageBuffer
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %start = OpLabel
        %row = OpAccessChain %to_words %in %c0
        {}%low = OpCompositeConstruct %pair %w0 %w1
        %high = OpCompositeConstruct %pair %w2 %w3
        %all = OpCompositeConstruct %quad %low %high
        %result = OpAccessChain %to_quad %out %c0
        OpStore %result %all
        OpReturn
        OpFunctionEnd",
        words.concat()
    );
    let project = spv_instrument_tests::Project::new();
    let shader = project.assemble("k", &module);
    let step = |range: u32, expect: &str| {
        format!(
            "[[step]]\nshaders = '{}'\ndispatch = 1\nexpect = [{expect}]
            bindings = [{{ binding = 0, buffer = 'in', range = {range} }}, {{ binding = 1, buffer = 'out' }}]\n",
            shader.name()
        )
    };
    let scenario = format!(
        "[buffers]\nin = {{ u32 = {:?} }}\nout = {{ size = 16 }}\n",
        Vec::from_iter(1..=16)
    ) + &step(52, "{ buffer = 'out', u32 = [1, 5, 9, 13] }")
        + &step(
            48,
            "{ buffer = 'out', u32 = [1, 5, 0, 0] }, { check = 'buffer-bounds', count = 1, values = { index = 3, limit = 3 } }",
        );
    project.run_scenario(&scenario).expect_status(0);
}
