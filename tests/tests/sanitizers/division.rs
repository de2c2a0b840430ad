//! `divide-by-zero`.

use serde_json::json;
use spv_instrument_tests::{Build, Project, Target, feature, require};

use crate::{Dispatch, expect_bugs, expect_silence, messages};

const CHECK: &str = "divide-by-zero";

/// Divides and takes remainders at one width, as a scalar in invocation 0 and a vector in 1.
fn check_width(bits: u32, signed: bool) {
    let (scalar, vector) = if signed { ("int", 'i') } else { ("uint", 'u') };
    let (scalar, vector) = (format!("{scalar}{bits}_t"), format!("{vector}{bits}vec2"));
    let source = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Operands {{ ivec2 a, b; int shift; }};
        layout(binding = 1) buffer Results {{ ivec2 vectors[2]; int scalars[2]; }};
        void main() {{
            {vector} x = {vector}(a) << shift, y = {vector}(b);
            uint i = gl_LocalInvocationIndex;
            if (i == 0) vectors[0] = ivec2((x / y) >> shift); // bug
            if (i == 1) vectors[1] = ivec2((x % y) >> shift); // bug
            if (i == 2) scalars[0] = int({scalar}(x.y / y.y) >> shift); // bug
            if (i == 3) scalars[1] = int({scalar}(x.y % y.y) >> shift); // bug
        }}"
    );
    let run = |operands: [i64; 5], results: [i32; 6]| {
        let operands = format!("i32 = {operands:?}");
        let step = format!("dispatch = [1]\nexpect = {{ buffer = 'b1', i32 = {results:?} }}");
        Dispatch::new(CHECK, &[&operands, "i32 = 9, repeat = 6"])
            .step(&step)
            .glsl(&source)
    };
    expect_silence(&run([7, 8, 2, 3, 0], [3, 2, 1, 2, 2, 2]));
    expect_bugs(&run([7, 8, 2, 0, 0], [3, 0, 1, 0, 0, 0]), &source);
    if signed {
        let top = i64::from(bits) - 1;
        expect_bugs(&run([1, 1, 1, -1, top], [-1, 0, 0, 0, 0, 0]), &source);
        expect_silence(&run([1, 1, 1, -1, top - 1], [1, -1, 0, 0, -1, 0]));
    }
}

#[test]
fn failing_components_give_zero() {
    check_width(32, false);
    check_width(32, true);
}

#[test]
fn narrow_and_wide_integers() {
    require!(feature("shaderInt8"));
    require!(feature("shaderInt16"));
    require!(feature("shaderInt64"));
    for bits in [8, 16, 64] {
        check_width(bits, false);
        check_width(bits, true);
    }
}

#[test]
fn a_finding_shows_the_operands_in_every_build() {
    let source = "#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Data { int data[]; };
        int share(int total, int count) {
            return total / count; // bug
        }
        void main() { data[gl_LocalInvocationIndex] = share(-12, data[gl_LocalInvocationIndex]); }";
    for build in [Build::Lines, Build::DebugInfo, Build::Optimised] {
        let outcome = Dispatch::new("default", &["i32 = [1, 2, 0, -1]"])
            .build(build)
            .glsl(source);
        let findings = expect_bugs(outcome.expect_status(1), source);
        assert_eq!(messages(&findings), ["integer division of -12 by 0"]);
        assert_eq!(findings[0]["invocation"], json!([2, 0, 0]));
        assert_eq!(
            findings[0]["values"],
            json!({"dividend": -12, "divisor": 0})
        );
    }
}

#[test]
fn a_quotient_that_a_selection_drops_is_no_error() {
    let source = "#version 450
        layout(local_size_x = 6) in;
        layout(binding = 0) buffer Data { uvec2 a, b, results[6]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            if (i == 0) results[0].x = mix(5u, a.x / b.x + 1u, b.x != 0u);
            if (i == 1) results[1] = mix(a / b, uvec2(5), equal(b, uvec2(0)));
            if (i == 2) results[2] = mix(uvec2(5), (a % b).yx, notEqual(b.yx, uvec2(0)));
            if (i == 3) results[3].x = mix(5u, mix(6u, a.x / b.x, a.x > 0u), b.x != 0u);
            if (i == 4) results[4].x = mix(5u, a.x / b.x, b.y != 0u); // bug
            if (i == 5) results[5] = mix(a / b, uvec2(5), equal(b.yx, uvec2(0))); // bug
        }";
    for build in [Build::Lines, Build::DebugInfo, Build::Optimised] {
        let outcome = Dispatch::new(CHECK, &["u32 = [8, 9, 0, 2], size = 64"])
            .build(build)
            .glsl(source);
        expect_bugs(&outcome, source);
    }
}

#[test]
fn constant_divisors_leave_the_module_as_it_is() {
    for target in Target::ALL {
        let project = Project::targeting(target);
        let source = |divisor| {
            format!(
                "#version 450
                layout(binding = 0) buffer Data {{ ivec2 a; uint b; }};
                void main() {{ a = a / {divisor} + a % 7; b /= 0xffffffffu; }}"
            )
        };
        let safe = project.glsl("safe.comp", &source("ivec2(3, -2)"));
        assert_eq!(safe.instrument(&["--checks", CHECK]).bytes(), safe.bytes());
        let overflows = project.glsl("overflows.comp", &source("ivec2(3, -1)"));
        let manifest = overflows
            .instrument(&["--checks", CHECK])
            .validate()
            .manifest();
        assert_eq!(manifest["sites"].as_array().unwrap().len(), 1);
    }
}
