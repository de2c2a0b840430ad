//! What added code declares, and what it takes away, in each version and memory model.

use spv_instrument_ir::{
    Section,
    spirv::{Capability, Op, Scope, StorageClass},
};
use spv_instrument_tests::{GLSL_DEBUG_BREAK, Target, feature, require};

use crate::*;

fn with_break<'p>(project: &'p Project, pragma: &str) -> Shader<'p> {
    let source = format!(
        "#version 450\n{pragma}\n{GLSL_DEBUG_BREAK}
        layout(binding = 0) buffer Data {{ uint value; }};
        void main() {{ if (value > 5) debugBreak(); value++; }}"
    );
    project.glsl("k.comp", &source)
}

#[track_caller]
fn breaks_above_five(project: &Project, shader: &Shader<'_>) {
    dispatch(project, shader, &[6], &[7], "default").expect_finding("debug-break");
    dispatch_twin(project, shader, &[5], &[6]);
}

#[test]
fn interfaces_and_the_storage_class_follow_the_version() {
    for target in Target::ALL {
        let project = Project::targeting(target);
        let shader = with_break(&project, "");
        let module = parse(shader.instrument(&[]).validate());
        let class = |variable| module.variable_type(variable).unwrap().0;
        let listed = module.entry_points().remove(0).interface;
        let globals = module
            .section(Section::Globals)
            .filter(|inst| inst.op() == Op::Variable);
        for variable in globals.filter_map(|inst| inst.result()) {
            let belongs = module.version() >= (1, 4) || class(variable) == StorageClass::Input;
            assert_eq!(
                listed.contains(&variable),
                belongs,
                "{variable} for {target:?}"
            );
        }
        let extension = module.extension("SPV_KHR_storage_buffer_storage_class");
        assert_eq!(extension.is_some(), module.version() < (1, 3));
        breaks_above_five(&project, &shader);
    }
}

#[test]
fn atomics_take_the_scope_that_the_memory_model_allows() {
    require!(feature("vulkanMemoryModel"));
    let project = Project::new();
    for (pragma, scope) in [
        ("", Scope::Device),
        ("#pragma use_vulkan_memory_model", Scope::QueueFamily),
    ] {
        let shader = with_break(&project, pragma);
        let module = parse(shader.instrument(&[]).validate());
        let atomics = module
            .instructions()
            .filter(|inst| inst.name().starts_with("OpAtomic"));
        let mut scopes: Vec<_> = atomics.map(|inst| module.constant(inst.id(1))).collect();
        scopes.dedup();
        assert_eq!(scopes, [Some(scope as u64)]);
        assert!(!module.has_capability(Capability::VulkanMemoryModelDeviceScope));
        breaks_above_five(&project, &shader);
    }
}

#[test]
fn a_stray_extension_and_extra_operands_are_accepted_and_dropped() {
    let project = Project::new();
    let imports = format!("OpExtension \"NonSemantic.DebugBreak\"\n{BREAK_IMPORT}");
    let code = "%value = OpLoad %uint %word
        %hit = OpExtInst %void %breaks 1 %value %five
        OpStore %word %one
        OpReturn
        OpFunctionEnd";
    let shader = Assembly {
        imports: &imports,
        code,
        ..KERNEL
    }
    .build(&project);
    let module = parse(shader.instrument(&[]).validate());
    assert_eq!(
        module.section(Section::Extensions).count() + module.imports("NonSemantic").len(),
        0
    );
    dispatch(&project, &shader, &[0], &[1], "default").expect_finding("debug-break");
}

#[test]
fn imports_that_are_still_used_stay() {
    let project = Project::new();
    let imports = format!("{BREAK_IMPORT}\n%other = OpExtInstImport \"NonSemantic.Other\"");
    let code = "%hit = OpExtInst %void %breaks 1\n%kept = OpExtInst %void %other 1\nOpReturn\nOpFunctionEnd";
    let shader = Assembly {
        imports: &imports,
        code,
        ..KERNEL
    }
    .build(&project);
    let module = parse(shader.instrument(&[]).validate());
    assert_eq!(
        module.imports("NonSemantic"),
        module.imports("NonSemantic.Other")
    );
    assert!(
        module.imports("NonSemantic").len() == 1
            && module.extension("SPV_KHR_non_semantic_info").is_some()
    );
}
