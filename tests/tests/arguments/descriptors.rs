//! `descriptor`: slots that were never written, and views that do not fit.

use serde_json::json;
use spv_instrument_tests::{DriverBug, Project, extension, feature, free_of, require, slang};

use crate::Twins;

const CHECK: &str = "descriptor";
const NEVER: &str = "but that descriptor was never written";

const HEAD: &str = "#extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 0) buffer Out { uint result; };
    layout(push_constant) uniform Push { uint i; };
    ";

const RESOURCES: &str = "[buffers]
    out = { u32 = [99] }
    seven = { u32 = [7, 7, 7, 7] }
    [images]
    seven = { format = 'R32_UINT', size = [1, 1], u32 = [7] }
    signed = { format = 'R32_SINT', size = [1, 1], i32 = [7] }
    white = { size = [1, 1], clear = [1, 1, 1, 1] }
    layered = { size = [1, 1], layers = 2, clear = [1, 1, 1, 1] }
    solid = { size = [1, 1, 1], clear = [1, 1, 1, 1] }
    many = { size = [1, 1], samples = 4, clear = [1, 1, 1, 1] }
    depth = { format = 'D32_SFLOAT', size = [1, 1] }
    [samplers]
    shadow = { compare = 'less' }";

fn step(bindings: &str) -> String {
    format!("dispatch = 1\nbindings = [{{ binding = 0, buffer = 'out' }}, {bindings}]")
}

/// Pushes `i`, and expects `result`.
fn gives(i: u32, result: u32) -> String {
    format!("push_constants = {{ u32 = {i} }}\nexpect = {{ buffer = 'out', u32 = [{result}] }}")
}

/// Element 0 is written, and element 2 is not.
#[track_caller]
fn unwritten(bindings: &str, declarations: &str, expression: &str, subject: &str) {
    let source = format!("{HEAD}{declarations}\nvoid main() {{ result = {expression}; }}");
    let (step, text) = (step(bindings), format!("{subject}, {NEVER}"));
    let twins = Twins {
        resources: RESOURCES,
        step: &step,
        good: &[&gives(0, 7)],
        bad: &[(&gives(2, 0), CHECK, &text)],
    };
    let finding = &twins.glsl(&[("bug.comp", &source)])[0];
    assert_eq!(
        finding["values"],
        json!({ "index": 2, "set": 0, "binding": 1 })
    );
    assert_eq!(finding["vuid"], "VUID-vkCmdDispatch-None-08114");
}

#[test]
fn an_unwritten_slot_of_every_kind_is_found_and_gives_zero() {
    require!(
        free_of(DriverBug::UntakenDescriptor),
        feature("descriptorBindingPartiallyBound"),
        feature("runtimeDescriptorArray")
    );
    let (buffers, images) = (
        "{ binding = 1, buffers = ['seven'], count = 4, partially_bound = true }",
        "{ binding = 1, images = ['seven'], count = 4, partially_bound = true }",
    );
    let texels = "{ binding = 1, buffers = ['seven'], format = 'R32_UINT', count = 4, partially_bound = true }";
    for (bindings, declaration, expression, subject) in [
        (
            buffers,
            "buffer B { uint x; } all[]",
            "all[i].x",
            "read of all[2].x",
        ),
        (
            buffers,
            "buffer B { uint x[]; } all[]",
            "all[i].x.length() * 7 / 4",
            "use of all[2]",
        ),
        (
            buffers,
            "buffer B { uint x; } all[4]",
            "atomicAdd(all[i].x, 0)",
            "atomic on all[2].x",
        ),
        (
            buffers,
            "uniform B { uint x; } all[]",
            "all[i].x",
            "read of all[2].x",
        ),
        (
            images,
            "uniform usampler2D all[]",
            "textureLod(all[nonuniformEXT(i)], vec2(0), 0).x",
            "use of all[2]",
        ),
        (
            images,
            "uniform utexture2D all[]",
            "7 * textureSize(all[i], 0).x",
            "use of all[2]",
        ),
        (
            texels,
            "uniform utextureBuffer all[]",
            "texelFetch(all[i], 0).x",
            "use of all[2]",
        ),
    ] {
        unwritten(
            bindings,
            &format!("layout(binding = 1) {declaration};"),
            expression,
            subject,
        );
    }
    unwritten(
        images,
        "layout(binding = 1, r32ui) uniform uimage2D all[];",
        "imageAtomicAdd(all[i], ivec2(0), 0)",
        "atomic on all[2]",
    );
    unwritten(
        texels,
        "layout(binding = 1, r32ui) uniform uimageBuffer all[];",
        "imageLoad(all[i], 0).x",
        "use of all[2]",
    );
    unwritten(
        "{ binding = 1, samplers = ['nearest'], count = 4, partially_bound = true }, { binding = 2, image = 'seven' }",
        "layout(binding = 1) uniform sampler all[]; layout(binding = 2) uniform utexture2D one;",
        "textureLod(usampler2D(one, all[i]), vec2(0), 0).x",
        "use of all[2]",
    );
}

#[test]
fn a_slot_is_followed_through_functions_and_reported_only_if_used() {
    require!(
        feature("descriptorBindingPartiallyBound"),
        feature("runtimeDescriptorArray")
    );
    let source = format!(
        "{HEAD}layout(binding = 1) uniform usampler2D all[];
        uint fetch(usampler2D t) {{ return texelFetch(t, ivec2(0), 0).x; }}
        uint unless(bool skip, usampler2D t) {{ if (skip) return 5; return fetch(t); }}
        void main() {{ result = unless(i == 3, all[i]); }}"
    );
    let step = step("{ binding = 1, images = ['seven'], count = 4, partially_bound = true }");
    let twins = Twins {
        resources: RESOURCES,
        step: &step,
        good: &[&gives(0, 7), &gives(3, 5)],
        bad: &[(&gives(2, 0), CHECK, NEVER)],
    };
    let finding = &twins.glsl(&[("bug.comp", &source)])[0];
    assert_eq!(
        finding["values"],
        json!({ "index": 2, "set": 0, "binding": 1 })
    );
    assert_eq!(finding["notes"], json!(["set 0, binding 1, element 2"]));
}

#[test]
fn slang_and_naga_are_checked() {
    require!(
        feature("descriptorBindingPartiallyBound"),
        feature("runtimeDescriptorArray"),
        slang()
    );
    let (project, step) = (
        Project::new(),
        step("{ binding = 1, images = ['seven'], count = 4, partially_bound = true }"),
    );
    let twins = Twins {
        resources: RESOURCES,
        step: &step,
        good: &[&gives(0, 7)],
        bad: &[(&gives(2, 0), CHECK, NEVER)],
    };
    let slang = "[[vk::binding(0)]] RWStructuredBuffer<uint> result;
        [[vk::binding(1)]] Texture2D<uint> all[];
        uint fetch(Texture2D<uint> t) { return t.Load(int3(0)); }
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main(uniform uint i) { result[0] = fetch(all[NonUniformResourceIndex(i)]); }";
    twins.run(&project, &[project.slang("bug.slang", slang)]);
    let wgsl = "enable wgpu_binding_array;
        @group(0) @binding(0) var<storage, read_write> result: u32;
        @group(0) @binding(1) var table: binding_array<texture_2d<u32>, 4>;
        var<immediate> i: u32;
        @compute @workgroup_size(1) fn main() { result = textureLoad(table[i], vec2(0), 0).x; }";
    twins.run(&project, &[project.wgsl("bug.wgsl", wgsl)]);
}

#[test]
fn a_bad_index_does_not_fall_back_on_an_unwritten_first_descriptor() {
    require!(
        free_of(DriverBug::UntakenDescriptor),
        feature("descriptorBindingPartiallyBound"),
        feature("runtimeDescriptorArray")
    );

    let bad = [
        (
            &*gives(9, 0),
            "descriptor-index",
            "the array has 4 descriptors",
        ),
        (&gives(0, 0), CHECK, NEVER),
    ];
    for (key, declaration, expression) in [
        (
            "images",
            "uniform usampler2D all[]",
            "textureLod(all[i], vec2(0), 0).x",
        ),
        ("buffers", "uniform B { uint x; } all[]", "all[i].x"),
        ("buffers", "buffer B { uint x[]; } all[]", "all[i].x[1]"),
    ] {
        let step = step(&format!("{{ binding = 1, {key} = [], count = 4 }}"));
        let source = format!(
            "{HEAD}layout(binding = 1) {declaration}; void main() {{ result = {expression}; }}"
        );
        Twins {
            resources: RESOURCES,
            step: &step,
            good: &[],
            bad: &bad,
        }
        .glsl(&[("bug.comp", &source)]);
    }
}

/// Each quad has a good column and a bad one. The good pixels still take the level that their
/// derivatives choose, which is the black one.
#[test]
fn sampling_beside_a_bad_slot_keeps_its_level() {
    require!(
        feature("descriptorBindingPartiallyBound"),
        feature("runtimeDescriptorArray")
    );
    let vertex = "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";
    let fragment = "#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D all[];
        layout(push_constant) uniform Push { uint odd; };
        layout(location = 0) out vec4 color;
        void main() { color = texture(all[nonuniformEXT(uint(gl_FragCoord.x) % 2 * odd)], gl_FragCoord.xy); }";
    Twins {
        resources: "[images]\nlevels = { size = [2, 1], levels = 2, u8 = [255, 0, 0, 255, 255, 0, 0, 255, 0, 0, 0, 255] }",
        step: "draw = { count = 3 }\nsize = [2, 2]\nbindings = [{ binding = 0, images = ['levels', 'levels'], count = 4, partially_bound = true }]",
        good: &["push_constants = { u32 = 1 }\nexpect = { color = [0, 0, 0, 1] }"],
        bad: &[("push_constants = { u32 = 3 }\nexpect = [{ pixel = [0, 0], color = [0, 0, 0, 1] }, { pixel = [1, 0], color = [0, 0, 0, 0] }]", CHECK, NEVER)],
    }
    .glsl(&[("full.vert", vertex), ("bug.frag", fragment)]);
}

#[test]
fn only_the_variable_that_is_accessed_must_fit_the_view() {
    require!(feature("descriptorBindingPartiallyBound"));
    let source = format!(
        "{HEAD}
        layout(binding = 1) uniform texture2D flat_;
        layout(binding = 1) uniform texture2DArray layers;
        layout(binding = 1) uniform texture3D volume;
        layout(binding = 1) uniform texture2DMS samples;
        layout(binding = 1) uniform utexture2D numbers;
        layout(binding = 1) uniform itexture2D signs;
        void main() {{
            if (i == 0) result = uint(texelFetch(flat_, ivec2(0), 0).x);
            if (i == 1) result = uint(texelFetch(layers, ivec3(0), 0).x);
            if (i == 2) result = uint(texelFetch(volume, ivec3(0), 0).x);
            if (i == 3) result = uint(texelFetch(samples, ivec2(0), 0).x);
            if (i == 4) result = texelFetch(numbers, ivec2(0), 0).x;
            if (i == 5) result = texelFetch(signs, ivec2(0), 0).x;
        }}"
    );
    let with = |image: &str, i, result| {
        format!(
            "{}\n{}",
            step(&format!(
                "{{ binding = 1, image = '{image}', partially_bound = true }}"
            )),
            gives(i, result)
        )
    };
    let good = [
        with("white", 0, 1),
        with("layered", 1, 1),
        with("solid", 2, 1),
        with("many", 3, 1),
        with("seven", 4, 7),
        with("signed", 5, 7),
    ];
    let bad = [
        (
            with("layered", 0, 0),
            "the view of image `layered` is a 2D array view, and the shader declares a 2D image",
            "vkCmdDispatch-viewType-07752",
        ),
        (
            with("white", 2, 0),
            "is a 2D view, and the shader declares a 3D image",
            "vkCmdDispatch-viewType-07752",
        ),
        (
            with("many", 0, 0),
            "has 4 samples, and the shader declares one",
            "RuntimeSpirv-samples-08725",
        ),
        (
            with("white", 3, 0),
            "has one sample, and the shader declares several",
            "RuntimeSpirv-samples-08726",
        ),
        (
            with("seven", 0, 0),
            "has format R32_UINT, which holds unsigned integers, and the shader declares floats",
            "vkCmdDispatch-format-07753",
        ),
        (
            with("seven", 5, 0),
            "holds unsigned integers, and the shader declares signed integers",
            "vkCmdDispatch-format-07753",
        ),
    ];
    let steps = bad
        .each_ref()
        .map(|(lines, text, _)| (&**lines, CHECK, *text));
    let twins = Twins {
        resources: RESOURCES,
        step: "",
        good: &good.each_ref().map(|lines| &**lines),
        bad: &steps,
    };
    for (finding, (.., rule)) in twins.glsl(&[("bug.comp", &source)]).iter().zip(bad.iter()) {
        assert_eq!(finding["vuid"], format!("VUID-{rule}"));
    }
}

#[test]
fn a_sampler_must_suit_its_image_whether_or_not_they_are_combined() {
    require!(
        free_of(DriverBug::LinearGather),
        free_of(DriverBug::UntakenAccess)
    );
    for (declarations, [numbers, shadow], bindings) in [
        (
            "layout(binding = 1) uniform usampler2D t; layout(binding = 1) uniform sampler2DShadow d;",
            ["t", "d"],
            "{ binding = 1, image = 'IMAGE', sampler = 'SAMPLER' }",
        ),
        (
            "layout(binding = 1) uniform utexture2D t; layout(binding = 1) uniform texture2D d; layout(binding = 2) uniform sampler s;",
            ["usampler2D(t, s)", "sampler2DShadow(d, s)"],
            "{ binding = 1, image = 'IMAGE' }, { binding = 2, sampler = 'SAMPLER' }",
        ),
    ] {
        let source = format!(
            "{HEAD}{declarations} void main() {{
            if (i == 0) result = textureLod({numbers}, vec2(0.5), 0).x;
            if (i == 1) result = min(1, textureGather({numbers}, vec2(0.5)).x);
            if (i == 2) result = uint(textureLod({shadow}, vec3(0.5), 0));
        }}"
        );
        let bound =
            |image, sampler| step(&bindings.replace("IMAGE", image).replace("SAMPLER", sampler));
        let with =
            |image, sampler, i, result| format!("{}\n{}", bound(image, sampler), gives(i, result));
        let findings = Twins {
            resources: RESOURCES,
            step: "",
            good: &[
                &with("seven", "nearest", 0, 7),
                &with("seven", "linear", 1, 1),
                &with("depth", "shadow", 2, 1),
            ],
            bad: &[
                (
                    &with("seven", "linear", 0, 0),
                    CHECK,
                    "has format R32_UINT, which this device cannot filter linearly",
                ),
                (
                    &with("white", "shadow", 2, 0),
                    CHECK,
                    "has format R8G8B8A8_UNORM, which gives no depth to compare",
                ),
                (
                    &format!(
                        "{}\npush_constants = {{ u32 = 2 }}",
                        bound("depth", "nearest")
                    ),
                    CHECK,
                    "its sampler lacks compareEnable",
                ),
            ],
        }
        .glsl(&[("bug.comp", &source)]);
        assert_eq!(
            Vec::from_iter(findings.iter().map(|finding| &finding["severity"])),
            ["error", "error", "warning"]
        );
    }
}

#[test]
fn a_query_of_an_unwritten_acceleration_structure_finds_nothing() {
    require!(extension("VK_KHR_ray_query"));
    let source = format!("#extension GL_EXT_ray_query : require\n{HEAD}
        layout(binding = 1) uniform accelerationStructureEXT scenes[];
        void main() {{
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scenes[i], gl_RayFlagsOpaqueEXT, 0xff, vec3(0, 0, -3), 0.0, vec3(0, 0, 1), 9.0);
            while (rayQueryProceedEXT(query)) {{}}
            result = rayQueryGetIntersectionTypeEXT(query, true);
        }}");
    Twins {
        resources: &format!("{RESOURCES}\n{}", crate::rays::SCENE),
        step: &step(
            "{ binding = 1, acceleration_structure = 'scene', count = 4, partially_bound = true }",
        ),
        good: &[&gives(0, 1)],
        bad: &[(&gives(2, 0), CHECK, NEVER)],
    }
    .glsl(&[("bug.comp", &source)]);
}
