//! Shaders that `IN OUT` instrumented for the address route.

use spv_instrument_tests::{Build, Project, Target, feature, require, satisfied, slang};

const COPY: &str = "#version 450
    layout(push_constant) uniform Push { uint first; uint index; uvec2 last; };
    layout(binding = 0) buffer Out { uint words[]; };
    void main() { words[index] = first + last.x + last.y; }";

fn scenario(shader: &str, index: u32, expected: &str) -> String {
    format!(
        "[buffers]\nout = {{ size = 8 }}\n[[step]]\nshaders = '{shader}'\ndispatch = 1
        bindings = [{{ binding = 0, buffer = 'out' }}]
        push_constants = {{ u32 = [100, {index}, 20, 3] }}
        expect = {{ buffer = 'out', u32 = {expected} }}"
    )
}

#[test]
fn the_address_can_lie_beyond_the_shaders_constants_or_among_them() {
    for target in [Target::Vulkan10, Target::Vulkan12] {
        let project = Project::targeting(target);
        let original = project.glsl("copy.comp", COPY);
        for offset in [120, 8, 0] {
            let shader =
                original.instrument(&["--route=address", &format!("--push-offset={offset}")]);
            let manifest = shader.validate().manifest();
            assert_eq!(
                manifest["route"],
                serde_json::json!({ "kind": "address", "push_offset": offset })
            );
            assert!(manifest["set"].is_null() && !shader.disassemble().contains("DescriptorSet 7"));
            project
                .run_scenario(&scenario(shader.name(), 1, "[0, 123]"))
                .expect_clean();
            project
                .run_scenario(&scenario(shader.name(), 2, "[0, 0]"))
                .expect_finding("buffer-bounds");
        }
    }
}

#[test]
fn displaced_constants_of_every_type_keep_their_values() {
    let cases = [
        (
            "",
            "",
            "float a; layout(row_major) mat2 m;",
            "m[1][0] + 10 * m[0][a > 0 ? 1 : 0]",
            "{ f32 = [1, 0, 1, 2, 3, 4] }",
            32,
        ),
        (
            "",
            "struct Pair { int x; float y; };",
            "uint a; Pair pairs[2];",
            "pairs[a].x + pairs[0].y",
            "[{ u32 = [1, 0] }, { f32 = 5 }, { u32 = [7, 0] }]",
            12,
        ),
        (
            "shaderInt64",
            "#extension GL_ARB_gpu_shader_int64 : require",
            "uint64_t a; uint64_t b;",
            "(b >> 32) + a",
            "{ u32 = [1, 0, 0, 8] }",
            9,
        ),
        (
            "storagePushConstant16",
            "#extension GL_EXT_shader_16bit_storage : require",
            "uvec2 a; f16vec2 h; int16_t s[2];",
            "vec2(h).y + int(s[a.x]) + 10",
            "[{ u32 = [1, 0] }, { f16 = [1, 4] }, { i16 = [9, -2] }]",
            12,
        ),
        (
            "shaderInt8",
            "#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require",
            "uvec2 a; u8vec4 b;",
            "b.y + b[a.x]",
            "[{ u32 = [3, 0] }, { u8 = [1, 2, 3, 4] }]",
            6,
        ),
    ];
    for (needed, head, members, value, data, expected) in cases {
        if !needed.is_empty() && !satisfied(feature(needed))
            || needed == "shaderInt8" && !satisfied(feature("storagePushConstant8"))
        {
            continue;
        }
        for build in [Build::DebugInfo, Build::Optimised] {
            let project = Project::new();
            let source = format!(
                "#version 450\n{head}
                layout(push_constant) uniform Push {{ {members} }};
                layout(binding = 0) buffer Out {{ uint word; }};
                void main() {{ word = uint({value}); }}"
            );
            let shader = project
                .glsl_as(build, "types.comp", &source)
                .instrument(&["--route=address", "--push-offset=8"]);
            shader.validate();
            project
                .run_scenario(&format!(
                    "[buffers]\nout = {{ size = 4 }}\n[[step]]\nshaders = '{}'\ndispatch = 1
                bindings = [{{ binding = 0, buffer = 'out' }}]\npush_constants = {data}
                expect = {{ buffer = 'out', u32 = {expected} }}",
                    shader.name()
                ))
                .expect_clean();
        }
    }
}

#[test]
fn a_block_that_is_loaded_whole_is_rebuilt() {
    require!(slang());
    let project = Project::new();
    let source = "struct Push { uint first; uint index; uint2 last; };
        [[vk::push_constant]] ConstantBuffer<Push> push;
        [[vk::binding(0)]] RWStructuredBuffer<uint> words;
        [noinline] uint sum(Push all) { return all.first + all.last.x + all.last.y; }
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main() { words[push.index] = sum(push); }";
    let original = project.slang("copy.slang", source);
    project
        .run_scenario(&scenario(original.name(), 1, "[0, 123]"))
        .expect_clean();
    let shader = original.instrument(&["--route=address", "--push-offset=8"]);
    project
        .run_scenario(&scenario(shader.validate().name(), 1, "[0, 123]"))
        .expect_clean();
}

#[test]
fn options_that_contradict_the_route_are_refused() {
    let project = Project::new();
    project.glsl("copy.comp", COPY);
    for (options, message) in [
        (&["--push-offset=8"][..], "needs --route address"),
        (&["--route=address", "--set=1"], "reserves no set"),
        (&["--route=address", "--push-offset=4"], "multiple of 8"),
    ] {
        project
            .cli(&[&["copy.comp.spv", "out.spv"], options].concat())
            .expect_refusal(&[message]);
    }
}
