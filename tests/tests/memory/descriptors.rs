//! `descriptor-index`.

use spv_instrument_tests::{Build, DriverBug, Project, feature, free_of, require, slang};

use crate::planted::{GLSL_HEAD, Planted};

fn buffers() -> Planted<'static> {
    Planted {
        check: "descriptor-index",
        buffers: "a = { u32 = [10] }\nb = { u32 = [11] }",
        bindings: "{ binding = 1, buffers = ['a', 'b'] }",
        good: (1, 11, ""),
        bad: &[2, -1],
        unharmed: "{ buffer = 'a', u32 = [10] }, { buffer = 'b', u32 = [11] }",
        message: ", but the array has 2 descriptors",
        ..Planted::default()
    }
}

fn textures() -> Planted<'static> {
    Planted {
        buffers: "[images]
            a = { format = 'R32_UINT', size = [1, 1], u32 = [10] }
            b = { format = 'R32_UINT', size = [1, 1], u32 = [11] }",
        bindings: "{ binding = 1, images = ['a', 'b'] }",
        unharmed: "",
        message: "textures[#], but the array has 2 descriptors",
        ..buffers()
    }
}

#[test]
fn a_sized_array_of_buffers() {
    require!(feature("shaderStorageBufferArrayDynamicIndexing"));
    let declaration = "layout(binding = 1) buffer Data { uint value; } data[2];";
    let finding = buffers().glsl(&format!(
        "{declaration} void main() {{ args.result = data[args.i].value; }}"
    ));
    assert_eq!(
        finding["message"],
        "read of data[-1].value, but the array has 2 descriptors"
    );
    assert_eq!(finding["vuid"], "VUID-vkCmdDispatch-None-10068");
    let good = (1, 0, "{ buffer = 'b', u32 = [7] }");
    Planted { good, ..buffers() }.glsl(&format!(
        "{declaration} void main() {{ data[args.i].value = 7; }}"
    ));
}

const RUNTIME: &str = "layout(binding = 1) buffer Data { uint values[]; } data[];
    void main() { args.result = data[nonuniformEXT(args.i)].values[0]; }";

#[test]
fn a_runtime_array_has_the_layouts_count() {
    require!(feature("runtimeDescriptorArray"));
    buffers().glsl(RUNTIME);
}

#[test]
fn a_runtime_array_has_the_sets_variable_count() {
    require!(feature("descriptorBindingVariableDescriptorCount"));
    let bindings = "{ binding = 1, buffers = ['a', 'b'], count = 8, variable_count = true }";
    Planted {
        bindings,
        ..buffers()
    }
    .glsl(RUNTIME);
}

/// One lane of four runs, and not the first.
fn choose_in_one_lane(count: &str, index: &str) {
    let main = "layout(local_size_x = 4) in;
        void main() { if (gl_LocalInvocationID.x == 2) args.result =";
    textures().glsl(&format!(
        "layout(binding = 1) uniform usampler2D textures[{count}];
        {main} texelFetch(textures[{index}], ivec2(0), 0).x; }}"
    ));
    buffers().glsl(&format!(
        "layout(binding = 1) buffer Data {{ uint value; }} data[{count}];
        {main} data[{index}].value; }}"
    ));
}

#[test]
fn lanes_that_are_not_running_do_not_choose_the_descriptor() {
    require!(feature("shaderStorageBufferArrayDynamicIndexing"));
    choose_in_one_lane("2", "args.i");
    require!(feature("runtimeDescriptorArray"));
    choose_in_one_lane("", "args.i");
    choose_in_one_lane("", "nonuniformEXT(args.i)");
}

#[test]
fn each_buffer_of_an_array_has_its_own_range() {
    require!(feature("runtimeDescriptorArray"));
    require!(free_of(DriverBug::NonUniformLength));
    let source = "layout(binding = 1) buffer Data { uvec2 values[]; } data[];
        void main() { args.result = data[nonuniformEXT(args.i)].values[1].x; }";
    Planted {
        check: "buffer-bounds",
        buffers: "a = { u32 = [1, 2] }\nb = { u32 = [1, 2, 11, 4] }",
        bad: &[0],
        unharmed: "",
        message: "data[0].values[1].x, but the bound range holds 1 element",
        ..buffers()
    }
    .glsl(source);

    let project = Project::new();
    let text = project
        .glsl("uniformity.comp", &format!("{GLSL_HEAD}{source}"))
        .instrument(&[])
        .disassemble();
    let length = text
        .lines()
        .filter(|line| line.contains("OpArrayLength"))
        .nth(1)
        .unwrap();
    let pointer = length.split_whitespace().nth(4).unwrap();
    assert!(
        text.contains(&format!("OpDecorate {pointer} NonUniform")),
        "{text}"
    );
}

#[test]
fn sampling_gives_zero() {
    require!(feature("shaderSampledImageArrayDynamicIndexing"));
    let source = "layout(binding = 1) uniform usampler2D textures[2];
        void main() { args.result = textureLod(textures[args.i], vec2(0.5), 0).x; }";
    textures().glsl(source);
}

#[test]
fn image_writes_and_atomics_do_not_land_on_the_first() {
    require!(feature("shaderStorageImageArrayDynamicIndexing"));
    let declaration = "layout(binding = 1, r32ui) uniform uimage2D textures[2];";
    let planted = Planted {
        good: (1, 0, "{ image = 'b', u32 = [12] }"),
        unharmed: "{ image = 'a', u32 = [10] }",
        ..textures()
    };
    planted.glsl(&format!(
        "{declaration} void main() {{ imageStore(textures[args.i], ivec2(0), uvec4(12)); }}"
    ));
    planted.glsl(&format!(
        "{declaration} void main() {{ imageAtomicAdd(textures[args.i], ivec2(0), 1); }}"
    ));
}

#[test]
fn a_descriptor_is_followed_through_functions_and_reported_only_if_used() {
    require!(feature("shaderSampledImageArrayDynamicIndexing"));
    let source = "layout(binding = 1) uniform usampler2D textures[2];
        uint fetch(usampler2D t) { return texelFetch(t, ivec2(0), 0).x; }
        uint unless(bool skip, usampler2D t) { if (skip) return 5; return fetch(t); }
        void main() { args.result = unless(args.i == 99, textures[args.i]); }";
    textures().glsl(source);

    let project = Project::new();
    for build in Build::ALL {
        let shader = project.glsl_as(build, "unused.comp", &format!("{GLSL_HEAD}{source}"));
        project
            .run_scenario(&textures().scenario(&[shader], &[(99, 5, "")]))
            .expect_clean();
    }
}

#[test]
fn naga_is_checked() {
    require!(feature("shaderSampledImageArrayNonUniformIndexing"));
    require!(free_of(DriverBug::NagaImageArgument));
    textures().wgsl(
        "enable wgpu_binding_array;",
        "@group(0) @binding(1) var textures: binding_array<texture_2d<u32>, 2>;
         fn fetch(t: texture_2d<u32>) -> u32 { return textureLoad(t, vec2(0), 0).x; }
         @compute @workgroup_size(1) fn main() { args.result = fetch(textures[args.i]); }",
    );
}

#[test]
fn slang_is_checked() {
    require!(feature("shaderSampledImageArrayNonUniformIndexing"));
    require!(slang());
    textures().slang(
        "[[vk::binding(1)]] Texture2D<uint> textures[];
         [shader(\"compute\")] [numthreads(1, 1, 1)]
         void main() { args[0].result = textures[NonUniformResourceIndex(args[0].i)].Load(int3(0)); }",
    );
}
