//! The variables that a break shows.

use serde_json::{Value, json};
use spv_instrument_tests::{
    Build, GLSL_DEBUG_BREAK, Outcome, Project, SLANG_DEBUG_BREAK, current_tools, feature, require,
    slang,
};

use crate::{Host, dispatch, kernel, line_of};

const SCOPES: &str = "\
int scale = -3;
float shade(float level, inout uint count) {
    count += 1;
    return level * 2;                                 // callee
}
void main() {
    uint id = gl_GlobalInvocationID.x;
    uint count = 0;
    vec2 uv = vec2(id, 0.5);
    for (uint i = 0; i < 2; i++) {
        float step = shade(uv.x, count);
        uv.y += step;
    }
    if (id == 5) {
        bool inner = true;
        uint count = 77;
        o[id] = inner ? count : 0;                    // shadowed
    }
    int later = scale * int(count);                   // after
    o[id + 8] = later + int(uv.y);
}";

fn values_at(project: &Project, name: &str, line: u32) -> Value {
    let args = ["--break", &format!("{name}:{line}"), "--invocation", "5"];
    project
        .shader(&format!("{name}.spv"))
        .instrument(&args)
        .validate();
    let outcome = project.run_scenario_with(&dispatch(name, 1), &args);
    outcome.expect_status(0).expect_finding("breakpoint")["values"].take()
}

#[test]
fn glsl_shows_what_is_in_scope_and_nothing_else() {
    require!(current_tools());
    for build in [Build::Lines, Build::DebugInfo] {
        let project = Project::new();
        project.glsl_as(build, "k.comp", &kernel(&[], SCOPES));
        let at = |mark| values_at(&project, "k.comp", line_of(&kernel(&[], SCOPES), mark));
        assert_eq!(
            at("callee"),
            json!({"scale": -3, "level": 5.0, "count": 1}),
            "{build:?}"
        );
        let outer = json!({"scale": -3, "id": 5, "count": 2, "uv": [5.0, 20.5]});
        assert_eq!(at("after"), outer, "{build:?}");
        let inner = json!({"scale": -3, "id": 5, "count": 77, "uv": [5.0, 20.5], "inner": true});
        assert_eq!(at("shadowed"), inner, "{build:?}");
    }
}

#[test]
fn optimised_code_never_shows_a_stale_value() {
    require!(current_tools());
    let code = "\
        void main() {
            uint id = gl_GlobalInvocationID.x;
            uint sum = 1;
            for (uint i = 0; i < id; i++) {
                if (o[i] == 0) sum += i;
                if (i == 3)
                    o[id + 8] = sum;        // inside
            }
            o[id + 16] = sum;               // after
        }";
    let project = Project::new();
    project
        .glsl_as(Build::DebugInfo, "k.comp", &kernel(&[], code))
        .optimise();
    let at = |mark| values_at(&project, "k.comp", line_of(&kernel(&[], code), mark));
    assert_eq!(at("inside"), json!({"id": 5, "sum": 7, "i": 3}));
    assert_eq!(at("after"), json!({"id": 5, "sum": 11}));
}

#[test]
fn slang_shows_parameters_and_the_latest_values() {
    require!(slang());
    let source = format!(
        "{SLANG_DEBUG_BREAK}
        RWStructuredBuffer<uint> o;
        void add(uint amount, inout uint total) {{
            total += amount;
        }}
        [shader(\"compute\")] [numthreads(8, 1, 1)] void main(uint3 thread : SV_DispatchThreadID) {{
            uint sum = thread.x + 1;
            if (thread.x > 2) add(thread.x, sum);
            sum = sum * 2;
            if (thread.x == 5) shaderBreak();
            o[thread.x] = sum;
        }}"
    );
    let project = Project::new();
    project.slang("k.slang", &source);
    let args = ["--break", "add", "--invocation", "5"];
    let findings = project
        .run_scenario_with(&dispatch("k.slang", 1), &args)
        .findings();
    assert_eq!(findings[0]["values"], json!({"amount": 5, "total": 6}));
    assert_eq!(
        findings[1]["values"],
        json!({"thread": [5, 0, 0], "sum": 22})
    );
}

#[test]
fn a_debug_break_shows_values_of_every_width_from_names_alone() {
    require!(
        feature("shaderInt64"),
        feature("shaderFloat64"),
        feature("shaderInt8"),
        feature("shaderFloat16")
    );
    let code = format!(
        "{GLSL_DEBUG_BREAK}
        void main() {{
            int id = int(gl_GlobalInvocationID.x);
            i8vec2 bytes = i8vec2(-id, id);
            float16_t small = float16_t(id) / 4.0hf;
            int64_t large = -(int64_t(id) << 40);
            double ratio = id / 8.0lf;
            if (id == 6) debugBreak();
        }}"
    );
    let project = Project::new();
    project.glsl_as(
        Build::Plain,
        "k.comp",
        &kernel(&["shader_explicit_arithmetic_types"], &code),
    );
    let large = (-6i64 << 40).to_string();
    let wanted = json!({"id": 6, "bytes": [-6, 6], "small": 1.5, "large": large, "ratio": 0.75});
    for host in Host::BOTH {
        let finding = host
            .run(&project, &dispatch("k.comp", 1), &[])
            .expect_finding("debug-break");
        assert_eq!(finding["values"], wanted);
        assert_eq!(finding["notes"][0], "id = 6, bytes = (-6, 6), small = 1.5");
    }
}

#[test]
fn no_value_adds_an_access_that_could_be_invalid() {
    // `slot` can point past `table`, and `half` has a type that can only be loaded and converted.
    let source = r#"
        OpCapability Shader
        OpCapability StorageInputOutput16
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %half %index %table
        OpExecutionMode %main OriginUpperLeft
        OpName %half "half"
        OpName %index "index"
        OpName %fill "fill"
        OpName %slot "slot"
        OpDecorate %half Location 0
        OpDecorate %index Location 1
        OpDecorate %index Flat
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %f16 = OpTypeFloat 16
        %four = OpConstant %uint 4
        %array = OpTypeArray %uint %four
        %to_f16 = OpTypePointer Input %f16
        %to_input = OpTypePointer Input %uint
        %to_array = OpTypePointer Private %array
        %to_uint = OpTypePointer Private %uint
        %half = OpVariable %to_f16 Input
        %index = OpVariable %to_input Input
        %table = OpVariable %to_array Private
        %main_type = OpTypeFunction %void
        %fill_type = OpTypeFunction %void %to_uint
        %main = OpFunction %void None %main_type
        %1 = OpLabel
        %2 = OpLoad %uint %index
        %3 = OpAccessChain %to_uint %table %2
        %4 = OpFunctionCall %void %fill %3
        OpReturn
        OpFunctionEnd
        %fill = OpFunction %void None %fill_type
        %slot = OpFunctionParameter %to_uint
        %5 = OpLabel
        %6 = OpLoad %f16 %half
        OpReturn
        OpFunctionEnd"#;
    let project = Project::new();
    let shader = project
        .assemble("f.spvasm", source)
        .instrument(&["--checks", "none", "--break", "fill"]);
    let values = &shader.manifest()["messages"][0]["values"];
    assert_eq!(*values, json!([{"name": "half", "type": "f32", "word": 0}]));
    // Compilers pass elements like this, and the validator takes that only when told to.
    let args = [
        "--target-env",
        "vulkan1.2",
        "--before-hlsl-legalization",
        shader.name(),
    ];
    Outcome::of(project.tool("spirv-val").args(args)).expect_status(0);
}
