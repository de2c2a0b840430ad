//! `spv-instrument decode`, on buffers laid out as a host would.

use std::fs::File;

use spv_instrument_report::layout::{block, header, slot};
use spv_instrument_report::{Capacity, CommandKind, Draw, Manifest, ModuleUse, Stage, Writer};
use spv_instrument_tests::{Outcome, Project};

use crate::{BREAK_LINE, with_break, without_sites};

const MANIFEST: &str = "k.comp.out.spv.json";

/// A project with the dump `results.bin` of dispatch 3, whose break was `reached` or not.
fn dumped(reached: bool) -> Project {
    let project = Project::new();
    with_break(&project, "k.comp").instrument(&[]);
    let manifest = Manifest::from_json(&project.read_text(MANIFEST)).unwrap();

    let capacity = Capacity::new(1024, 0, 0);
    let mut words = vec![0; capacity.words() as usize];
    let mut writer = Writer::new(&mut words, capacity, 16).unwrap();
    let own_slot = Stage::Compute.slot();
    let modules = [ModuleUse::new(&manifest, own_slot)];
    let offset = writer.push(&mut words, &Draw::new(CommandKind::Dispatch, 3, &modules));
    let start = offset.unwrap() as usize / 4;
    let row = start + words[start + block::SLOTS] as usize + usize::from(own_slot.0) * slot::WORDS;
    let bits = words[row + slot::BITS] as usize;
    words[bits] = reached.into();
    words[header::DIRTY] = reached.into();
    project.write_words("results.bin", &words);
    project
}

#[test]
fn a_set_bit_is_a_finding() {
    let project = dumped(true);
    let outcome = project.cli(&["decode", "results.bin", MANIFEST, "--format", "json"]);
    let finding = outcome.expect_status(1).expect_finding("debug-break");
    assert_eq!(finding["source"]["line"], BREAK_LINE);
    assert_eq!(finding["shader"]["name"], "k.comp.out.spv");
    assert_eq!(finding["command"]["index"], 3);
    assert_eq!(outcome.of_kind("summary")[0]["errors"], 1);
}

#[test]
fn text_shows_the_source_line() {
    let project = dumped(true);
    let results = File::open(project.path("results.bin")).unwrap();
    let outcome = Outcome::of(
        project
            .command()
            .args(["decode", "-", MANIFEST])
            .stdin(results),
    );
    let expected = ["error[debug-break]", "debugBreak();", "1 finding, 1 error"];
    outcome.expect_status(1).expect_stdout(&expected);
}

#[test]
fn a_clean_buffer_still_creates_the_output_file() {
    let project = dumped(false);
    let outcome = project.cli(&["decode", "results.bin", MANIFEST, "--output", "report.txt"]);
    assert_eq!(outcome.expect_status(0).stdout, "");
    assert_eq!(
        project.read_text("report.txt"),
        "0 findings, 0 errors\nverdict: passed\n"
    );
}

#[test]
fn a_reader_that_left_does_not_hide_the_status() {
    let project = dumped(true);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command();
    let outcome = Outcome::of(
        command
            .args(["decode", "results.bin", MANIFEST])
            .stdout(writer),
    );
    assert_eq!(outcome.expect_status(1).stderr, "");
}

#[test]
fn manifests_are_matched_by_hash() {
    let project = dumped(true);
    without_sites(&project, "other.comp").instrument(&[]);
    let other = "other.comp.out.spv.json";
    project
        .cli(&["decode", "results.bin", other, MANIFEST])
        .expect_status(1);

    let manifest = project.shader("k.comp.out.spv").manifest();
    let hash_end = &manifest["hash"].as_str().unwrap()[8..];
    project
        .cli(&["decode", "results.bin", other])
        .expect_refusal(&["results.bin", hash_end]);
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let project = dumped(true);
    let pretty = format!("\u{feff}{:#}", project.shader("k.comp.out.spv").manifest());
    project.write("windows.json", pretty.replace('\n', "\r\n"));
    let decode = |manifest| project.cli(&["decode", "results.bin", manifest]);
    assert_eq!(
        decode("windows.json").expect_status(1).stdout,
        decode(MANIFEST).stdout
    );
}

#[test]
fn wrong_files_are_named() {
    let project = dumped(true);
    project.write("cut.bin", &project.read("results.bin")[..101]);
    project.write("other.json", "{}");
    for (results, manifest, message) in [
        ("k.comp.spv", MANIFEST, "k.comp.spv: not a results buffer"),
        ("cut.bin", MANIFEST, "cut.bin: the results are cut short"),
        ("results.bin", "k.comp.spv", "k.comp.spv: not a "),
        ("results.bin", "other.json", "other.json: not a "),
        ("results.bin", "gone.json", "gone.json: cannot read"),
    ] {
        project
            .cli(&["decode", results, manifest])
            .expect_refusal(&[message]);
    }
}
