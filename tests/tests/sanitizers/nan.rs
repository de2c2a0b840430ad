//! `nan-output`.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, Outcome, Project, current_tools, feature, require, slang};

use crate::{Dispatch, expect_bugs, expect_silence, line_of, lines_with, messages};

const CHECK: &str = "nan-output";

/// Fails unless the findings' origins are the lines marked as such, in order.
#[track_caller]
fn expect_origins(findings: &[Value], source: &str) {
    let origins: Vec<_> = findings
        .iter()
        .map(|finding| line_of(&finding["related"][0]))
        .collect();
    assert_eq!(
        origins,
        Vec::from_iter(lines_with(source, "// origin")),
        "{findings:#?}"
    );
}

#[test]
fn the_origin_is_followed_through_calls_loops_and_composites() {
    let source = "#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Inputs { float zero, unrelated; };
        layout(binding = 1) buffer Results { float scalar; vec2 vector; mat2 matrix; float big; };
        struct Sample { int id; vec2 at; };
        float ratio(float a, float b) {
            return a / b; // origin
        }
        void fill(inout Sample s) {
            s.at.y = -1.0 / zero; // origin
            s.at.x = 1.0;
        }
        void main() {
            uint i = gl_LocalInvocationIndex;
            float harmless = min(1.0 / unrelated, 2.0);
            float sum = harmless;
            for (uint k = 0; k < 4 + i; k++) sum += ratio(zero, k == 2 ? zero : 1.0);
            if (i == 0) scalar = sum * 2.0; // bug
            Sample s = Sample(1, vec2(harmless));
            fill(s);
            if (i == 1) vector = s.at.yx + harmless; // bug
            float parts[2] = float[](1.0, 2.0);
            parts[i & 1] = sqrt(zero - 0.5); // origin
            if (i == 2) matrix = mat2(1.0, 0.0, parts[0], 1.0) * harmless; // bug
            float huge = (1.0 - zero) * 1e30;
            huge *= huge; // origin
            if (i == 3) big = huge - harmless; // bug
        }";
    for build in [Build::Lines, Build::DebugInfo, Build::Optimised] {
        if build == Build::Optimised {
            // Debian 12's spirv-opt fuses the last product with the subtraction on the next line.
            require!(current_tools());
        }
        let run = |inputs| {
            Dispatch::new(CHECK, &[inputs, "size = 64"])
                .build(build)
                .glsl(source)
        };
        expect_silence(&run("f32 = [1, 0]"));
        let findings = expect_bugs(run("f32 = [0, 0]").expect_status(0), source);
        expect_origins(&findings, source);
        assert_eq!(findings[0]["message"], "NaN was written to scalar");
        assert_eq!(findings[1]["values"]["value"], json!(["-inf", 3.0]));
        assert_eq!(findings[0]["related"][0]["instruction"]["opcode"], "OpFDiv");
    }
}

#[test]
fn a_nan_that_came_in_is_blamed_on_its_read() {
    let source = "#version 450
        struct Body { vec4 position; float mass[2]; };
        layout(binding = 0) buffer Bodies { Body bodies[]; };
        void main() {
            Body body = bodies[0]; // origin
            body.position *= 2.0;
            bodies[gl_NumWorkGroups.x] = body; // bug
        }";
    let run = |data| Dispatch::new("all", &[data]).glsl(source).findings();
    let reported = |data| {
        Vec::from_iter(
            run(data)
                .into_iter()
                .filter(|finding| finding["check"] == CHECK),
        )
    };
    assert!(reported("f32 = [1, 2, 3, 4, 5, 6], size = 64").is_empty());
    let findings = reported("f32 = [1, 2, 3, 4, 5, nan], size = 64");
    expect_origins(&findings, source);
    assert_eq!(findings[0]["values"]["index"], 1);
    assert!(
        findings[0]["related"][0]["message"]
            .as_str()
            .unwrap()
            .contains("already")
    );
    // The store is out of bounds, so it is dropped and writes no NaN.
    assert!(reported("f32 = [1, 2, 3, 4, 5, nan], size = 32").is_empty());
}

#[test]
fn halves_and_doubles() {
    require!(feature("shaderFloat16"));
    require!(feature("shaderFloat64"));
    require!(feature("storageBuffer16BitAccess"));
    let source = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Data { float x; float16_t half_; dvec2 wide; };
        void main() {
            if (gl_LocalInvocationIndex == 0) {
                float16_t narrowed = float16_t(x); // origin
                half_ = narrowed; // bug
            } else {
                dvec2 scaled = dvec2(1, x) * 1e304lf; // origin
                wide = scaled; // bug
            }
        }";
    let run = |data| Dispatch::new(CHECK, &[data]).glsl(source);
    expect_silence(&run("f32 = [1000], size = 32"));
    expect_origins(&expect_bugs(&run("f32 = [1e6], size = 32"), source), source);
}

#[test]
fn only_the_channels_that_an_image_has_count() {
    let source = "#version 450
        layout(binding = 0, r32f) uniform image2D red;
        layout(binding = 1, rgba32f) uniform image2D full;
        void main() {
            vec4 texel = vec4(1, 1, 1, 1.0 / float(gl_WorkGroupID.x)); // origin
            imageStore(red, ivec2(0), texel);
            imageStore(full, ivec2(0), texel); // bug
        }";
    let project = Project::new();
    project.glsl("test.comp", source);
    let outcome = project.run_scenario(
        "[images]
        red = { format = 'R32_SFLOAT', size = [1, 1] }
        full = { format = 'R32G32B32A32_SFLOAT', size = [1, 1] }
        [[step]]
        shaders = 'test.comp.spv'
        checks = 'nan-output'
        bindings = [{ binding = 0, image = 'red' }, { binding = 1, image = 'full' }]
        dispatch = [2]",
    );
    let findings = expect_bugs(&outcome, source);
    expect_origins(&findings, source);
    assert_eq!(messages(&findings), ["infinity was written to full"]);
    assert_eq!(findings[0]["hits"], 1);
}

const PREAMBLE: &str = "#version 450\nlayout(push_constant) uniform Push { float zero; };";
const CORNER: &str = "vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1)";

fn draw(vertex: &str, fragment: &str) -> Outcome {
    let project = Project::new();
    for (name, source) in [("test.vert", vertex), ("test.frag", fragment)] {
        project
            .glsl(name, source)
            .instrument(&["--checks", CHECK])
            .validate();
    }
    project.run_scenario(
        "[[step]]
        shaders = ['test.vert.spv', 'test.frag.spv']
        checks = 'nan-output'
        push_constants = { f32 = 0 }
        size = [4, 4]
        draw = { count = 3 }",
    )
}

fn fragment(body: &str) -> String {
    format!("{PREAMBLE}\nlayout(location = 0) out vec4 color;\nvoid main() {{\n{body}\n}}")
}

#[test]
fn an_output_is_judged_by_its_last_value() {
    let vertex = format!("{PREAMBLE}\nvoid main() {{ gl_Position = {CORNER}; }}");
    for body in [
        "color = vec4(1.0 / zero); color = min(color, 1.0);",
        "color = vec4(1, 1, 1, 1.0 / zero); color.a = 1.0;",
        "color = vec4(1.0 / zero); if (zero == 0.0) discard;",
    ] {
        expect_silence(&draw(&vertex, &fragment(body)));
    }
    let source = fragment(
        "color = vec4(1);
        float shade = zero / (gl_FragCoord.x - 2.5); // origin
        color.g = shade; // bug
        color.a = 0.5;",
    );
    let findings = expect_bugs(&draw(&vertex, &source), &source);
    expect_origins(&findings, &source);
    assert_eq!(messages(&findings), ["NaN was written to color.y"]);
    assert_eq!(findings[0]["invocation"][0], 2);
}

#[test]
fn a_vertex_position() {
    let vertex = format!(
        "{PREAMBLE}
        void main() {{
            vec3 normal = normalize(vec3(gl_VertexIndex - 1, zero, 0)); // origin
            gl_Position = {CORNER} + vec4(normal, 0); // bug
        }}"
    );
    let findings = expect_bugs(&draw(&vertex, &fragment("color = vec4(1);")), &vertex);
    expect_origins(&findings, &vertex);
    assert_eq!(messages(&findings), ["NaN was written to gl_Position"]);
    assert_eq!(findings[0]["invocation"], json!([1, 0]));
}

#[test]
fn slang_and_wgsl() {
    require!(slang());
    let slang = "RWStructuredBuffer<float> data;
        float invert(float x) {
            return 1.0 / x; // origin
        }
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main() {
            data[1] = invert(data[0]) + 1.0; // bug
        }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
        fn invert(x: ptr<function, f32>) {
            *x = 1.0 / *x; // origin
        }
        @compute @workgroup_size(1) fn main() {
            var x = data[0];
            invert(&x);
            data[1] = x + 1.0; // bug
        }";
    let project = Project::new();
    for (shader, source) in [
        (project.slang("a.slang", slang), slang),
        (project.wgsl("b.wgsl", wgsl), wgsl),
    ] {
        let run =
            |data| project.run_scenario(&Dispatch::new(CHECK, &[data]).scenario(shader.name()));
        expect_silence(&run("f32 = [2, 0]"));
        expect_origins(&expect_bugs(&run("f32 = [0, 0]"), source), source);
    }
}

#[test]
fn an_infinity_that_is_given_passes_and_a_nan_made_from_it_does_not() {
    let source = "#version 450
layout(binding = 0) buffer Inputs { float mask, score; };
layout(binding = 1) buffer Results { float copied, masked, constant, softmax, spelled; };
void main() {
    float lowest = -1.0 / 0.0, bias = mask;
    copied = bias;
    masked = score + bias;
    constant = score > 0.0 ? lowest : 1.0;
    float best = max(lowest, score + bias);
    float shifted = best - mask; // origin
    float later = shifted;
    if (gl_WorkGroupID.x == 0) softmax = 0.5 * later; // bug
    float invalid = 0.0 / 0.0; // origin
    if (gl_WorkGroupID.x == 1 && mask < 0.0) spelled = invalid; // bug
}";
    let run = |inputs| {
        Dispatch::new(CHECK, &[inputs, "size = 20"])
            .step("dispatch = [2]")
            .glsl(source)
    };
    expect_silence(&run("f32 = [0, 1]"));
    let findings = expect_bugs(&run("f32 = [-inf, 1]"), source);
    expect_origins(&findings, source);
    assert_eq!(
        messages(&findings),
        ["NaN was written to softmax", "NaN was written to spelled"]
    );
}
