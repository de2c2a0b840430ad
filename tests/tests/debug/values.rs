//! The variables that a break shows.

use serde_json::{Value, json};
use spv_instrument_tests::{
    Build, GLSL_DEBUG_BREAK, Project, SLANG_DEBUG_BREAK, current_tools, feature, require, slang,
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
        let at = |mark| values_at(&project, "k.comp", line_of(SCOPES, mark));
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
    let at = |mark| values_at(&project, "k.comp", line_of(code, mark));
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
            double ratio = id / 0.0lf;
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
    let wanted = json!({"id": 6, "bytes": [-6, 6], "small": 1.5, "large": large, "ratio": "inf"});
    for host in Host::BOTH {
        let finding = host
            .run(&project, &dispatch("k.comp", 1), &[])
            .expect_finding("debug-break");
        assert_eq!(finding["values"], wanted);
        assert_eq!(finding["notes"][0], "id = 6, bytes = (-6, 6), small = 1.5");
    }
}

#[test]
fn storage_only_inputs_are_widened() {
    let source = "#version 450
        #extension GL_EXT_shader_16bit_storage : require
        layout(location = 0) in f16vec2 uv;
        layout(location = 0) out vec2 colour;
        void main() { colour = vec2(uv); }";
    let project = Project::new();
    let shader = project
        .glsl("half.frag", source)
        .instrument(&["--break", "exit"]);
    let values = &shader.validate().manifest()["messages"][0]["values"];
    let mut names: Vec<_> = values
        .as_array()
        .unwrap()
        .iter()
        .map(|value| value["name"].as_str())
        .collect();
    names.sort_unstable();
    assert_eq!(names, [Some("colour"), Some("uv")]);
}

#[test]
fn a_parameter_that_may_point_past_an_array_is_not_read() {
    let source = "
        var<private> table: array<u32, 4>;
        fn fill(slot: ptr<private, u32>, enabled: bool) { if enabled { *slot = 1u; } }
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) id: u32) {
            fill(&table[id], id < 4u);
        }";
    let project = Project::new();
    let shader = project
        .wgsl("k.wgsl", source)
        .instrument(&["--checks", "none", "--break", "fill"]);
    let values = &shader.manifest()["messages"][0]["values"];
    assert_eq!(
        *values,
        json!([{"name": "enabled", "type": "bool", "word": 0}])
    );
}
