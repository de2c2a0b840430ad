//! `uninitialized`.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, Project, Twins, require, slang};

use crate::{DISPATCH, OUT, kernel, push};

const CHECK: &str = "uninitialized";
pub const ON: [&str; 2] = ["--checks", "default,uninitialized"];
const WRITTEN: &str = "never set was written to";

/// The value is set if `n` is 1.
fn twins(says: &str, run: impl FnOnce(Twins<'_>) -> Vec<Value>) -> Value {
    run(Twins {
        resources: OUT,
        step: DISPATCH,
        good: &[&push(1)],
        bad: &[(&push(0), CHECK, says)],
    })
    .remove(0)
}

#[test]
fn each_kind_of_variable_and_of_use_is_found_in_plain_and_optimised_code() {
    for (code, says, name) in [
        (
            "void main() { uint x; if (n == 1) x = result[9]; result[id] = x + 1; }",
            WRITTEN,
            "`x`",
        ),
        (
            "void main() { uint x; if (n == 1) x = result[9]; if (x > 2) result[id] = 1; }",
            "a branch depends",
            "`x`",
        ),
        (
            "void main() { uint x; if (n == 1) x = result[9]; result[x & 7] = 1; }",
            "an index was never set",
            "`x`",
        ),
        (
            "void main() { uvec2 v; v.x = 1; if (n == 1) v.y = result[9]; result[1] = v.x; result[id] = v.y; }",
            WRITTEN,
            "`v`",
        ),
        (
            "void main() { uint a[4]; a[n] = 1; result[id] = a[result[9] + 1]; }",
            WRITTEN,
            "`a`",
        ),
        (
            "uint total; void add() { total += 1; } void main() { if (n == 1) total = result[9]; add(); result[id] = total; }",
            WRITTEN,
            "`total`",
        ),
        (
            "void get(out uint x) { if (n == 1) x = result[9]; } void main() { uint y; get(y); result[id] = y; }",
            WRITTEN,
            "the `out` parameter `x`",
        ),
        (
            "shared uint row[4]; void main() { if (id < 3 + n) row[id] = id; barrier(); result[id] = row[3 - id]; }",
            WRITTEN,
            "`row`",
        ),
        (
            "shared uint count; void main() { if (id < n) count = 0; barrier(); result[id] = atomicAdd(count, 1); }",
            WRITTEN,
            "`count`",
        ),
    ] {
        let finding = twins(says, |twins| {
            twins.glsl_with(&ON, &[("bug.comp", &kernel(4, code))])
        });
        assert_eq!(finding["values"]["origin_name"], name, "{finding}");
    }
}

#[test]
fn the_declaration_is_shown() {
    let source = format!(
        "#version 460\n{}",
        kernel(
            1,
            "void main() {\nresult[1] = 0;\nuint x;\nif (n == 1) x = 1;\nresult[0] = x;\n}"
        )
    );
    let project = Project::new();
    for build in [Build::Lines, Build::DebugInfo] {
        let finding = twins(WRITTEN, |twins| {
            twins.run_with(
                &ON,
                &project,
                &[project.glsl_as(build, "bug.comp", &source)],
            )
        });
        assert_eq!(
            [
                &finding["values"]["origin_line"],
                &finding["source"]["line"]
            ],
            [8, 10],
            "{finding}"
        );
    }
}

#[test]
fn copies_and_values_that_are_dropped_are_silent() {
    for code in [
        "struct S { uint a, b; }; S pass(S s) { return s; } void main() { S s; s.a = n; S t = pass(s); result[id] = t.a; }",
        "void main() { uvec4 v; v.xy = uvec2(n); v = v.wzyx * 2; result[id] = v.z + v.w; }",
        "void main() { uint x; bool has = n > 1; if (has) x = result[9]; result[id] = mix(0u, x, has); if (has && x > 1) result[9] = 0; }",
        "void main() { float whole; float part = modf(n * 1.5, whole); result[id] = uint(whole + part); }",
        "void main() { uint carry; uint sum = uaddCarry(n, n, carry); result[id] = sum + carry; }",
        "shared uint row[4]; void main() { uint x; row[id] = x; barrier(); row[id] = 1; result[id] = row[id]; }",
        "void main() { uint a[100], b[100]; for (uint i = 0; i < 100; i++) a[i] = i; b = a; result[id] = b[n]; }",
        "void main() { mat2 m; m[0] = vec2(n); result[id] = uint(transpose(m)[1][0]); }",
    ] {
        Twins {
            resources: OUT,
            step: DISPATCH,
            good: &[&push(1)],
            bad: &[],
        }
        .glsl_with(&ON, &[("fine.comp", &kernel(4, code))]);
    }
}

#[test]
fn an_output_is_judged_by_what_the_next_stage_reads() {
    let vertex = "layout(location = 0) out vec4 tint; layout(location = 1) out float spare; layout(push_constant) uniform Push { uint n; };
        void main() { tint.x = 1; if (n == 1) tint.z = 1; gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";
    let fragment = "layout(location = 0) in vec4 tint; layout(location = 1) in float spare; layout(location = 0) out vec4 color;
        void main() { color.rg = tint.xz; }";
    let bad = [(
        &*push(0),
        CHECK,
        "component 2 of tint was never set, and the next stage reads it",
    )];
    let twins = Twins {
        resources: "",
        step: "size = [2, 2]\ndraw = { count = 3 }",
        good: &[&push(1)],
        bad: &bad,
    };
    assert_eq!(
        twins.glsl_with(&ON, &[("bug.vert", vertex), ("a.frag", fragment)])[0]["stage"],
        json!("vertex")
    );
}

#[test]
fn a_colour_that_is_added_to_before_it_is_set_is_found() {
    let fragment =
        "layout(location = 0) out vec4 color; layout(push_constant) uniform Push { uint n; };
        void main() { if (n == 1) color = vec4(0); color += gl_FragCoord; }";
    let twins = Twins {
        resources: "",
        step: "size = [2, 2]\ndraw = { count = 3 }",
        good: &[&push(1)],
        bad: &[(&push(0), CHECK, "component 0 of color")],
    };
    twins.glsl_with(&ON, &[crate::COVER, ("bug.frag", fragment)]);
}

#[test]
fn slang_is_checked_and_naga_sets_everything() {
    require!(slang());
    let project = Project::new();
    let slang = "[[vk::binding(0)]] RWStructuredBuffer<uint> result; struct S { uint a, b; };
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main(uniform uint n) { S s; s.a = 1; if (n == 1) s.b = result[9]; result[1] = s.a; result[0] = s.b; }";
    twins(WRITTEN, |twins| {
        twins.run_with(&ON, &project, &[project.slang("bug.slang", slang)])
    });
    let wgsl = "@group(0) @binding(0) var<storage, read_write> result: array<u32>; var<immediate> n: u32; var<workgroup> total: u32;
        @compute @workgroup_size(4) fn main() { var x: u32; if n == 1 { x = 1; } result[0] = x + total; }";
    Twins {
        resources: OUT,
        step: DISPATCH,
        good: &[&push(0)],
        bad: &[],
    }
    .run_with(&ON, &project, &[project.wgsl("fine.wgsl", wgsl)]);
}
