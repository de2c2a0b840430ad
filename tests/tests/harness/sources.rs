//! Sources as shaders.

use spv_instrument_tests::{Outcome, Project, SLANG_DEBUG_BREAK, current_tools, require, slang};

use crate::{sum_step, summing};

const HLSL: &str = "[[vk::binding(0)]] RWStructuredBuffer<uint> sums;
[numthreads(4, 1, 1)]
void fill(uint3 id : SV_DispatchThreadID) { sums[id.x] = id.x * FACTOR; }";
const FILLED: &str =
    "entry = 'fill'\ndefines = { FACTOR = 3 }\nexpect = { buffer = 'sums', u32 = [0, 3, 6, 9] }";

#[test]
fn hlsl_takes_its_stage_from_its_name() {
    let project = Project::new();
    project.write("a.comp.hlsl", HLSL);
    project
        .run_scenario(&sum_step("a.comp.hlsl", FILLED))
        .expect_clean();
}

/// No package of DXC can be installed for the tests, so `echo` shows what it is asked.
#[cfg(unix)]
#[test]
fn hlsl_goes_to_dxc_where_it_is_on_path() {
    use std::env;
    use std::os::unix::fs::symlink;

    let project = Project::new();
    project.write("a.comp.hlsl", HLSL);
    project.write("a.hlsl", HLSL);
    symlink("/bin/echo", project.path("dxc")).unwrap();
    let others = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [project.dir().into()]
            .into_iter()
            .chain(env::split_paths(&others)),
    )
    .unwrap();
    for (file, target) in [
        ("a.comp.hlsl", "-T cs_6_6 -E fill"),
        ("a.hlsl", "-T lib_6_6"),
    ] {
        project.write("a.toml", sum_step(file, FILLED));
        Outcome::of(project.command().args(["run", "a.toml"]).env("PATH", &path)).expect_refusal(
            &[
                "dxc cannot compile",
                &format!("-Zi {target} -DFACTOR=3 {file} -Fo "),
            ],
        );
    }
}

#[test]
fn slang_has_debug_info() {
    require!(slang());
    let project = Project::new();
    let source = format!("{SLANG_DEBUG_BREAK}\n{HLSL}")
        .replace("[num", "[shader(\"compute\")] [num")
        .replace("FACTOR;", "FACTOR; shaderBreak();");
    project.write("a.slang", source);
    let outcome = project.run_scenario(&sum_step("a.slang", FILLED));
    assert_eq!(outcome.expect_finding("debug-break")["source"]["line"], 4);
    assert!(outcome.of_kind("failure").is_empty(), "{outcome}");
}

#[test]
fn glsl_takes_includes_a_target_and_a_level_of_debug_info() {
    require!(current_tools());
    let project = summing();
    project.write(
        "common/sum.glsl",
        project.read_text("sum.comp").replace("#version 450", ""),
    );
    project.write(
        "a.comp",
        "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"sum.glsl\"\n",
    );
    let source = |options: &str| {
        let outcome = project.run_scenario(&sum_step(
            "a.comp",
            &format!("include = 'common'\n{options}"),
        ));
        outcome.expect_finding("debug-break")["source"].clone()
    };
    assert!(source("debug_info = 'none'").is_null());
    for options in [
        "target_env = 'vulkan1.0'",
        "target_env = 'vulkan1.3'\ndebug_info = 'full'",
    ] {
        let source = source(options);
        assert!(
            source["line"] == 9 && source["file"].as_str().unwrap().ends_with("sum.glsl"),
            "{source}"
        );
    }
}

#[test]
fn a_compilers_errors_are_shown_as_they_are() {
    let project = Project::new();
    project.write("a.comp", "#version 450\nvoid main() { wrong(); }");
    project.write("a.wgsl", "\nfn main() { wrong(); }");
    project
        .run_scenario(&sum_step("a.wgsl", ""))
        .expect_refusal(&["a.wgsl:2:13", "wrong"]);
    project
        .run_scenario(&sum_step("a.comp", ""))
        .expect_refusal(&["ERROR: a.comp:2: 'wrong'"]);
    let outcome = Outcome::of(
        project
            .command()
            .args(["run", "scenario.toml"])
            .env("PATH", project.dir()),
    );
    outcome.expect_refusal(&["compiling a.comp needs glslangValidator on PATH"]);
}
