//! `-` as IN, OUT or the manifest.

use std::fs::File;

use spv_instrument_tests::{Outcome, Project};

use crate::{listing, with_break};

#[test]
fn a_module_passes_from_standard_input_to_standard_output() {
    let project = Project::new();
    let input = with_break(&project, "k.comp");
    let mut command = project.command();
    let output = command
        .args(["-", "-"])
        .stdin(File::open(input.path()).unwrap())
        .output()
        .unwrap();
    assert_eq!(listing(&project, ""), ["k.comp", "k.comp.spv"]);
    assert_eq!(output.stdout, input.instrument(&[]).bytes());
    Outcome::from(output)
        .expect_status(0)
        .expect_stderr(&["standard input", "--manifest"]);
}

#[test]
fn the_manifest_can_go_to_standard_output() {
    let project = Project::new();
    with_break(&project, "k.comp");
    let outcome = project.cli(&["k.comp.spv", "out.spv", "--manifest", "-"]);
    assert_eq!(
        outcome.expect_status(0).lines()[0]["sites"][0]["check"],
        "debug-break"
    );
}

#[test]
fn a_reader_that_left_is_no_error() {
    let project = Project::new();
    with_break(&project, "k.comp");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command();
    command
        .args(["k.comp.spv", "-"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer);
    Outcome::of(&mut command).expect_status(0);
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_written_and_not_replaced() {
    let project = Project::new();
    let expected = with_break(&project, "k.comp").instrument(&[]).bytes();
    Outcome::of(project.tool("mkfifo").arg("fifo")).expect_status(0);
    let fifo = project.path("fifo");
    let reader = std::thread::spawn(move || std::fs::read(fifo).unwrap());
    project.cli(&["k.comp.spv", "fifo"]).expect_status(0);
    assert!(!project.path("fifo").is_file() && !project.path("fifo.json").exists());
    assert_eq!(reader.join().unwrap(), expected);
}
