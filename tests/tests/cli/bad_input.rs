//! Bad input gets status 2 and a message with the file and the cause, and harms no file.

use std::fs::File;

use spv_instrument_core::MAX_MODULE_BYTES;
use spv_instrument_tests::Project;

use crate::{listing, with_break};

/// Instruments `input` over an existing file and in place. Neither may change the folder.
#[track_caller]
fn check_refused(project: &Project, input: &str, args: &[&str], cause: &str) {
    project.write("old.spv", "old");
    let state = || {
        (
            listing(project, ""),
            project.read(input),
            project.read("old.spv"),
        )
    };
    let before = state();
    for output in ["old.spv", input] {
        project
            .cli(&[&[input, output], args].concat())
            .expect_refusal(&[cause]);
        assert!(state() == before, "a refusal changed the files");
    }
}

#[track_caller]
fn check_bad_module(project: &Project, input: &str, args: &[&str], cause: &str) {
    check_refused(project, input, args, &format!("error: {input}: "));
    project
        .cli(&[&[input, "out.spv"], args].concat())
        .expect_refusal(&[cause]);
}

#[test]
fn source_text() {
    let project = Project::new();
    with_break(&project, "k.comp");
    check_bad_module(&project, "k.comp", &[], "text");
}

#[test]
fn a_cut_file() {
    let project = Project::new();
    let bytes = with_break(&project, "k.comp").bytes();
    for length in [
        0,
        3,
        16,
        20,
        50,
        bytes.len() / 8 * 4,
        bytes.len() - 4,
        bytes.len() - 1,
    ] {
        project.write("cut.spv", &bytes[..length]);
        check_refused(&project, "cut.spv", &[], "error: cut.spv: ");
    }
}

#[test]
fn a_corrupt_word_anywhere_never_crashes() {
    let project = Project::new();
    let words = with_break(&project, "k.comp").words();
    for position in 0..words.len() {
        for value in [0, u32::MAX, words[position] ^ 1, words[position] ^ 1 << 16] {
            let mut corrupt = words.clone();
            corrupt[position] = value;
            project.write_words(&format!("in/{position}-{value}.spv"), &corrupt);
        }
    }
    let outcome = project.cli(&["in", "out"]);
    outcome.expect_refusal(&["0-0.spv: ", "wrote "]);
}

#[test]
fn an_opencl_kernel() {
    let project = Project::new();
    let source = r#"
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        %main = OpFunction %void None %type
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"#;
    check_bad_module(
        &project,
        project.assemble("k.spvasm", source).name(),
        &[],
        "OpenCL",
    );
}

#[test]
fn a_module_already_instrumented() {
    let project = Project::new();
    let once = with_break(&project, "k.comp").instrument(&[]);
    check_bad_module(&project, once.name(), &[], "already instrumented");
}

#[test]
fn a_set_in_use_or_an_unknown_entry_point() {
    let project = Project::new();
    let source = "#version 450
        layout(set = 3, binding = 0) uniform U { vec4 shift; };
        layout(location = 0) in vec4 position;
        void main() { gl_Position = position + shift; }";
    let input = project.glsl("k.vert", source);
    check_bad_module(&project, input.name(), &["--set", "3"], "set 3");
    check_bad_module(&project, input.name(), &["--entry", "mian"], "mian");
}

#[test]
fn a_file_past_the_limit() {
    let project = Project::new();
    let file = File::create(project.path("huge.spv")).unwrap();
    file.set_len(MAX_MODULE_BYTES as u64 + 4).unwrap();
    project
        .cli(&["huge.spv", "out.spv"])
        .expect_refusal(&["huge.spv: larger than the limit"]);
}

#[test]
fn a_missing_input_or_output_folder() {
    let project = Project::new();
    with_break(&project, "k.comp");
    project
        .cli(&["gone.spv", "out.spv"])
        .expect_refusal(&["gone.spv: cannot read"]);
    let outcome = project.cli(&["k.comp.spv", "gone/out.spv", "--manifest", "m.json"]);
    outcome.expect_refusal(&["gone/out.spv: cannot write"]);
    assert_eq!(listing(&project, ""), ["k.comp", "k.comp.spv"]);
}

#[test]
fn a_manifest_that_cannot_be_written_or_would_replace_a_module() {
    let project = Project::new();
    let input = with_break(&project, "k.comp");
    check_refused(
        &project,
        input.name(),
        &["--manifest", "gone/m.json"],
        "m.json: cannot write",
    );
    check_refused(
        &project,
        input.name(),
        &["--manifest", "./k.comp.spv"],
        "a file of its own",
    );
    project
        .cli(&[input.name(), "-", "--manifest", "-"])
        .expect_refusal(&["a file of its own"]);
}

#[test]
fn bad_usage() {
    let project = Project::new();
    project.cli(&[]).expect_refusal(&["Usage:"]);
    project.cli(&["in.spv"]).expect_refusal(&["<OUT>"]);
    project
        .cli(&["a", "b", "--checks", "vertex"])
        .expect_refusal(&["\"vertex\"", "vertex-fetch"]);
    project
        .cli(&["a", "b", "--checks", ""])
        .expect_refusal(&["no check is named"]);
    project
        .cli(&["a", "b", "--slot", "60000"])
        .expect_refusal(&["--slot"]);
}

#[cfg(unix)]
#[test]
fn a_file_name_cannot_drive_the_terminal() {
    let project = Project::new();
    project
        .cli(&["\x1b[2J\x07.spv", "out.spv"])
        .expect_refusal(&[r"\u{1b}[2J\u{7}.spv"]);
}
