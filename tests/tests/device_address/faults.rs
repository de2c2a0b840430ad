//! Each kind of fault, what is said of it, and that it does no harm.

use serde_json::Value;
use spv_instrument_tests::{Project, feature, require};

use crate::{
    BUILDS, GLSL_TYPES, at, fault, kernel, require_addresses, result, run, runnable, step, warning,
};

const IN_A_BUFFER: &str = "VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819";

/// The one finding of a run of `body`, which must leave `result` at 0.
#[track_caller]
fn finding(body: &str, p: &str, n: i32, more: &str) -> Value {
    finding_with(0, body, p, n, more)
}

#[track_caller]
fn finding_with(value: u32, body: &str, p: &str, n: i32, more: &str) -> Value {
    let project = Project::new();
    let shader = project.glsl("one.comp", &kernel("", body));
    let expect = format!("{{ check = 'device-address' }}, {}", result(value));
    run(&project, &(step(shader.name(), p, n, &expect) + more)).expect_finding("device-address")
}

#[track_caller]
fn assert_note(finding: &Value, text: &str) {
    assert!(finding["notes"].to_string().contains(text), "{finding}");
}

#[test]
fn an_overrun_into_a_gap_is_an_error() {
    require_addresses!();
    let found = finding("result = p.at[n];", &at("short", 0), 3, "");
    assert_eq!(
        found["message"],
        "read of p.at[3] is out of the bounds of its buffer"
    );
    assert_eq!(found["vuid"], IN_A_BUFFER);
    assert_note(&found, "offset 12 of buffer `short`");
}

#[test]
fn an_overrun_into_another_buffer_is_a_warning_that_names_both() {
    require_addresses!();
    let found = finding_with(201, "result = p.at[n];", &at("a", 8), 63, "");
    assert_eq!(
        found["message"],
        "read of p.at[63] is out of the bounds of its buffer, and lands in another"
    );
    assert!(
        found["severity"] == "warning" && found["vuid"].is_null(),
        "{found}"
    );
    assert_eq!(found["values"]["index"], 63);
    assert_eq!(found["source"]["line"], kernel("", "").lines().count());
    assert_note(&found, "offset 260 of buffer `a` (256 bytes");
    assert_note(&found, "it lands in buffer `b`");
}

#[test]
fn a_straddling_access_is_told_from_an_overrun() {
    require_addresses!();
    let body = "uvec2 both = Pair(p).value; result = both.x + both.y;";
    let found = finding(body, &at("a", 252), 0, "");
    assert_eq!(
        found["message"],
        "read of Pair.value straddles the end of its buffer"
    );
    assert_note(&found, "it covers 8 bytes at 0x");

    let project = Project::new();
    let twin = project.glsl("twin.comp", &kernel("", body));
    run(&project, &step(twin.name(), &at("a", 248), 0, &result(325))).expect_clean();
}

#[test]
fn a_freed_buffer_is_named() {
    require_addresses!();
    let found = finding(
        "p.at[n] = 7; result = p.at[n];",
        &at("old", 64),
        1,
        "free = ['old']",
    );
    assert_eq!(
        found["message"],
        "write of p.at[1] is in no live buffer: the address was freed or never valid"
    );
    assert_note(&found, "buffer `old` (4096 bytes");
    assert_note(&found, "which has been freed");
}

#[test]
fn null_is_called_null() {
    require_addresses!();
    let found = finding("result = p.at[n];", "{ u64 = [0] }", 1 << 20, "");
    assert_eq!(
        found["message"],
        "read of p.at[1048576] goes through a null pointer"
    );
    assert_eq!(found["values"]["address"], "0x400000");
}

#[test]
fn a_misaligned_access_breaks_its_own_rule_and_is_carried_out() {
    require_addresses!();
    let found = finding_with(101 << 16, "result = p.at[n];", &at("a", 2), 0, "");
    assert_eq!(
        found["message"],
        "read of p.at[0] is misaligned: its address must be a multiple of 4"
    );
    assert_eq!(
        found["vuid"],
        "VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315"
    );
    let found = finding_with(
        101 << 24,
        "result = atomicAdd(p.at[n], 1);",
        &at("a", 1),
        0,
        "",
    );
    assert!(
        found["message"]
            .to_string()
            .contains("atomic on p.at[0] is misaligned")
    );
    let found = finding_with(103, "result = Node(p).value;", &at("a", 4), 0, "");
    assert!(found["message"].to_string().contains("a multiple of 8"));
}

#[test]
fn failing_writes_leave_both_buffers_alone() {
    require_addresses!();
    let unchanged = "{ buffer = 'a', u32 = [100, 101] }, { buffer = 'b', u32 = [200, 201] }";
    let outside = format!(
        "{}, {unchanged}",
        fault("is out of the bounds of its buffer")
    );
    for build in BUILDS.map(runnable) {
        let (project, mut steps) = (Project::new(), String::new());
        for (name, write) in [
            ("store", "p.at[n] = n"),
            ("atomic", "atomicExchange(p.at[n], n)"),
        ] {
            let source = kernel("", &format!("{write}; result = p.at[n];"));
            let shader = project.glsl_as(build, &format!("{name}.comp"), &source);
            // The last two have byte offsets that wrap to 0 in 32 bits.
            for (buffer, offset, n) in [
                ("short", 0, 3),
                ("a", 4, -2),
                ("a", 0, 1 << 30),
                ("a", 0, i32::MIN),
            ] {
                steps += &step(shader.name(), &at(buffer, offset), n, &outside);
            }
            steps += &step(shader.name(), &at("a", 0), 63, &result(63));
        }
        run(&project, &steps);
    }
}

#[test]
fn a_fault_before_a_discard_is_reported() {
    require_addresses!();
    let project = Project::new();
    let corners = "#version 450
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";
    project.glsl("full.vert", corners);
    let source = format!(
        "{GLSL_TYPES}
layout(push_constant) uniform Push {{ Words p; }};
layout(location = 0) out vec4 color;
void main() {{ if (p.at[int(gl_FragCoord.x)] == 0) discard; color = vec4(1); }}"
    );
    project.glsl("cut.frag", &source);
    let draw = |width: u32, expect: &str| {
        format!(
            "[[step]]
shaders = ['full.vert.spv', 'cut.frag.spv']
push_constants = {{ address = 'short' }}
size = [{width}, 1]
draw = 3
expect = [{expect}]
"
        )
    };
    // The twin's helper invocations read past the end too, and must not report.
    let found = "{ check = 'device-address', stage = 'fragment', invocation = [3, 0] }";
    run(&project, &(draw(3, "") + &draw(4, found))).expect_finding("device-address");
}

#[test]
fn a_module_without_64_bit_integers_needs_none() {
    require!(feature("bufferDeviceAddress"));
    require!(feature("storageBuffer16BitAccess"));
    let project = Project::new();
    let source = "#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
layout(buffer_reference, buffer_reference_align = 4) buffer Halves { uint first; uint16_t at[]; };
layout(push_constant) uniform Push { Halves p; Halves q; int n; };
layout(binding = 0) buffer Out { uint result; };
void main() { result = p.first + uint(p.at[n]); }";
    let shader = project.glsl("halves.comp", source);
    assert!(
        !shader
            .instrument(&[])
            .validate()
            .disassemble()
            .contains("Int64")
    );
    let outside = fault("is out of the bounds of its buffer");
    let steps = [(122, result(101 + 163)), (-4, result(101 + 100))];
    let mut steps: String = steps
        .iter()
        .map(|(n, expect)| step(shader.name(), &at("a", 4), *n, expect))
        .collect();
    steps += &step(
        shader.name(),
        &at("a", 4),
        -5,
        &format!("{outside}, {}", result(101)),
    );
    steps += &step(
        shader.name(),
        &at("a", 4),
        124,
        &format!("{}, {}", warning(), result(101 + 200)),
    );
    run(&project, &steps);
}
