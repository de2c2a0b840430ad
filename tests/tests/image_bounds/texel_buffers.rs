//! Texel buffers, which `buffer-bounds` checks by default.

use spv_instrument_tests::{Project, require, slang};

use crate::{Twins, kernel, run, run_glsl, step};

const CHECK: &str = "buffer-bounds";
const VIEW: &str = "buffer = 'words', range = 16, format = 'R32_UINT'";

fn twins<'a>(outside: &'a [([i32; 4], &'a str)]) -> Twins<'a> {
    Twins {
        resource: VIEW,
        inside: [3, 0, 0, 0],
        result: 4,
        outside,
    }
}

#[test]
fn an_access_past_the_view_is_an_error() {
    let storage = "layout(binding = 1, r32ui) uniform uimageBuffer texels;";
    run_glsl(
        CHECK,
        &[
            (
                "layout(binding = 1) uniform usamplerBuffer texels;",
                "result = texelFetch(texels, n.x).x;",
                twins(&[
                    (
                        [4, 0, 0, 0],
                        "fetch of texels at texel 4, but the buffer view holds 4 texels",
                    ),
                    ([-1, 0, 0, 0], "at texel -1"),
                    ([1 << 30, 0, 0, 0], "at texel 1073741824"),
                ]),
            ),
            (
                storage,
                "result = imageAtomicOr(texels, n.x, 0);",
                twins(&[([4, 0, 0, 0], "atomic on texels at texel 4")]),
            ),
            (
                storage,
                "result = imageLoad(texels, n.x).x;",
                twins(&[([4, 0, 0, 0], "read of texels at texel 4")]),
            ),
        ],
    );
}

#[test]
fn a_write_past_the_view_is_dropped_by_the_default_checks() {
    let project = Project::new();
    let source = kernel(
        "layout(binding = 1, r32ui) uniform uimageBuffer texels;",
        "imageStore(texels, n.x, uvec4(9)); result = 1;",
    );
    let shader = project.glsl("store.comp", &source);
    let intact = "{ buffer = 'words', u32 = [1, 2, 3, 9, 5, 6] }";
    let steps = step(shader.name(), VIEW, [3, 0, 0, 0], intact)
        + &step(
            shader.name(),
            VIEW,
            [4, 0, 0, 0],
            &format!("{{ check = '{CHECK}' }}, {intact}"),
        )
        + "checks = 'default'";
    let found = run(&project, &steps).expect_finding(CHECK);
    assert_eq!(found["severity"], "error");
    assert_eq!(found["vuid"], "VUID-vkCmdDispatch-storageBuffers-06936");
    assert_eq!(
        (&found["values"]["index"], &found["values"]["limit"]),
        (&4.into(), &4.into())
    );
}

#[test]
fn slang_is_checked_alike() {
    require!(slang());
    let project = Project::new();
    let source = "[[vk::push_constant]] cbuffer Push { int4 n; };
[[vk::binding(0)]] RWStructuredBuffer<uint> result;
[[vk::binding(1)]] Buffer<uint> texels;
[shader(\"compute\")] [numthreads(1, 1, 1)] void main() { result[0] = texels[n.x]; }";
    let shader = project.slang("load.slang", source);
    run(
        &project,
        &twins(&[([4, 0, 0, 0], "texels at texel 4")]).steps(shader.name(), CHECK),
    );
}
