//! `undefined-math`.

use serde_json::json;
use spv_instrument_tests::{Build, Project, feature, require};

use crate::{Dispatch, expect_bugs, expect_silence, messages};

const CHECK: &str = "undefined-math";

/// An expression of `x` and `y`, operands at the edge of its domain, operands past it, and the
/// start of the headline for those.
type Case = (&'static str, [f64; 2], [f64; 2], &'static str);

/// GLSL has these for halves and floats only.
const TRANSCENDENTAL: &[Case] = &[
    ("pow(x, y)", [0.0, 0.5], [0.0, 0.0], "pow(0.0, 0.0)"),
    ("pow(x, y)", [0.5, -2.0], [-0.5, 2.0], "pow(-0.5, 2.0)"),
    ("log(x)", [0.5, 0.0], [0.0, 0.0], "log(0.0)"),
    ("log2(x)", [0.5, 0.0], [-1.0, 0.0], "log2(-1.0)"),
    ("asin(x)", [1.0, 0.0], [1.25, 0.0], "asin(1.25)"),
    ("acos(x)", [-1.0, 0.0], [-1.25, 0.0], "acos(-1.25)"),
    ("acosh(x)", [1.0, 0.0], [0.75, 0.0], "acosh(0.75)"),
    ("atanh(x)", [0.75, 0.0], [1.0, 0.0], "atanh(1.0)"),
    ("atan(x, y)", [0.0, -1.0], [0.0, 0.0], "atan2(0.0, 0.0)"),
    (
        "atan(V(x, y), V(y, x)).x",
        [0.0, 1.0],
        [0.0, 0.0],
        "atan2((0.0, 0.0), (0.0, 0.0))",
    ),
];

const ALGEBRAIC: &[Case] = &[
    ("sqrt(x)", [-0.0, 0.0], [-0.25, 0.0], "sqrt(-0.25)"),
    (
        "sqrt(V(x, y)).x",
        [1.0, 0.0],
        [1.0, -4.0],
        "sqrt((1.0, -4.0))",
    ),
    (
        "inversesqrt(x)",
        [0.25, 0.0],
        [0.0, 0.0],
        "inversesqrt(0.0)",
    ),
    (
        "normalize(V(x, y)).x",
        [0.0, 1.0],
        [0.0, 0.0],
        "normalize((0.0, 0.0))",
    ),
    (
        "clamp(T(1), x, y)",
        [2.0, 2.0],
        [3.0, 2.0],
        "clamp(1.0, 3.0, 2.0)",
    ),
    (
        "smoothstep(x, y, T(1))",
        [2.0, 3.0],
        [2.0, 2.0],
        "smoothstep(2.0, 2.0, 1.0)",
    ),
    (
        "min(x, y)",
        [1.0, f64::INFINITY],
        [1.0, f64::NAN],
        "min(1.0, NaN)",
    ),
    (
        "max(V(x, y), V(0)).x",
        [1.0, 2.0],
        [f64::NAN, 2.0],
        "max((NaN, 2.0), (0.0, 0.0))",
    ),
    ("mod(x, y)", [0.0, 1.0], [1.0, 0.0], "mod(1.0, 0.0)"),
    (
        "uint(x)",
        [-0.5, 0.0],
        [-1.0, 0.0],
        "converting -1.0 to an unsigned integer of 32 bits",
    ),
    (
        "int(x)",
        [-65504.0, 0.0],
        [f64::NEG_INFINITY, 0.0],
        "converting -inf to a signed integer of 32 bits",
    ),
    (
        "ivec2(V(x, y)).x",
        [1.0, 65504.0],
        [1.0, f64::NAN],
        "converting (1.0, NaN)",
    ),
];

const INTEGER: &[Case] = &[
    ("int(x) << int(y)", [1.0, 31.0], [1.0, 32.0], "1 << 32"),
    ("int(x) >> int(y)", [-8.0, 0.0], [-8.0, -1.0], "-8 >> -1"),
    (
        "(uvec2(8) >> uvec2(x, y)).x",
        [0.0, 31.0],
        [0.0, 40.0],
        "(8, 8) >> (0, 40)",
    ),
    (
        "bitfieldExtract(5, int(x), int(y))",
        [32.0, 0.0],
        [30.0, 3.0],
        "bitfieldExtract of 3 bits at offset 30",
    ),
    (
        "bitfieldExtract(5u, int(x), int(y))",
        [0.0, 32.0],
        [-1.0, 1.0],
        "bitfieldExtract of 1 bit at offset -1",
    ),
    (
        "bitfieldInsert(5, 1, int(x), int(y))",
        [16.0, 16.0],
        [16.0, 17.0],
        "bitfieldInsert of 17 bits at offset 16",
    ),
    (
        "clamp(1, int(x), int(y))",
        [-1.0, 1.0],
        [1.0, -1.0],
        "clamp(1, 1, -1)",
    ),
    (
        "clamp(1u, uint(x), uint(y))",
        [1.0, 3e9],
        [3e9, 1.0],
        "clamp(1, 3000000000, 1)",
    ),
    (
        "int(x)",
        [2_147_483_520.0, 0.0],
        [2_147_483_648.0, 0.0],
        "converting 21474836",
    ),
    (
        "int(x)",
        [-2_147_483_648.0, 0.0],
        [-2_147_483_904.0, 0.0],
        "converting -2147484",
    ),
    (
        "uint(x)",
        [4_294_967_040.0, 0.0],
        [4_294_967_296.0, 0.0],
        "converting 4294967",
    ),
];

/// Runs each case in an invocation of its own, with floats of this many bits.
fn check(bits: u32, cases: &[Case]) {
    let mut source = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #define T float{bits}_t
        #define V f{bits}vec2
        layout(local_size_x = {}) in;
        layout(binding = 0) buffer Data {{ f{}vec2 data[]; }};
        void main() {{
            uint i = gl_LocalInvocationIndex;
            T x = T(data[i].x), y = T(data[i].y);\n",
        cases.len(),
        bits.max(32)
    );
    for (number, (expression, ..)) in cases.iter().enumerate() {
        source += &format!("if (i == {number}) data[i].x = float({expression}); // bug\n");
    }
    source += "}";
    let run = |operands: Vec<[f64; 2]>| {
        let data = format!("f{} = {operands:?}", bits.max(32)).replace("NaN", "nan");
        Dispatch::new(CHECK, &[&data]).glsl(&source)
    };
    expect_silence(&run(cases.iter().map(|case| case.1).collect()));
    let findings = expect_bugs(
        run(cases.iter().map(|case| case.2).collect()).expect_status(0),
        &source,
    );
    for (message, case) in messages(&findings).into_iter().zip(cases) {
        assert!(message.starts_with(case.3), "{message} for {case:?}");
    }
}

#[test]
fn floats_and_integers() {
    check(32, &[TRANSCENDENTAL, ALGEBRAIC, INTEGER].concat());
}

#[test]
fn halves() {
    require!(feature("shaderFloat16"));
    check(16, &[TRANSCENDENTAL, ALGEBRAIC].concat());
}

#[test]
fn doubles() {
    require!(feature("shaderFloat64"));
    let edges: &[Case] = &[
        (
            "int(x)",
            [-2_147_483_648.5, 0.0],
            [-2_147_483_649.0, 0.0],
            "converting -2147483649.0",
        ),
        ("sqrt(x)", [1e-300, 0.0], [-1e-300, 0.0], "sqrt(-1e-300)"),
    ];
    check(64, &[ALGEBRAIC, edges].concat());
}

#[test]
fn narrow_and_wide_integers() {
    require!(feature("shaderInt8"));
    require!(feature("shaderInt16"));
    require!(feature("shaderInt64"));
    let cases: &[Case] = &[
        ("uint8_t(x) << uint8_t(y)", [1.0, 7.0], [1.0, 8.0], "1 << 8"),
        ("int16_t(x) >> int(y)", [1.0, 15.0], [1.0, 16.0], "1 >> 16"),
        (
            "uint64_t(x) << uint8_t(y)",
            [1.0, 63.0],
            [1.0, 64.0],
            "1 << 64",
        ),
        (
            "1u << uint64_t(y)",
            [0.0, 31.0],
            [0.0, 4_294_967_296.0],
            "1 << 4294967296",
        ),
        (
            "int8_t(x)",
            [-128.5, 0.0],
            [-129.0, 0.0],
            "converting -129.0 to a signed integer of 8 bits",
        ),
        (
            "uint16_t(x)",
            [65535.5, 0.0],
            [65536.0, 0.0],
            "converting 65536.0",
        ),
        ("int64_t(x)", [9e18, 0.0], [1e19, 0.0], "converting 1e+19"),
    ];
    check(32, cases);
}

#[test]
fn results_are_unchanged_and_dropped_ones_are_not_reported() {
    let source = "#version 450
        layout(binding = 0) buffer Data { float x, dropped, kept; };
        void main() {
            dropped = mix(3.0, 2.0 * sqrt(x), x >= 0.0);
            kept = clamp(5.0, 1.0, x); // bug
        }";
    let step = "dispatch = [1]\nexpect = { buffer = 'b0', f32 = [-4, 3, -4] }";
    for build in [Build::Lines, Build::Optimised] {
        let outcome = Dispatch::new(CHECK, &["f32 = [-4, 0, 0]"])
            .step(step)
            .build(build)
            .glsl(source);
        let findings = expect_bugs(&outcome, source);
        assert_eq!(findings[0]["severity"], "warning");
        assert_eq!(
            findings[0]["values"],
            json!({"x": 5.0, "min": 1.0, "max": -4.0})
        );
    }
}

#[test]
fn constant_and_masked_operands_need_no_site() {
    let project = Project::new();
    let shader = project.glsl(
        "safe.comp",
        "#version 450
        layout(binding = 0) buffer Data { vec2 x; uint n; };
        void main() {
            x = pow(vec2(2.0), smoothstep(0.0, 1.0, clamp(x, -1.0, 1.0))) + mod(x, 2.0);
            n = n << 3 | 1u << (n & 31u) | bitfieldExtract(n, 8, 24);
        }",
    );
    assert_eq!(
        shader.instrument(&["--checks", CHECK]).bytes(),
        shader.bytes()
    );
}

#[test]
fn a_gather_needs_a_component_that_exists() {
    let project = Project::new();
    let source = "#version 450
        layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1) buffer Out { vec4 gathered; };
        void main() { gathered = textureGather(picture, vec2(0.5), 3); }";
    // Compilers refuse a bad component, so it is put into their output.
    let text = project
        .glsl_as(Build::Plain, "gather.comp", source)
        .disassemble();
    let good = text
        .replace("OpConstant %int 3", "OpSpecConstant %int 3")
        .replacen("OpDecorate", "OpDecorate %int_3 SpecId 0\nOpDecorate", 1);
    let scenario = |shader: &str, lines: &str| {
        format!("[buffers]\nout = {{ size = 16 }}\n[images]\nred = {{ size = [1, 1], clear = [1, 0, 0, 0] }}
            [[step]]\nshaders = '{shader}.spv'\ndispatch = 1\n{lines}
            bindings = [{{ binding = 0, image = 'red' }}, {{ binding = 1, buffer = 'out' }}]")
    };
    project
        .assemble("special.spvasm", &good)
        .instrument(&["--checks", CHECK])
        .validate();
    project.assemble(
        "fixed.spvasm",
        &text.replace("OpConstant %int 3", "OpConstant %int 4"),
    );
    let run =
        |shader, lines| project.run_scenario_with(&scenario(shader, lines), &["--checks", CHECK]);
    run("gather.comp", "").expect_clean();
    run("special.spvasm", "").expect_clean();
    for outcome in [
        run("fixed.spvasm", ""),
        run("special.spvasm", "specialization = { 0 = 4 }"),
    ] {
        assert_eq!(
            outcome.expect_finding(CHECK)["message"],
            "gathering component 4 is undefined"
        );
    }
}
