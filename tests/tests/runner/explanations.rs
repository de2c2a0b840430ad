//! Findings that one can act on, whatever debug info the shader has.

use spv_instrument_tests::{Build, Outcome, Project};

const LOCAL_OVERRUN: &str = "#version 450
layout(binding = 0) buffer Values { uint values[]; };
void main() {
    uint table[4] = uint[](1, 2, 3, values[1]);
    values[1] = table[values[0]];
}";

const SCENARIO: &str = "buffers.values = { u32 = [4, 0] }\n[[step]]\nshaders = 'a.comp.spv'\n\
                        bindings = { binding = 0, buffer = 'values' }\ndispatch = 1";

fn stripped() -> Project {
    let project = Project::new();
    project.glsl_as(Build::Plain, "a.comp", LOCAL_OVERRUN);
    Outcome::of(project.tool("spirv-opt").args([
        "--strip-debug",
        "a.comp.spv",
        "-o",
        "a.comp.spv",
    ]))
    .expect_status(0);
    project
}

#[test]
fn a_stripped_shader_is_described_in_words_and_disassembly() {
    let project = stripped();
    let finding = project
        .run_scenario(SCENARIO)
        .expect_finding("array-bounds");
    assert_eq!(
        finding["message"],
        "read of a local array's element [4], but the array has 4 elements"
    );
    assert_eq!(finding["function"], "main");
    project.cli(&["run", "scenario.toml"]).expect_stdout(&[
        "compile with -g",
        "= OpAccessChain %_ptr_Function_uint",
        "= OpLoad %uint",
    ]);

    // Stored suppressions name such a function by its id.
    project.write(
        "known.toml",
        "[[suppress]]\nfunction = '%4'\nreason = 'known'",
    );
    project
        .run_scenario_with(SCENARIO, &["--suppressions=known.toml"])
        .expect_clean();
}

#[test]
fn info_leads_with_the_entry_point_where_there_are_no_lines() {
    let text = stripped().cli(&["info", "a.comp.spv"]).stdout;
    assert!(
        text.starts_with("<unknown>:0:0: remark: in entry point 'main', Stage = compute"),
        "{text}"
    );
    assert!(
        text.find("static counts") < text.find("DirectCalls"),
        "{text}"
    );
}

#[test]
fn a_source_that_is_named_but_not_embedded_is_read_from_disk() {
    let project = Project::new();
    let assembly = project.glsl("a.comp", LOCAL_OVERRUN).disassemble();
    let (start, end) = (
        assembly.find("OpSource ").unwrap(),
        assembly.find("OpName").unwrap(),
    );
    project.assemble("b.spvasm", &[&assembly[..start], &assembly[end..]].concat());
    let scenario = SCENARIO.replace("a.comp.spv", "b.spvasm.spv");
    for outcome in [
        project.run_scenario(&scenario),
        project.run_scenario_under_layer(&scenario, &[]),
    ] {
        assert_eq!(
            outcome.expect_finding("array-bounds")["source"]["text"],
            "    values[1] = table[values[0]];"
        );
    }
}

fn printing(format: &str, invocations: u32) -> Project {
    let project = Project::new();
    let source = format!(
        "#version 450\n#extension GL_EXT_debug_printf : require\nvoid main() {{ debugPrintfEXT(\"{format}\"); }}"
    );
    project.write("a.comp", source);
    project.write(
        "a.toml",
        format!("[[step]]\nshaders = 'a.comp'\ndispatch = {invocations}"),
    );
    project
}

#[test]
fn a_users_text_starts_no_line_of_its_own() {
    let project = printing(
        r"one\n::error::two\n  ::error::three\nerror[array-bounds]: four",
        1,
    );
    project.write("::error::b.toml", "\"\\n::error::five\" = 1");
    let outcome = project.cli(&["run", "a.toml", "::error::b.toml"]);
    outcome
        .expect_stdout(&["::error::two", "four"])
        .expect_stderr(&["::error::five"]);
    for line in outcome.stdout.lines().chain(outcome.stderr.lines()) {
        assert!(
            !line.trim_start().starts_with("::") && !line.starts_with("error["),
            "{outcome}"
        );
    }
}

#[test]
fn documents_hold_only_so_many_printf_lines() {
    let outcome = printing("hello", 2000).cli(&["run", "a.toml", "--format=sarif"]);
    outcome
        .expect_status(0)
        .expect_stdout(&["1500 more lines of a.toml"]);
    assert_eq!(outcome.stdout.matches(r#""ruleId": "printf""#).count(), 500);
    assert_eq!(outcome.stderr.matches("hello").count(), 2000);
}
