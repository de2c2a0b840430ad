//! Tests of the support library itself, so that other tests really get the inputs they ask for.

use spv_instrument_tests::{
    Build, GLSL_DEBUG_BREAK, Project, SLANG_DEBUG_BREAK, Target, api_version, extension, feature,
    require, slang,
};

const KERNEL: &str = "layout(binding = 0) buffer B { uint n; };
void stop() { debugBreak(); }
void main() { if (n == 1) stop(); }";

fn kernel() -> String {
    format!("#version 450\n{GLSL_DEBUG_BREAK}\n{KERNEL}")
}

#[test]
fn each_glsl_build_has_its_own_shape() {
    let project = Project::new();
    for build in Build::ALL {
        let text = project
            .glsl_as(build, "k.comp", &kernel())
            .validate()
            .disassemble();
        let has_lines = text.contains(" OpLine ") || text.contains(" DebugLine ");
        assert_eq!(has_lines, build != Build::Plain, "{build:?}");
        assert_eq!(
            text.contains(".DebugInfo."),
            build == Build::DebugInfo,
            "{build:?}"
        );
        assert_eq!(
            text.contains("OpFunctionCall"),
            build != Build::Optimised,
            "{build:?}"
        );
    }
}

#[test]
fn each_target_gives_its_spirv_version() {
    for (target, minor) in Target::ALL.into_iter().zip([0, 3, 4, 5, 6]) {
        let project = Project::targeting(target);
        let glsl = project.glsl("k.comp", &kernel());
        let assembled = project.assemble("k.spvasm", &glsl.disassemble());
        let wgsl = project.wgsl("k.wgsl", "@compute @workgroup_size(1) fn main() {}");
        for shader in [glsl, assembled, wgsl] {
            assert_eq!(
                shader.validate().words()[1],
                0x1_0000 | minor << 8,
                "{}",
                shader.name()
            );
        }
    }
}

#[test]
fn slang_keeps_entry_point_names_and_breaks() {
    require!(slang());
    let project = Project::new();
    let source = format!(
        "{SLANG_DEBUG_BREAK}\n[shader(\"compute\")] [numthreads(1, 1, 1)] void go() {{ shaderBreak(); }}"
    );
    let text = project.slang("k.slang", &source).validate().disassemble();
    assert!(
        text.contains("\"go\"") && text.contains("NonSemantic.DebugBreak"),
        "{text}"
    );
}

#[test]
fn device_needs_can_be_met_and_unmet() {
    assert_eq!(feature("robustBufferAccess"), Ok(()));
    assert_eq!(api_version(1, 0), Ok(()));
    assert!(api_version(9, 0).is_err());
    assert!(extension("VK_EXT_no_such_thing").is_err());
}
