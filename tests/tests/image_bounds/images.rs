//! Each kind of image and of access.

use serde_json::json;
use spv_instrument_tests::{Project, feature, require, slang};

use crate::{Twins, kernel, run, run_glsl, step};

const CHECK: &str = "image-bounds";

fn twins<'a>(resource: &'a str, inside: [i32; 4], outside: &'a [([i32; 4], &'a str)]) -> Twins<'a> {
    Twins {
        resource,
        inside,
        result: 7,
        outside,
    }
}

const FLAT_BUGS: &[([i32; 4], &str)] = &[
    (
        [4, 0, 1, 0],
        "fetch of tex at (4, 0), but level 1 is (4, 2) in size",
    ),
    ([0, 4, 0, 0], "at (0, 4), but level 0 is (8, 4)"),
    ([-1, 0, 0, 0], "at (-1, 0)"),
    (
        [0, 0, 3, 0],
        "fetch of tex at level 3, but the view has 3 levels",
    ),
    ([9, 9, -1, 0], "at level -1"),
];

#[test]
fn fetches_are_checked_by_level_layer_and_offset() {
    run_glsl(
        CHECK,
        &[
            (
                "layout(binding = 1) uniform usampler2D tex;",
                "result = texelFetch(tex, n.xy, n.z).x;",
                twins(
                    "image = 'flat', sampler = 'nearest'",
                    [1, 0, 2, 0],
                    FLAT_BUGS,
                ),
            ),
            (
                "layout(binding = 1) uniform utexture2D tex; uint get(utexture2D from) { return texelFetchOffset(from, n.xy, 0, ivec2(2, -1)).x; }",
                "result = get(tex);",
                twins(
                    "image = 'flat'",
                    [-2, 4, 0, 0],
                    &[
                        (
                            [6, 1, 0, 0],
                            "fetch of tex at (8, 0), but the image is (8, 4)",
                        ),
                        ([0; 4], "at (2, -1)"),
                    ],
                ),
            ),
            (
                "layout(binding = 1) uniform utexture2DArray tex;",
                "result = texelFetch(tex, n.xyz, 0).x;",
                twins(
                    "image = 'stack', layer = 1",
                    [3, 3, 1, 0],
                    &[([0, 0, 2, 0], "at layer 2, but the view has 2 layers")],
                ),
            ),
            (
                "layout(binding = 1) uniform utexture1D tex;",
                "result = texelFetch(tex, n.x, 0).x;",
                twins(
                    "image = 'line'",
                    [4, 0, 0, 0],
                    &[([5, 0, 0, 0], "at 5, but the image is 5 texels wide")],
                ),
            ),
        ],
    );
}

#[test]
fn reads_writes_and_atomics_are_checked() {
    run_glsl(
        CHECK,
        &[
            (
                "layout(binding = 1, r32ui) uniform uimage3D img;",
                "result = imageLoad(img, n.xyz).x;",
                twins(
                    "image = 'volume'",
                    [3, 2, 1, 0],
                    &[(
                        [3, 2, 2, 0],
                        "read of img at (3, 2, 2), but the image is (4, 3, 2)",
                    )],
                ),
            ),
            (
                "layout(binding = 1, r32ui) uniform uimage2D img;",
                "imageStore(img, n.xy, uvec4(7)); result = imageLoad(img, n.xy).x;",
                twins(
                    "image = 'small'",
                    [1, 1, 0, 0],
                    &[([2, 0, 0, 0], "write of img at (2, 0)")],
                ),
            ),
            (
                "layout(binding = 1, r32ui) uniform uimage2DArray img;",
                "result = imageAtomicMax(img, n.xyz, 7);",
                twins(
                    "image = 'stack'",
                    [3, 3, 2, 0],
                    &[
                        ([4, 0, 0, 0], "atomic on img at (4, 0)"),
                        ([0, 0, 3, 0], "at layer 3"),
                    ],
                ),
            ),
            (
                "layout(binding = 1, r32ui) uniform uimageCube img;",
                "result = imageLoad(img, n.xyz).x;",
                twins(
                    "image = 'cube'",
                    [3, 3, 5, 0],
                    &[([0, 0, 6, 0], "at face 6, but the view has 6 faces")],
                ),
            ),
            (
                "layout(binding = 1, r32ui) uniform uimage2D img;",
                "result = 0; for (ivec2 at = n.xy; imageLoad(img, at).x > result; ) result = 7;",
                twins(
                    "image = 'small'",
                    [1, 1, 0, 0],
                    &[([1, 2, 0, 0], "read of img at (1, 2)")],
                ),
            ),
        ],
    );
}

#[test]
fn a_cube_array_has_six_faces_a_cube() {
    require!(feature("imageCubeArray"));
    run_glsl(
        CHECK,
        &[(
            "layout(binding = 1, r32ui) uniform uimageCubeArray img;",
            "result = imageAtomicMax(img, n.xyz, 7);",
            twins(
                "image = 'cubes'",
                [3, 3, 11, 0],
                &[([0, 0, 12, 0], "at face 12, but the view has 12 faces")],
            ),
        )],
    );
}

#[test]
fn samples_are_counted() {
    let project = Project::new();
    let source = kernel(
        "layout(binding = 1) uniform texture2DMS tex;",
        "result = uint(7 * texelFetch(tex, n.xy, n.z).x);",
    );
    let shader = project.glsl("ms.comp", &source);
    let bugs = [
        ([0, 0, 4, 0], "at sample 4, but the image has 4 samples"),
        ([2, 0, 0, 0], "at (2, 0)"),
    ];
    let steps = twins("image = 'samples'", [1, 1, 3, 0], &bugs).steps(shader.name(), CHECK);
    run(
        &project,
        &format!("samples = {{ size = [2, 2], samples = 4, clear = [1, 1, 1, 1] }}\n{steps}"),
    );
}

#[test]
fn each_element_of_a_descriptor_array_has_its_own_size() {
    require!(feature("shaderStorageImageArrayNonUniformIndexing"));
    let project = Project::new();
    let source = kernel(
        "layout(binding = 1, r32ui) uniform uimage2D imgs[2];",
        "result = imageAtomicMax(imgs[nonuniformEXT(n.z)], n.xy, 7);",
    );
    let shader = project.glsl("array.comp", &source);
    let both = "image = ['flat', 'small'], levels = 1";
    let bugs = [(
        [7, 3, 1, 0],
        "atomic on imgs[1] at (7, 3), but the image is (2, 2)",
    )];
    let found = run(
        &project,
        &twins(both, [7, 3, 0, 0], &bugs).steps(shader.name(), CHECK),
    )
    .expect_finding(CHECK);
    assert_eq!(found["severity"], "warning");
    assert_eq!(
        found["values"],
        json!({"element": 1, "set": 0, "binding": 1, "coordinate": [7, 3], "size": [2, 2]})
    );

    // The image that stands in for a bad index is not the shader's choice, so it is not judged.
    let steps = step(
        shader.name(),
        both,
        [9, 9, 2, 0],
        "{ check = 'descriptor-index' }",
    );
    run(&project, &steps).expect_finding("descriptor-index");
}

#[test]
fn slang_and_naga_are_checked_alike() {
    let project = Project::new();
    let wgsl = "var<immediate> n: vec4<i32>;
@group(0) @binding(0) var<storage, read_write> result: u32;
@group(0) @binding(1) var tex: texture_2d<u32>;
@compute @workgroup_size(1) fn main() { result = textureLoad(tex, n.xy, n.z).x; }";
    let twins = twins("image = 'flat'", [1, 0, 2, 0], FLAT_BUGS);
    run(
        &project,
        &twins.steps(project.wgsl("load.wgsl", wgsl).name(), CHECK),
    );

    require!(slang());
    let source = "[[vk::push_constant]] cbuffer Push { int4 n; };
[[vk::binding(0)]] RWStructuredBuffer<uint> result;
[[vk::binding(1)]] Texture2D<uint> tex;
[shader(\"compute\")] [numthreads(1, 1, 1)] void main() { result[0] = tex.Load(n.xyz); }";
    run(
        &project,
        &twins.steps(project.slang("load.slang", source).name(), CHECK),
    );
}
