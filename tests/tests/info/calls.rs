//! Each expected remark stands beside the line that causes it, after `CHECK:`.

use serde_json::json;
use spv_instrument_tests::{Build, GLSL_DEBUG_BREAK, current_tools, require};

use crate::*;

/// Each `CHECK:` gives one remark at its own line, and no call goes without one.
#[track_caller]
fn check(outcome: &Outcome, source: &str, file: Option<&str>) {
    let mut remarks: Vec<_> = outcome.stdout.lines().collect();
    for (line, number) in source.lines().zip(1..) {
        for expected in line.split("CHECK: ").skip(1).map(str::trim) {
            let column = u8::from(expected.contains("callee is"));
            let place = file.map_or("<unknown>:0:0".to_owned(), |file| {
                format!("{file}:{number}:{column}")
            });
            let expected = format!("{place}: remark: {expected}");
            let found = remarks.iter().position(|remark| *remark == expected);
            remarks.remove(found.unwrap_or_else(|| panic!("expected {expected}\ngot {outcome}")));
        }
    }
    remarks.retain(|remark| remark.contains("callee is"));
    assert!(remarks.is_empty(), "unexpected {remarks:#?}");
}

#[track_caller]
fn check_glsl(name: &str, source: &str) {
    let project = Project::new();
    for (build, file) in [
        (Build::Plain, None),
        (Build::Lines, Some(name)),
        (Build::DebugInfo, Some(name)),
    ] {
        check(
            &info(&project, &project.glsl_as(build, name, source), &[]),
            source,
            file,
        );
    }
}

#[test]
fn direct_calls_and_extended_instructions() {
    require!(current_tools());
    let source = format!(
        "#version 450\n{GLSL_DEBUG_BREAK}
        layout(binding = 0) buffer B {{ float v[]; }};
        float twice(float x) {{ return x + x; }} // CHECK: in function 'twice', DirectCalls = 0
        float four(float x) {{    // CHECK: in function 'four', DirectCallsToDefinedFunctions = 2
            float y = twice(x);   // CHECK: in function 'four', direct call to defined function, callee is 'twice'
            return twice(y);      // CHECK: in function 'four', direct call to defined function, callee is 'twice'
        }}
        void rare() {{            // CHECK: in function 'rare', DebugBreaks = 1 CHECK: in function 'rare', ExtendedInstructionCalls = 2
            v[0] = sqrt(v[1]);    // CHECK: in function 'rare', extended instruction call, callee is 'Sqrt' from 'GLSL.std.450'
            debugBreak();         // CHECK: in function 'rare', extended instruction call, callee is 'DebugBreak' from 'NonSemantic.DebugBreak'
        }}
        void locals() {{          // CHECK: in function 'locals', LocalVariables = 2 CHECK: in function 'locals', LocalVariableBytes = 92
            float table[20];
            vec3 point = vec3(v[0]);
            table[int(v[1])] = point.y;
        }}
        void main() {{            // CHECK: in function 'main', DirectCalls = 3 CHECK: in entry point 'main', CallDepth = 2
            v[2] = four(v[3]);    // CHECK: in function 'main', direct call to defined function, callee is 'four'
            rare();               // CHECK: in function 'main', direct call to defined function, callee is 'rare'
            locals();             // CHECK: in function 'main', direct call to defined function, callee is 'locals'
        }}"
    );
    check_glsl("calls.comp", &source);
}

#[test]
fn traces_and_callable_shaders_are_indirect() {
    require!(current_tools());
    let source = "#version 460
        #extension GL_EXT_ray_tracing : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT uint payload;
        layout(location = 1) callableDataEXT uint data;
        void main() {                 // CHECK: in function 'main', IndirectCalls = 2 CHECK: in function 'main', DirectCalls = 0
            traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0); // CHECK: in function 'main', indirect call, callee is 'OpTraceRayKHR'
            executeCallableEXT(0, 1); // CHECK: in function 'main', indirect call, callee is 'OpExecuteCallableKHR'
        }";
    check_glsl("rays.rgen", source);
}

/// The one function of an OpenCL module, whose other parts are in `opencl`.
const KERNEL: &str = "\
    %k = OpFunction %void None %signature ; CHECK: in function 'k', DirectCalls = 1 \
        CHECK: in function 'k', DirectCallsToDefinedFunctions = 0 CHECK: in function 'k', IndirectCalls = 1 \
        CHECK: in function 'k', InlineAssemblyCalls = 1 CHECK: in entry point 'k', Stage = kernel
    %start = OpLabel
    %a = OpFunctionCall %void %outside ; CHECK: in function 'k', direct call to imported function, callee is 'outside'
    %b = OpFunctionPointerCallINTEL %void %target ; CHECK: in function 'k', indirect call, callee is 'target'
    %c = OpAsmCallINTEL %void %asm ; CHECK: in function 'k', direct call to inline assembly, callee is 'nop'
    %d = OpExtInst %uint %cl popcount %n1 ; CHECK: in function 'k', extended instruction call, callee is 'popcount' from 'OpenCL.std'
    OpReturn
    OpFunctionEnd";

/// `marker` gives the debug instructions that go before each line of the kernel, by its number.
fn opencl<'p>(project: &'p Project, debug: &str, marker: impl Fn(u32) -> String) -> Shader<'p> {
    let code: String = KERNEL
        .lines()
        .zip(1..)
        .map(|(line, number)| format!("{}\n{line}\n", marker(number)))
        .collect();
    let numbers: String = (0..8)
        .chain([32])
        .map(|n| format!("%n{n} = OpConstant %uint {n}\n"))
        .collect();
    let source = format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability Linkage
        OpCapability FunctionPointersINTEL
        OpCapability AsmINTEL
        OpExtension "SPV_INTEL_function_pointers"
        OpExtension "SPV_INTEL_inline_assembly"
        OpExtension "SPV_KHR_non_semantic_info"
        %cl = OpExtInstImport "OpenCL.std"
        %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        %cldebug = OpExtInstImport "OpenCL.DebugInfo.100"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %file = OpString "k.cl"
        %name = OpString "k"
        %other = OpString "other"
        OpName %k "k"
        OpName %outside "_Z7outsidev"
        OpName %target "target"
        OpDecorate %outside LinkageAttributes "_Z7outsidev" Import
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        {numbers}
        %signature = OpTypeFunction %void
        %Pointer = OpTypePointer CodeSectionINTEL %signature
        %target = OpConstantNull %Pointer
        %machine = OpAsmTargetINTEL "spir64"
        %asm = OpAsmINTEL %void %signature %machine "nop" ""
        {debug}
        %outside = OpFunction %void None %signature
        OpFunctionEnd
        {code}"#
    );
    project.assemble("kernel", &source)
}

fn described<'p>(project: &'p Project, name: &str, flags: u32) -> Shader<'p> {
    let debug = format!(
        "%source = OpExtInst %void %debug DebugSource %file
        %unit = OpExtInst %void %debug DebugCompilationUnit %n1 %n4 %source %n3
        %type = OpExtInst %void %debug DebugTypeFunction %n0 %void
        %function = OpExtInst %void %debug DebugFunction {name} %type %source %n1 %n7 %unit {name} %n{flags} %n1"
    );
    opencl(project, &debug, |number| match number {
        3..=6 => format!(
            "%line{number} = OpExtInst %void %debug DebugLine %source %n{number} %n{number} %n1 %n1"
        ),
        7 => "%definition = OpExtInst %void %debug DebugFunctionDefinition %function %k".to_owned(),
        _ => String::new(),
    })
}

#[test]
fn imports_function_pointers_and_inline_assembly() {
    require!(current_tools());
    let project = Project::new();
    check(
        &info(&project, &opencl(&project, "", |_| String::new()), &[]),
        KERNEL,
        None,
    );
    let lines = opencl(&project, "", |number| format!("OpLine %file {number} 1"));
    check(&info(&project, &lines, &[]), KERNEL, Some("k.cl"));
    let outcome = info(&project, &described(&project, "%name", 0), &[]);
    check(&outcome, KERNEL, Some("k.cl"));
    outcome.expect_stdout(&["after instrumentation are left out: this is an OpenCL kernel module"]);
}

#[test]
fn debug_info_gives_the_name_and_says_what_is_artificial() {
    require!(current_tools());
    let project = Project::new();
    let expected = ["k.cl:1:0: remark: in artificial function 'other', DirectCalls = 1"];
    info(&project, &described(&project, "%other", 32), &[]).expect_stdout(&expected);

    let debug = "%source = OpExtInst %void %cldebug DebugSource %file
        %none = OpExtInst %void %cldebug DebugInfoNone
        %function = OpExtInst %void %cldebug DebugFunction %other %none %source 1 7 %none %name FlagArtificial 1 %k";
    info(&project, &opencl(&project, debug, |_| String::new()), &[]).expect_stdout(&expected);
}

#[test]
fn linked_helpers_are_artificial() {
    let project = Project::new();
    let source = format!("#version 450\n{GLSL_DEBUG_BREAK}\nvoid main() {{ debugBreak(); }}");
    let output = project.glsl("k.comp", &source).instrument(&[]);
    info(&project, &output, &["--sites", "--diff"]).expect_stdout(&[
        "in artificial function 'spv_instrument.entry', direct call to defined function, callee is 'main'",
        "in function 'main', direct call to defined function, callee is artificial 'spv_instrument.",
        "in function 'main', DebugBreaks = 0",
        "left out: the module is already instrumented",
    ]);
}

fn library<'p>(project: &'p Project, head: &str) -> Shader<'p> {
    let function = |id: u32, callee: u32| {
        format!(
            "%{id} = OpFunction %1 None %2\n%{id}1 = OpLabel\n%{id}2 = OpFunctionCall %1 %{callee}\nOpReturn\nOpFunctionEnd\n"
        )
    };
    let functions = [function(5, 6), function(6, 7), function(7, 6)].concat();
    let source = format!(
        "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n{head}
        %1 = OpTypeVoid\n%2 = OpTypeFunction %1\n{functions}"
    );
    project.assemble("library", &source)
}

#[test]
fn a_library_without_names_has_ids_and_every_zero() {
    let project = Project::new();
    let shader = library(&project, "");
    let start = "<unknown>:0:0: remark: in function '%5',";
    let expected = [
        "direct call to defined function, callee is '%6'",
        "DirectCalls = 1",
        "DirectCallsToDefinedFunctions = 1",
        "IndirectCalls = 0",
        "ExtendedInstructionCalls = 0",
        "InlineAssemblyCalls = 0",
        "DebugBreaks = 0",
        "LocalVariables = 0",
        "LocalVariableBytes = 0",
    ];
    let expected = expected.map(|text| format!("{start} {text}\n")).concat();
    info(&project, &shader, &[])
        .expect_stdout(&[&expected, "left out: the module has no entry point"]);

    let outcome = json(&project, &shader, &[]);
    assert_eq!(
        outcome.lines()[0],
        json!({ "kind": "call", "function": "%5", "artificial": false, "call": "defined", "callee": "%6",
                "artificial_callee": false, "instruction": { "number": 7, "opcode": "OpFunctionCall" } })
    );
    assert_eq!(
        outcome.of_kind("function")[2]["properties"]["DirectCalls"],
        1
    );
}

#[test]
fn a_call_cycle_has_no_depth() {
    let project = Project::new();
    let shader = library(&project, "OpEntryPoint GLCompute %5 \"main\"");
    info(&project, &shader, &["--checks", "all", "--diff"])
        .expect_stdout(&["CallDepth = unbounded (recursive)"]);
    assert_eq!(
        json(&project, &shader, &[]).of_kind("entry-point")[0]["call_depth"],
        json!(null)
    );
}

#[test]
fn a_name_cannot_start_a_line_or_steer_the_terminal() {
    let project = Project::new();
    let shader = library(&project, "OpName %5 \"a\nb\u{1b}[2J\"");
    let outcome = info(&project, &shader, &[]);
    outcome.expect_stdout(&[r"in function 'a\nb\u{1b}[2J', DirectCalls = 1"]);
    assert!(
        outcome
            .stdout
            .lines()
            .all(|line| line.starts_with("<unknown>:0:0: "))
    );
}

#[test]
fn what_is_no_module_is_refused() {
    let project = Project::new();
    project.write("k.comp", "#version 450");
    project
        .cli(&["info", "k.comp"])
        .expect_refusal(&["k.comp", "not SPIR-V"]);
    project
        .cli(&["info", "absent.spv"])
        .expect_refusal(&["absent.spv", "cannot read"]);
}
