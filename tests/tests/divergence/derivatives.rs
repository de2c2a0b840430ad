//! `divergent-derivative`.

use serde_json::Value;
use spv_instrument_tests::{Project, Twins, current_tools, feature, require, slang};

use crate::{COVER, push};

const CHECK: &str = "divergent-derivative";
const ON: [&str; 2] = ["--checks", "default,divergent-derivative"];
const SAYS: &str = "in only some pixels of a quad";
const IMAGES: &str = "[images]\nchain = { size = [4, 4], levels = 3, clear = [1, 0, 0, 1] }\nflat = { size = [4, 4], clear = [1, 0, 0, 1] }";

/// The pixels to the left of column `n` go one way, so an odd `n` splits quads.
fn lines(image: &str, n: u32) -> String {
    format!(
        "size = [8, 8]\ndraw = {{ count = 3 }}\nbindings = [{{ binding = 0, image = '{image}' }}]\n{}",
        push(n)
    )
}

fn shader(head: &str, code: &str) -> String {
    format!(
        "{head}layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        layout(binding = 0) uniform sampler2D map; layout(push_constant) uniform Push {{ uint n; }};
        #define isLeft (gl_FragCoord.x < n)
        vec4 look() {{ return texture(map, uv); }} void clip() {{ if (isLeft) discard; }}
        void main() {{ color = vec4(0);
        {code} }}"
    )
}

fn twins(run: impl FnOnce(Twins<'_>) -> Vec<Value>) -> Vec<Value> {
    run(Twins {
        resources: IMAGES,
        step: "",
        good: &[&lines("chain", 4), &lines("flat", 3)],
        bad: &[(&lines("chain", 3), CHECK, SAYS)],
    })
}

#[test]
fn sampling_after_a_branch_a_loop_or_a_discard_is_found_unless_there_is_one_level() {
    for (code, line) in [
        ("if (isLeft) color = texture(map, uv);", 7),
        ("if (isLeft) color = look();", 7),
        ("if (isLeft) return; color = texture(map, uv, 1);", 7),
        (
            "for (uint i = 0; i < (isLeft ? 2 : 1); i++) color += texture(map, uv * i);",
            7,
        ),
        ("if (isLeft) discard; color = texture(map, uv);", 7),
        ("clip(); color = texture(map, uv);", 5),
        (
            "if (isLeft && gl_FragCoord.y < n) discard; if (gl_FragCoord.x > n && gl_FragCoord.y > n) color = look();",
            7,
        ),
    ] {
        let found = twins(|twins| twins.glsl_with(&ON, &[COVER, ("bug.frag", &shader("", code))]));
        assert_eq!(
            (
                found[0]["severity"].as_str(),
                found[0]["values"]["parting_line"].as_u64()
            ),
            (Some("warning"), Some(line)),
            "{code}"
        );
    }
}

#[test]
fn a_derivative_is_found_whatever_is_bound() {
    let source = shader(
        "",
        "if (isLeft) color = vec4(dFdx(uv), textureLod(map, uv, 0).xy);",
    );
    let bad = [(&*lines("flat", 3), CHECK, "a derivative was taken")];
    Twins {
        resources: IMAGES,
        step: "",
        good: &[&lines("flat", 4)],
        bad: &bad,
    }
    .glsl_with(&ON, &[COVER, ("bug.frag", &source)]);
}

#[test]
fn a_whole_quad_an_explicit_level_and_a_demotion_are_silent() {
    require!(current_tools(), feature("shaderDemoteToHelperInvocation"));
    for code in [
        "if (isLeft) color = vec4(1); color += texture(map, uv);",
        "if (isLeft) color = textureGrad(map, uv, vec2(0), vec2(0));",
        "if (isLeft) demote; color = texture(map, uv);",
        "if (isLeft) { if (uv.x < -9) discard; } color = texture(map, uv);",
        "for (uint i = 0; i < n; i++) { color += texture(map, uv); if (isLeft) continue; color.a = 1; }",
    ] {
        let source = shader(
            "#extension GL_EXT_demote_to_helper_invocation : require\n",
            code,
        );
        Twins {
            resources: IMAGES,
            step: "",
            good: &[&lines("chain", 3)],
            bad: &[],
        }
        .glsl_with(&ON, &[COVER, ("fine.frag", &source)]);
    }
}

#[test]
fn slang_and_naga_are_checked() {
    require!(slang());
    let project = Project::new();
    let cover = || project.glsl(COVER.0, &format!("#version 460\n{}", COVER.1));
    let slang = "[[vk::binding(0)]] Sampler2D map; [[vk::push_constant]] ConstantBuffer<uint> n;
        [shader(\"fragment\")] float4 main(float2 uv : UV, float4 at : SV_Position) : SV_Target {
            uint limit = n;
            if (at.x < limit) return map.Sample(uv);
            return 0;
        }";
    twins(|twins| twins.run_with(&ON, &project, &[cover(), project.slang("bug.slang", slang)]));
    let wgsl = "diagnostic(off, derivative_uniformity);
        @group(0) @binding(0) var map: texture_2d<f32>; var<immediate> n: u32;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            if at.x < f32(n) { return dpdx(at); }
            return textureLoad(map, vec2(0), 0);
        }";
    let bad = [(&*lines("flat", 3), CHECK, SAYS)];
    Twins {
        resources: IMAGES,
        step: "",
        good: &[&lines("flat", 4)],
        bad: &bad,
    }
    .run_with(&ON, &project, &[cover(), project.wgsl("bug.wgsl", wgsl)]);
}
