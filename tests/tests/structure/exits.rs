//! A failure that is kept until the exit is written however the invocation ends.

use spv_instrument_ir::{OP_ABORT, spirv::Op};
use spv_instrument_tests::{Target, current_tools, extension, feature, require};

use crate::*;

/// Declares `work()`, which fails if the buffer's first word is 0 and stores 12 over that word.
const WORK: &str = "layout(binding = 0) buffer Data { uint divisor, quotient; };
    void work() { quotient = 12 / divisor; }";

/// Runs `step`, whose shaders include `source`, with a divisor of 0 and of 1.
#[track_caller]
fn reports_at(exit: Op, project: &Project, (name, source): (&str, &str), step: &str) {
    let shader = project.glsl(name, &format!("#version 460\n{WORK}\n{source}"));
    assert!(
        parse(&shader).instructions().any(|inst| inst.op() == exit),
        "no {exit:?}"
    );
    shader.instrument(&[]).validate();
    let scenario = |divisor| format!("[buffers]\ndata = {{ u32 = [{divisor}, 0] }}\n{step}\n");
    // A software driver's first ray trace compiles for a long time.
    let run = |scenario: &str, checks| {
        project.run_scenario_with(scenario, &["--checks", checks, "--timeout", "300"])
    };
    run(&scenario(0), "default")
        .expect_status(1)
        .expect_finding("divide-by-zero");
    let twin = scenario(1) + "expect = [{ buffer = 'data', u32 = [1, 12] }]";
    for checks in ["default", "none"] {
        run(&twin, checks).expect_clean();
    }
}

fn fragment_reports_at(exit: Op, target: Target, source: &str) {
    let project = Project::targeting(target);
    let vertex =
        "#version 450\nvoid main() { gl_Position = vec4(0.1, 0.1, 0, 1); gl_PointSize = 1; }";
    project.glsl("point.vert", vertex);
    let step = "[[step]]
        shaders = ['point.vert.spv', 'exit.frag.spv']
        bindings = [{ set = 0, binding = 0, buffer = 'data' }]
        draw = { count = 1, topology = 'point-list' }";
    reports_at(exit, &project, ("exit.frag", source), step);
}

#[test]
fn a_kill_in_a_function_that_did_not_fail() {
    let source = "void leave() { discard; }\nvoid main() { work(); leave(); }";
    fragment_reports_at(Op::Kill, Target::Vulkan10, source);
}

#[test]
fn a_terminate() {
    require!(feature("shaderTerminateInvocation"));
    let source = "#extension GL_EXT_terminate_invocation : require\nvoid main() { work(); terminateInvocation; }";
    fragment_reports_at(Op::TerminateInvocation, Target::Vulkan13, source);
}

#[test]
fn a_demote() {
    require!(feature("shaderDemoteToHelperInvocation"));
    let source =
        "#extension GL_EXT_demote_to_helper_invocation : require\nvoid main() { work(); demote; }";
    fragment_reports_at(Op::DemoteToHelperInvocation, Target::Vulkan13, source);
}

#[test]
fn emitting_mesh_tasks() {
    require!(extension("VK_EXT_mesh_shader"));
    let project = Project::new();
    let extension = "#extension GL_EXT_mesh_shader : require";
    let mesh = "layout(triangles, max_vertices = 3, max_primitives = 1) out;\nvoid main() {}";
    project.glsl("empty.mesh", &format!("#version 460\n{extension}\n{mesh}"));
    let task = format!("{extension}\nvoid main() {{ work(); EmitMeshTasksEXT(0, 0, 0); }}");
    let step = "[[step]]
        shaders = ['exit.task.spv', 'empty.mesh.spv']
        bindings = [{ set = 0, binding = 0, buffer = 'data' }]
        draw_mesh = [1, 1, 1]";
    reports_at(Op::EmitMeshTasksEXT, &project, ("exit.task", &task), step);
}

#[test]
fn the_ray_terminators() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let project = Project::new();
    let extension = "#extension GL_EXT_ray_tracing : require";
    let generate = "layout(binding = 1) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT uint payload;
        void main() { traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(0), 0, vec3(0, 0, 1), 9, 0); }";
    project.glsl(
        "one.rgen",
        &format!("#version 460\n{extension}\n{generate}"),
    );
    project.glsl(
        "sky.rmiss",
        &format!("#version 460\n{extension}\nvoid main() {{}}"),
    );
    let step = "[acceleration_structures]
        scene = { triangles = [-1, -1, 1, 3, -1, 1, -1, 3, 1], opaque = false }
        [[step]]
        shaders = ['one.rgen.spv', 'sky.rmiss.spv', 'exit.rahit.spv']
        bindings = [{ set = 0, binding = 0, buffer = 'data' }, { set = 0, binding = 1, acceleration_structure = 'scene' }]
        trace_rays = [1, 1, 1]";
    for (exit, statement) in [
        (Op::TerminateRayKHR, "terminateRayEXT"),
        (Op::IgnoreIntersectionKHR, "ignoreIntersectionEXT"),
    ] {
        let source = format!("{extension}\nvoid main() {{ work(); {statement}; }}");
        reports_at(exit, &project, ("exit.rahit", &source), step);
    }
}

/// An abort loses the device, so this looks at the code and does not run it.
#[test]
fn an_abort() {
    require!(current_tools());
    let project = Project::new();
    let code = "%divisor = OpLoad %uint %word
        %quotient = OpUDiv %uint %five %divisor
        OpAbortKHR %uint %quotient
        OpFunctionEnd";
    let imports = "OpCapability AbortKHR\nOpExtension \"SPV_KHR_abort\"";
    let shader = Assembly {
        imports,
        code,
        ..KERNEL
    }
    .build(&project);
    let module = parse(
        shader
            .instrument(&["--checks", "divide-by-zero"])
            .validate(),
    );
    let before = module
        .instructions()
        .take_while(|inst| inst.opcode() != OP_ABORT)
        .last()
        .unwrap();
    assert_eq!(
        module.name(before.id(0)).as_deref(),
        Some("spv_instrument.flush")
    );
}
