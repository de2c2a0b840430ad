//! printf's text, order and limits.

use spv_instrument_tests::{Outcome, Project, current_tools, feature, require, slang};

use crate::{Host, dispatch, kernel, messages, step};

/// The arguments of each call, where `n` is -1 and `x` is 1.0 but no compiler knows that.
const CALLS: &[&str] = &[
    r#""plain, 100%% {sure}\n""#,
    r#""%d %i %u %o %x %X", n, 7 * n, n, 8 * -n, 255 * -n, 255 * -n"#,
    r#""[%8u] [%08x] [%5d] [%05d] [%.3d] [%8.3d] [%.0d]", -n, -42 * n, n, n, n, -n, n + 1"#,
    r#""%f %F %1.2f %8.3f %08.3f %.0f %.0f", x / 3, x, x * 3.14159, -x, -x, x * 0.5, x * 1.5"#,
    r#""%e %E %.2e %12.0e %e", x * 12345.678, x * 1e-20, x * 9.999, x * 25, x * 0"#,
    r#""%g %g %g %G %g %.3g %.0g %g", x * 1e-5, x * 1e-4, x * 1e5, x * 1e10, x / 3, x * 999.9, x * 15, x * 0"#,
    r#""%a %A %.2a %.0a %a %012a", x * 0.1, x * 1.5, x * 1.999, x * 1.5, x * 0, x"#,
    r#""%f %F %e %08f", x / (n + 1), -x / (n + 1), uintBitsToFloat(0x7fc00001 + n), x / (n + 1)"#,
    r#""%v2d | %v3u | %1.2v4f | %04v2x", ivec2(n, 2), uvec3(1, 2, n), vec4(x, 2.2, 3.2, 4.2), uvec2(-n, 171)"#,
    r#""%d %u %v2d", n < 0, n > 0, bvec2(n < 0, n > 0)"#,
    r#""%d %u %x %d %u", int8_t(n), int8_t(n), int8_t(n), uint8_t(n), uint8_t(n)"#,
    r#""%d %u %x %d %v3i", int16_t(n), int16_t(n), int16_t(n), uint16_t(n), i8vec3(n, 2, -128)"#,
    r#""%ld %lu %lx %ul %20lu", int64_t(n) << 40, uint64_t(n), uint64_t(n), uint64_t(n) << 8, uint64_t(-n)"#,
    r#""%llu %llx %lld  %6lld", uint64_t(n), uint64_t(n) << 4, int64_t(n), int64_t(n)"#,
    r#""%v2lu %v2ld", u64vec2(1, n), i64vec2(n, 1)"#,
    r#""%f %v2f %.12f", float16_t(x * 0.1), f16vec2(x, -x), double(x) / 3"#,
    r#""%p %p", Pointer(uint64_t(n)), Pointer(uint64_t(-n) << 12)"#,
];

/// What Khronos's validation layer prints for a scenario.
fn khronos_lines(project: &Project) -> Vec<String> {
    let mut command = project.command();
    command
        .args(["run", "scenario.toml", "--checks", "none"])
        .envs([
            ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
            ("VK_LAYER_PRINTF_ONLY_PRESET", "1"),
            ("VK_LAYER_PRINTF_BUFFER_SIZE", "65536"),
            ("VK_LAYER_LOG_FILENAME", "khronos.log"),
            ("VK_LAYER_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG"),
            ("VK_LAYER_REPORT_FLAGS", "info"),
        ]);
    Outcome::of(&mut command).expect_status(0);
    let log = project.read_text("khronos.log").replace("\r\n", "\n");
    let entries = log.split("DebugPrintf:\n").skip(1);
    entries
        .map(|entry| entry.split("\nObjects: ").next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_text_is_that_of_the_khronos_layer() {
    require!(
        current_tools(),
        feature("bufferDeviceAddress"),
        feature("shaderInt64"),
        feature("shaderFloat64")
    );
    require!(
        feature("shaderInt8"),
        feature("shaderInt16"),
        feature("shaderFloat16")
    );
    let calls: String = CALLS
        .iter()
        .map(|call| format!("debugPrintfEXT({call});\n"))
        .collect();
    let code = format!(
        "layout(buffer_reference) buffer Pointer {{ uint target; }};
        void main() {{
            if (gl_GlobalInvocationID.x != 0) return;
            int n = int(o[0]) - 1;
            float x = float(-n);
            {calls}
        }}"
    );
    let project = Project::new();
    let extensions = [
        "debug_printf",
        "shader_explicit_arithmetic_types",
        "buffer_reference",
    ];
    project
        .glsl("k.comp", &kernel(&extensions, &code))
        .instrument(&[])
        .validate();
    for host in Host::BOTH {
        let outcome = host.run(&project, &dispatch("k.comp", 1), &[]);
        assert!(
            outcome.expect_status(0).of_kind("notice").is_empty(),
            "{outcome}"
        );
        let findings = outcome.findings();
        assert_eq!(findings.len(), CALLS.len());
        assert_eq!(messages(&findings), khronos_lines(&project), "{host:?}");
    }
}

#[test]
fn slang_prints_as_with_the_khronos_layer() {
    require!(slang(), feature("shaderInt64"));
    let source = r#"[shader("compute")] [numthreads(1, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
        printf("%v3u at %5.2f\n", id, id.x + 0.125); }"#;
    let project = Project::new();
    project.slang("k.slang", source);
    let findings = project.run_scenario(&dispatch("k.slang", 1)).findings();
    assert_eq!(messages(&findings), ["0, 0, 0 at  0.12\n"]);
    assert_eq!(messages(&findings), khronos_lines(&project));
}

fn counting(project: &Project, lines: u32) {
    let code = format!(
        r#"void main() {{ for (uint i = 0; i < {lines}; i++) debugPrintfEXT("%u.%u", gl_GlobalInvocationID.x, i); }}"#
    );
    project.glsl("k.comp", &kernel(&["debug_printf"], &code));
}

fn counted(invocations: u32, lines: u32) -> impl Iterator<Item = String> {
    (0..invocations).flat_map(move |id| (0..lines).map(move |line| format!("{id}.{line}")))
}

#[test]
fn lines_come_by_command_and_invocation_in_program_order() {
    let project = Project::new();
    counting(&project, 3);
    let scenario = dispatch("k.comp", 8) + &step("k.comp", 2);
    for host in Host::BOTH {
        let findings = host
            .run(&project, &scenario, &[])
            .expect_status(0)
            .findings();
        assert_eq!(
            messages(&findings),
            Vec::from_iter(counted(64, 3).chain(counted(16, 3))),
            "{host:?}"
        );
        let findings = host
            .run(&project, &scenario, &["--invocation", "20"])
            .findings();
        assert_eq!(messages(&findings), ["20.0", "20.1", "20.2"]);
    }
}

#[test]
fn the_default_buffer_holds_over_100_000_lines() {
    let project = Project::new();
    counting(&project, 100);
    project.write("scenario.toml", dispatch("k.comp", 126));
    // A debug build on a busy machine takes longer than the default allows.
    let outcome = project.cli(&["run", "scenario.toml", "--timeout", "300"]);
    let lines = outcome
        .stdout
        .lines()
        .filter_map(|line| Some(line.split_once("]: ")?.1));
    assert!(
        lines.eq(counted(1008, 100)),
        "{:?} {}",
        outcome.status,
        outcome.stderr
    );
}

#[test]
fn overflow_keeps_whole_lines_and_counts_the_rest() {
    let project = Project::new();
    counting(&project, 50);
    let all: Vec<_> = counted(64, 50).collect();
    for host in Host::BOTH {
        let outcome = host.run(
            &project,
            &dispatch("k.comp", 8),
            &["--printf-bytes", "4096"],
        );
        let (findings, notices) = (
            outcome.expect_status(3).findings(),
            outcome.of_kind("notice"),
        );
        // A line takes 7 words, and 2 for its arguments.
        assert_eq!(findings.len(), 4096 / (4 * 9));
        assert!(
            messages(&findings)
                .iter()
                .all(|&line| all.iter().any(|whole| whole == line))
        );
        assert_eq!(notices[0]["lost"], all.len() - findings.len());
        assert!(messages(&notices)[0].contains("raise --printf-bytes"));
    }
}

#[test]
fn a_format_that_does_not_match_is_reported_when_instrumenting() {
    // glslang 12 garbles text that is not ASCII.
    require!(current_tools());
    let cases = [
        (r#""%d and %d", 1"#, "`%d` has no argument", None),
        (r#""%s", 1"#, "`%s` is no specifier", None),
        (r#""%é", 1"#, "`%é` is no specifier", None),
        (r#""50%""#, "write %% for a percent sign", None),
        (
            r#""%v3f", vec2(1)"#,
            "`%v3f` is given a vector of 2 floats",
            Some("1.000000, 1.000000, 0.000000"),
        ),
        (
            r#""%v2d %d", ivec3(1, 2, 3), 4"#,
            "`%v2d` is given a vector of 3 integers",
            Some("1, 2 4"),
        ),
        (r#""%v2d", 1"#, "`%v2d` is given an integer", None),
        (
            r#""%99999999999999999999d", 1"#,
            "width or precision over 255",
            None,
        ),
        (r#""%d", 1.5"#, "`%d` is given a float", Some("1.500000")),
        (r#""%lu", 7"#, "`%lu` is given an integer", Some("7")),
        (r#""%d", 1, 2"#, "uses 1 of 2 arguments", Some("1")),
    ];
    let calls: String = cases
        .iter()
        .map(|case| format!("debugPrintfEXT({});\n", case.0))
        .collect();
    let project = Project::new();
    project.glsl(
        "k.comp",
        &kernel(&["debug_printf"], &format!("void main() {{ {calls} }}")),
    );
    let flaws = cases.map(|case| case.1);
    project
        .cli(&["k.comp.spv", "out.spv"])
        .expect_status(0)
        .expect_stderr(&flaws);
    project.shader("out.spv").validate();
    for host in Host::BOTH {
        let outcome = host.run(&project, &dispatch("k.comp", 1), &["--invocation", "0"]);
        outcome.expect_status(0).expect_stdout(&flaws);
        assert_eq!(
            messages(&outcome.findings()),
            Vec::from_iter(cases.iter().filter_map(|case| case.2))
        );
    }
}

#[test]
fn control_characters_are_escaped_in_text_and_kept_in_json() {
    let project = Project::new();
    project.glsl(
        "k.comp",
        &kernel(
            &["debug_printf"],
            r#"void main() { debugPrintfEXT("\x1b[2J\rgone"); }"#,
        ),
    );
    let json = project.run_scenario_with(&dispatch("k.comp", 1), &["--invocation", "0"]);
    assert_eq!(json.expect_finding("printf")["message"], "\x1b[2J\rgone");
    let text = project.cli(&["run", "scenario.toml"]);
    assert!(
        !text
            .expect_stdout(&[r"\u{1b}[2J\rgone"])
            .stdout
            .contains(['\x1b', '\r'])
    );
}
