//! `non-uniform`.

use serde_json::{Value, json};
use spv_instrument_tests::{Project, Target, Twins, feature, require, slang};

use crate::{COVER, kernel, push};

const CHECK: &str = "non-uniform";
const SAYS: &str = "is not marked as non-uniform";
const RESOURCES: &str = "[buffers]\nout = { size = 1024 }\none = { u32 = [1, 1, 1, 1] }\n[images]\nred = { size = [1, 1], clear = [1, 0, 0, 1] }";

fn dispatch(key: &str, name: &str) -> String {
    format!(
        "dispatch = 1\nbindings = [{{ binding = 0, buffer = 'out' }}, {{ binding = 1, {key} = ['{name}', '{name}'] }}]"
    )
}

/// The index is `id & n`, so it varies only if `n` is 1.
fn twins(step: &str, is_marked: bool, run: impl FnOnce(Twins<'_>) -> Vec<Value>) -> Vec<Value> {
    let (uniform, varying) = (push(0), push(1));
    let (good, bad) = ([&*uniform, &*varying], [(&*varying, CHECK, SAYS)]);
    run(Twins {
        resources: RESOURCES,
        step,
        good: &good[..1 + usize::from(is_marked)],
        bad: &bad[usize::from(is_marked)..],
    })
}

#[test]
fn each_kind_of_descriptor_needs_the_mark() {
    require!(
        feature("shaderStorageBufferArrayNonUniformIndexing"),
        feature("shaderSampledImageArrayNonUniformIndexing")
    );
    for (step, declaration, access) in [
        (
            dispatch("buffers", "one"),
            "buffer B { uint x; } all[2];",
            "all[I].x",
        ),
        (
            dispatch("buffers", "one"),
            "buffer B { uint x; } all[2];",
            "atomicAdd(all[I].x, 0)",
        ),
        (
            dispatch("buffers", "one"),
            "uniform B { uint x; } all[2];",
            "all[I].x",
        ),
        (
            dispatch("images", "red"),
            "uniform sampler2D all[2];",
            "uint(textureLod(all[I], vec2(0), 0).x)",
        ),
        (
            dispatch("images", "red"),
            "uniform sampler2D all[2];",
            "textureSize(all[I], 0).x",
        ),
        (
            dispatch("images", "red"),
            "uniform sampler2D all[2]; uint size(sampler2D s) { return textureSize(s, 0).x; }",
            "size(all[I])",
        ),
    ] {
        for index in ["id & n", "nonuniformEXT(id & n)"] {
            let code = format!(
                "layout(binding = 1) {declaration} void main() {{ result[id] = {}; }}",
                access.replace('I', index)
            );
            let source = format!(
                "#extension GL_EXT_nonuniform_qualifier : require\n{}",
                kernel(4, &code)
            );
            for finding in twins(&step, index.len() > 6, |twins| {
                twins.glsl(&[("bug.comp", &source)])
            }) {
                let values = &finding["values"];
                assert_eq!(
                    [
                        &values["index"],
                        &values["other_index"],
                        &values["other_invocation"]
                    ],
                    [&json!(1), &json!(0), &json!([0, 0, 0])]
                );
                assert!(
                    finding["notes"].to_string().contains("nonuniformEXT()"),
                    "{finding}"
                );
            }
        }
    }
}

#[test]
fn a_module_of_vulkan_1_0_is_checked_where_the_device_is_known() {
    let project = Project::targeting(Target::Vulkan10);
    let code = "layout(binding = 1) buffer B { uint x; } all[2]; void main() { result[id] = all[id & n].x; }";
    let shader = project.glsl("bug.comp", &format!("#version 450\n{}", kernel(4, code)));
    assert_eq!(
        shader.instrument(&[]).validate().manifest()["skipped"][0]["check"],
        CHECK
    );
    let step = format!(
        "{RESOURCES}\n[[step]]\nshaders = ['bug.comp.spv']\n{}\n{}",
        dispatch("buffers", "one"),
        push(1)
    );
    project.run_scenario(&step).expect_finding(CHECK);
}

#[test]
fn helpers_beyond_the_edge_do_not_count() {
    let fragment = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        layout(binding = 0) uniform sampler2D all[2];
        layout(push_constant) uniform Push { uint n; };
        void main() { color = texture(all[uint(gl_FragCoord.x >= n)], uv); }";
    let step = "size = [3, 3]\ndraw = { count = 3 }\nbindings = [{ binding = 0, images = ['red', 'red'] }]";
    Twins {
        resources: RESOURCES,
        step,
        good: &[&push(3)],
        bad: &[(&push(1), CHECK, SAYS)],
    }
    .glsl(&[COVER, ("bug.frag", fragment)]);
}

#[test]
fn an_index_that_is_uniform_in_each_subgroup_gets_no_code() {
    let code = "layout(binding = 1) readonly buffer B { uint x; } all[2];
        void main() {
            uint chosen = all[0].x + gl_WorkGroupID.x;
            if (id > n) return;
            for (uint i = 0; i < n; i++) result[id] += all[i].x + all[chosen].x + all[subgroupBroadcastFirst(id)].x;
        }";
    let project = Project::new();
    let shader = project.glsl(
        "a.comp",
        &format!(
            "#version 460\n#extension GL_KHR_shader_subgroup_ballot : require\n{}",
            kernel(4, code)
        ),
    );
    let manifest = shader.instrument(&["--checks", CHECK]).manifest();
    assert_eq!(
        (&manifest["sites"], &manifest["proven"][CHECK]),
        (&json!([]), &json!(3))
    );
}

#[test]
fn slang_needs_the_mark_and_naga_sets_it() {
    require!(
        slang(),
        feature("shaderSampledImageArrayNonUniformIndexing")
    );
    let (project, step) = (Project::new(), dispatch("images", "red"));
    for index in ["id & n", "NonUniformResourceIndex(id & n)"] {
        let source = format!(
            "[[vk::binding(0)]] RWStructuredBuffer<uint> result; [[vk::binding(1)]] Texture2D all[2];
            [shader(\"compute\")] [numthreads(4, 1, 1)] void main(uint id : SV_GroupIndex, uniform uint n) {{
                result[id] = uint(all[{index}].Load(int3(0)).x);
            }}"
        );
        for finding in twins(&step, index.len() > 6, |twins| {
            twins.run(&project, &[project.slang("bug.slang", &source)])
        }) {
            assert!(
                finding["notes"]
                    .to_string()
                    .contains("put NonUniformResourceIndex()"),
                "{finding}"
            );
        }
    }
    let wgsl = "enable wgpu_binding_array;
        @group(0) @binding(0) var<storage, read_write> result: array<u32>;
        @group(0) @binding(1) var table: binding_array<texture_2d<f32>, 2>;
        var<immediate> n: u32;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) id: u32) {
            result[id] = u32(textureLoad(table[id & n], vec2(0), 0).x);
        }";
    twins(&step, true, |twins| {
        twins.run(&project, &[project.wgsl("fine.wgsl", wgsl)])
    });
}
