//! Modules with several entry points, and built-ins that a module already declares.

use serde_json::json;
use spv_instrument_ir::spirv::{BuiltIn, Decoration};
use spv_instrument_tests::GLSL_DEBUG_BREAK;

use crate::*;

#[test]
fn stages_of_one_name_share_a_function_and_keep_their_own_invocations() {
    let project = Project::new();
    let entries = r#"OpEntryPoint GLCompute %main "main" %data
        OpEntryPoint Vertex %vertex "main" %position %size
        OpEntryPoint Fragment %fragment "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %fragment OriginUpperLeft
        OpDecorate %position BuiltIn Position
        OpDecorate %size BuiltIn PointSize"#;
    let globals = "%float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %unit = OpConstant %float 1
        %near = OpConstant %float 0.125
        %point = OpConstantComposite %vec4 %near %near %near %unit
        %Vec4Output = OpTypePointer Output %vec4
        %FloatOutput = OpTypePointer Output %float
        %position = OpVariable %Vec4Output Output
        %size = OpVariable %FloatOutput Output";
    let code = "%a = OpFunctionCall %void %shared
        OpReturn
        OpFunctionEnd
        %vertex = OpFunction %void None %signature
        %vertexStart = OpLabel
        OpStore %position %point
        OpStore %size %unit
        %b = OpFunctionCall %void %shared
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None %signature
        %fragmentStart = OpLabel
        %c = OpFunctionCall %void %shared
        OpReturn
        OpFunctionEnd
        %shared = OpFunction %void None %signature
        %sharedStart = OpLabel
        %hit = OpExtInst %void %breaks 1
        OpReturn
        OpFunctionEnd";
    let shader = Assembly {
        imports: BREAK_IMPORT,
        entries,
        globals,
        code,
    }
    .build(&project);
    let output = shader.instrument(&["--set", "3"]);
    output.validate();
    for name in [shader.name(), output.name()] {
        let outcome = project.run_scenario(&format!(
            "[buffers]
            data = {{ size = 4 }}
            [[step]]
            shaders = ['{name}']
            size = [8, 8]
            draw = {{ count = 1, first_vertex = 9, first_instance = 2, topology = 'point-list' }}
            [[step]]
            shaders = ['{name}']
            bindings = [{{ set = 0, binding = 0, buffer = 'data' }}]
            dispatch = [1, 1, 1]"
        ));
        let findings = outcome.expect_status(1).findings();
        let found: Vec<_> = findings
            .iter()
            .map(|it| json!([it["stage"], it["invocation"]]))
            .collect();
        assert_eq!(
            json!(found),
            json!([
                ["vertex", [9, 2]],
                ["fragment", [4, 4]],
                ["compute", [0, 0, 0]]
            ])
        );
    }
}

#[test]
fn one_function_can_be_several_entry_points() {
    let project = Project::new();
    let entries = r#"OpEntryPoint Vertex %main "fetching" %data %input
        OpEntryPoint Vertex %main "plain" %data
        OpEntryPoint Vertex %main "other" %data %input
        OpDecorate %input Location 0"#;
    let globals =
        "%InputPointer = OpTypePointer Input %uint\n%input = OpVariable %InputPointer Input";
    let shader = Assembly {
        entries,
        globals,
        ..KERNEL
    }
    .build(&project);
    for args in [&[][..], &["--entry", "fetching"]] {
        let module = parse(shader.instrument(args).validate());
        assert_eq!(module.entry_points().len(), 3);
    }
}

#[test]
fn a_signed_vector_built_in_is_reused() {
    let project = Project::new();
    let entries = "OpEntryPoint GLCompute %main \"main\" %data %id
        OpExecutionMode %main LocalSize 1 6 1
        OpDecorate %id BuiltIn GlobalInvocationId";
    let globals = "%int = OpTypeInt 32 1
        %ivec3 = OpTypeVector %int 3
        %IdPointer = OpTypePointer Input %ivec3
        %id = OpVariable %IdPointer Input";
    let code = "%xyz = OpLoad %ivec3 %id
        %y = OpCompositeExtract %int %xyz 1
        %chosen = OpLoad %uint %word
        %matches = OpIEqual %bool %y %chosen
        OpSelectionMerge %end None
        OpBranchConditional %matches %then %end
        %then = OpLabel
        %hit = OpExtInst %void %breaks 1
        OpBranch %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd";
    let shader = Assembly {
        imports: BREAK_IMPORT,
        entries,
        globals,
        code,
    }
    .build(&project);
    assert_eq!(
        declared(
            &parse(shader.instrument(&[]).validate()),
            BuiltIn::GlobalInvocationId
        ),
        1
    );
    let finding = dispatch(&project, &shader, &[5], &[5], "default").expect_finding("debug-break");
    assert_eq!(finding["invocation"], json!([0, 5, 0]));
    dispatch_twin(&project, &shader, &[6], &[6]);
}

#[test]
fn signed_vertex_built_ins_are_reused() {
    let project = Project::new();
    let source = format!(
        "#version 460\n{GLSL_DEBUG_BREAK}
        layout(location = 0) in float x;
        void main() {{ gl_Position = vec4(x, gl_VertexIndex, gl_InstanceIndex, gl_BaseInstance); debugBreak(); }}"
    );
    let module = parse(project.glsl("all.vert", &source).instrument(&[]).validate());
    for built_in in [
        BuiltIn::VertexIndex,
        BuiltIn::InstanceIndex,
        BuiltIn::BaseInstance,
    ] {
        assert_eq!(declared(&module, built_in), 1, "{built_in:?}");
    }
}

fn declared(module: &Module, built_in: BuiltIn) -> usize {
    let results = module.instructions().filter_map(|inst| inst.result());
    results
        .filter(|&id| module.decoration_value(id, Decoration::BuiltIn) == Some(built_in as u32))
        .count()
}
