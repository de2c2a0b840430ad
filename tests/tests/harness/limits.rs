//! Files and types that are too large are refused.

use crate::{sum_step, summing};

#[test]
fn a_constant_of_an_impossible_width_is_refused() {
    let project = summing();
    let module = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %constant SpecId 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %odd = OpTypeInt 32 0
        %constant = OpSpecConstant %odd 1
        %main = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#;
    for width in [0, 128] {
        // The assembler takes a word after `!` as it is.
        let raw = module.replace("OpTypeInt 32", &format!("OpTypeInt !{width}"));
        project.write("a.spvasm", raw.replace("%odd 1", "%odd !1"));
        project
            .run_scenario(
                "[[step]]\nshaders = 'a.spvasm'\nspecialization = { 0 = 1 }\ndispatch = 1",
            )
            .expect_refusal(&[&format!("gives this constant {width} bits")]);
    }
}

#[test]
fn a_huge_scenario_or_manifest_is_refused_unread() {
    let project = summing();
    project
        .cli(&["sum.comp.spv", "out.spv", "--set", "1"])
        .expect_status(0);
    for name in ["huge.toml", "out.spv.json"] {
        let sparse = std::fs::File::create(project.path(name)).unwrap();
        sparse.set_len(257 << 20).unwrap();
    }
    project
        .cli(&["run", "huge.toml"])
        .expect_refusal(&["huge.toml", "limit of 16 MiB"]);
    project
        .run_scenario(&sum_step("out.spv", ""))
        .expect_refusal(&["out.spv.json", "limit of 256 MiB"]);
}
