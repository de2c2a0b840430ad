//! Inputs at and past the stated limits, given to a process that has 2 GB of address space.

use std::fmt::Write;
use std::fs::File;

use spv_instrument_ir::{
    MAX_ID_BOUND, MAX_INSTRUCTIONS, MAX_MODULE_BYTES, MAX_TYPE_DEPTH, spirv::Op,
};
use spv_instrument_tests::{Outcome, Project, Shader, binary};

const MEMORY_KIB: u32 = 2_000_000_000 / 1024;
/// Processor time, which a busy machine does not use up. It only turns a hang into a failure.
const SECONDS: u32 = 120;
const BOUND_WORD: usize = 3;

fn capped(project: &Project, args: &[&str]) -> Outcome {
    let script =
        format!("ulimit -v {MEMORY_KIB} && ulimit -t {SECONDS} && ulimit -s 1024 && exec \"$@\"");
    let mut shell = project.tool("sh");
    shell.args(["-c", &script, "sh"]).arg(binary()).args(args);
    Outcome::of(shell.env("NO_COLOR", "1"))
}

/// Instruments with every check, and describes. The stack is 1 MiB, as on Windows.
fn both_commands(project: &Project, shader: &Shader<'_>) -> [Outcome; 2] {
    let checks = ["--checks", "all", "--break", "exit"];
    [[shader.name(), "out.spv"], ["info", shader.name()]]
        .map(|command| capped(project, &[&command[..], &checks].concat()))
}

#[track_caller]
fn check_refused(project: &Project, shader: &Shader<'_>, cause: &str) {
    for outcome in both_commands(project, shader) {
        outcome.expect_refusal(&[shader.name(), cause]);
    }
}

#[track_caller]
fn check_accepted(project: &Project, shader: &Shader<'_>) {
    for outcome in both_commands(project, shader) {
        outcome.expect_status(0);
    }
}

/// A compute shader that has `%index`, which no check can prove anything about, and `%array`.
fn kernel<'p>(project: &'p Project, globals: &str, body: &str, functions: &str) -> Shader<'p> {
    let source = format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %array %unknown
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %t0 = OpTypeArray %uint %one
        %to_t0 = OpTypePointer Private %t0
        %to_uint = OpTypePointer Private %uint
        %array = OpVariable %to_t0 Private
        %unknown = OpVariable %to_uint Private
        {globals}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %index = OpLoad %uint %unknown
        {body}
        OpReturn
        OpFunctionEnd
        {functions}"#
    );
    project.assemble("kernel.spvasm", &source)
}

const STORE: &str = "%element = OpAccessChain %to_uint %array %index\nOpStore %element %one";

fn with_bound<'p>(project: &'p Project, bound: u32) -> Shader<'p> {
    let mut words = kernel(project, "", STORE, "").words();
    words[BOUND_WORD] = bound;
    project.write_words("bound.spv", &words)
}

#[test]
fn a_huge_id_bound_in_a_tiny_file() {
    let project = Project::new();
    check_accepted(&project, &with_bound(&project, MAX_ID_BOUND - 10_000));
    for bound in [MAX_ID_BOUND + 1, u32::MAX] {
        check_refused(&project, &with_bound(&project, bound), "limit of 4194303");
    }
    // This one can be read, but leaves no id for a check.
    let full = with_bound(&project, MAX_ID_BOUND);
    capped(&project, &[full.name(), "out.spv"]).expect_refusal(&["limit of 4194303"]);
}

/// Copies a workgroup variable whose type is `depth` arrays and structs deep.
fn nested(project: &Project, depth: u32) -> Shader<'_> {
    let mut globals = String::new();
    for level in 1..depth {
        let inner = level - 1;
        match level % 2 {
            0 => writeln!(globals, "%t{level} = OpTypeArray %t{inner} %one"),
            _ => writeln!(globals, "%t{level} = OpTypeStruct %t{inner} %t{inner}"),
        }
        .unwrap();
    }
    let deepest = format!("%t{}", depth - 1);
    globals += &format!(
        "%to_deep = OpTypePointer Workgroup {deepest}\n%deep = OpVariable %to_deep Workgroup"
    );
    let body = format!("%copy = OpLoad {deepest} %deep\nOpStore %deep %copy\n{STORE}");
    kernel(project, &globals, &body, "")
}

/// Every struct doubles the number of leaves, so a walk that visits each would never end.
#[test]
fn deeply_nested_types() {
    let project = Project::new();
    check_accepted(&project, &nested(&project, MAX_TYPE_DEPTH));
    check_refused(
        &project,
        &nested(&project, MAX_TYPE_DEPTH + 1),
        "deeper than the limit of 512",
    );
}

#[test]
fn a_recursive_type() {
    let project = Project::new();
    for types in [
        "%a = OpTypeStruct %uint %a",
        "%a = OpTypeArray %b %one\n%b = OpTypeStruct %a",
    ] {
        check_refused(
            &project,
            &kernel(&project, types, STORE, ""),
            "before it is defined",
        );
    }
    let list = "OpTypeForwardPointer %link PhysicalStorageBuffer
        %node = OpTypeStruct %link %uint
        %link = OpTypePointer PhysicalStorageBuffer %node
        %itself = OpTypePointer Private %itself
        %knot = OpVariable %itself Private
        %head = OpUndef %link";
    let body = "%first = OpLoad %node %head Aligned 8
        OpStore %head %first Aligned 8
        %again = OpLoad %itself %knot
        OpStore %again %knot";
    check_accepted(&project, &kernel(&project, list, body, ""));
}

/// `count` functions, each of which stores through its parameter and passes it on. The last calls
/// the first if `closed`.
fn call_chain(project: &Project, count: u32, closed: bool) -> Shader<'_> {
    let mut functions = String::new();
    for number in 0..count {
        let next = (number + 1) % count;
        let call = match next != 0 || closed {
            true => format!("%r{number} = OpFunctionCall %void %f{next} %p{number}"),
            false => format!("OpStore %p{number} %one"),
        };
        functions += &format!(
            "%f{number} = OpFunction %void None %takes_pointer
            %p{number} = OpFunctionParameter %to_uint
            %b{number} = OpLabel
            {call}
            OpReturn
            OpFunctionEnd\n"
        );
    }
    let body = format!("{STORE}\n%result = OpFunctionCall %void %f0 %element");
    kernel(
        project,
        "%takes_pointer = OpTypeFunction %void %to_uint",
        &body,
        &functions,
    )
}

#[test]
fn a_call_cycle_and_a_long_chain_of_calls() {
    let project = Project::new();
    for (count, closed) in [(1, true), (3, true), (5_000, true), (5_000, false)] {
        check_accepted(&project, &call_chain(&project, count, closed));
    }
}

#[test]
fn a_long_chain_of_values_and_of_blocks() {
    let project = Project::new();
    let mut body =
        "%v0 = OpCopyObject %uint %index\n%p0 = OpAccessChain %to_t0 %array\n".to_owned();
    let count = 10_000;
    for (before, n) in (0..count).zip(1..) {
        body += &format!(
            "%v{n} = OpIAdd %uint %v{before} %v{before}
            %p{n} = OpAccessChain %to_t0 %p{before}
            OpBranch %b{n}
            %b{n} = OpLabel\n"
        );
    }
    body +=
        &format!("%element = OpAccessChain %to_uint %p{count} %v{count}\nOpStore %element %one");
    check_accepted(&project, &kernel(&project, "", &body, ""));
}

#[test]
fn variables_that_are_too_many_to_follow_are_listed() {
    let locals = String::from_iter((0..16_400).map(|n| format!("float v{n} = x;\n")));
    let source = format!(
        "#version 460\nlayout(binding = 0) buffer Data {{ float x; }};\nvoid main() {{ {locals} x = v16399; }}"
    );
    let project = Project::new();
    let output = project
        .glsl("many.comp", &source)
        .instrument(&["--checks=nan-output"]);
    let skipped = &output.manifest()["skipped"];
    assert_eq!(skipped.as_array().map(Vec::len), Some(16), "{skipped}");
}

#[test]
fn a_module_past_the_limit() {
    let project = Project::new();
    for size in [MAX_MODULE_BYTES as u64 + 4, 64 << 30] {
        File::create(project.path("huge.spv"))
            .unwrap()
            .set_len(size)
            .unwrap();
        check_refused(
            &project,
            &project.shader("huge.spv"),
            "larger than the limit of 64 MiB",
        );
    }
}

/// Instruments the kernel with its first `repeated` instruction copied until `MAX_MODULE_BYTES`
/// or `instructions` is reached.
fn filled(body: &str, repeated: Op, instructions: u32) -> Outcome {
    let project = Project::new();
    let words = kernel(&project, "", body, "").words();
    let mut start = 5;
    while words[start] & 0xffff != repeated as u32 {
        start += words[start] as usize >> 16;
    }
    let instruction = &words[start..][..words[start] as usize >> 16];
    let room = (MAX_MODULE_BYTES / 4 - words.len()) / instruction.len();
    let copies = instruction.repeat(room.min(instructions as usize));
    project.write_words(
        "large.spv",
        &[&words[..start], &copies, &words[start..]].concat(),
    );
    capped(&project, &["large.spv", "out.spv"])
}

#[test]
fn a_module_at_the_limits_of_size_and_instructions() {
    let body = format!("OpControlBarrier %one %one %one\n{STORE}");
    filled(&body, Op::ControlBarrier, MAX_INSTRUCTIONS - 30).expect_status(0);
}

#[test]
fn a_module_of_too_many_instructions() {
    filled("OpNop", Op::Nop, u32::MAX)
        .expect_refusal(&["more instructions than the limit of 4194304"]);
}

#[test]
fn a_module_of_too_many_sites() {
    filled(STORE, Op::Store, MAX_INSTRUCTIONS - 30).expect_refusal(&["limit of 500000"]);
}

#[test]
fn scenarios_past_their_limits() {
    let project = Project::new();
    File::create(project.path("huge.bin"))
        .unwrap()
        .set_len(8 << 30)
        .unwrap();
    for resources in [
        "[buffers]\na = { size = 1099511627776 }",
        "[buffers]\na = { size = 1000000000 }\nb = { size = 1000000000 }",
        "[buffers]\na = { data = [{ u64 = 1, repeat = 100000000 }], repeat = 100000000000 }",
        "[buffers]\na = { file = 'huge.bin' }",
        "[images]\na = { size = [16384, 16384], layers = 2048 }",
    ] {
        let step = "[[step]]\nshaders = ['absent.spv']\ndispatch = [1]";
        project.write("big.toml", format!("{resources}\n{step}"));
        let outcome = capped(&project, &["run", "big.toml"]);
        let said = outcome.expect_status(2).to_string();
        assert!(
            said.contains("limit of 1024 MiB") && said.contains("big.toml:"),
            "{said}"
        );
    }
    std::fs::rename(project.path("huge.bin"), project.path("big.toml")).unwrap();
    let said = capped(&project, &["run", "big.toml"])
        .expect_status(2)
        .to_string();
    assert!(said.contains("limit of 16 MiB"), "{said}");
}
