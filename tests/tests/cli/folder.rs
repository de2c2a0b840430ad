//! `spv-instrument IN OUT` on a folder.

use spv_instrument_tests::Project;

use crate::{listing, with_break, without_sites};

fn project_with_tree() -> Project {
    let project = Project::new();
    let module = with_break(&project, "k.comp").bytes();
    project.write("in/a.spv", &module);
    project.write("in/deep/er/B.SPV", &module);
    project.write(
        "in/plain.spv",
        without_sites(&project, "plain.comp").bytes(),
    );
    project.write("in/notes.txt", "not a module");
    project
}

#[test]
fn the_tree_is_mirrored() {
    let project = project_with_tree();
    let outcome = project.cli(&["in", "new/out"]);
    outcome.expect_status(0).expect_stderr(&[
        "wrote 3 modules to new/out: 2 instrumented, 1 with nothing to check, 0 failed",
        "found 2 debug breaks",
    ]);
    assert!(
        !outcome.stderr.contains("instrumenting ["),
        "a progress bar in a pipe: {outcome}"
    );
    let top = ["a.spv", "a.spv.json", "deep", "plain.spv", "plain.spv.json"];
    assert_eq!(listing(&project, "new/out"), top);
    let expected = project.shader("k.comp.spv").instrument(&[]).bytes();
    assert_eq!(project.read("new/out/deep/er/B.SPV"), expected);
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let project = project_with_tree();
    project.write("in/0-bad.spv", "#version 450\nvoid main() {}\n");
    project
        .cli(&["in", "out"])
        .expect_refusal(&["0-bad.spv", "wrote 3 modules", "1 failed"]);
    assert!(!project.path("out/0-bad.spv").exists());
    project.shader("out/deep/er/B.SPV").validate();
}

#[test]
fn a_folder_can_be_instrumented_in_place() {
    let project = project_with_tree();
    project
        .cli(&["in", "in"])
        .expect_status(0)
        .expect_stderr(&["2 instrumented"]);
    assert_ne!(project.read("in/a.spv"), project.read("k.comp.spv"));
}

#[test]
fn an_output_inside_the_input_is_not_read_back() {
    let project = project_with_tree();
    for _ in 0..2 {
        project
            .cli(&["in", "in/out"])
            .expect_status(0)
            .expect_stderr(&["wrote 3 modules"]);
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_only_a_lost_module_is_an_error() {
    let project = project_with_tree();
    let link = |target, name| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link("../k.comp.spv", "in/linked.spv");
    link("..", "in/deep/loop");
    link("gone", "in/other.txt");
    project
        .cli(&["in", "out"])
        .expect_status(0)
        .expect_stderr(&["wrote 4 modules"]);
    link("gone", "in/lost.spv");
    project
        .cli(&["in", "out"])
        .expect_refusal(&["lost.spv: cannot read", "wrote 4 modules"]);
}

#[test]
fn arguments_that_suit_no_folder_are_refused() {
    let project = project_with_tree();
    project.write("empty/notes.txt", "");
    project
        .cli(&["empty", "out"])
        .expect_refusal(&["empty", "no .spv file"]);
    project
        .cli(&["in", "k.comp"])
        .expect_refusal(&["k.comp", "must be a folder"]);
    project
        .cli(&["in", "-"])
        .expect_refusal(&["must be a folder"]);
    project
        .cli(&["in", "out", "--manifest", "m.json"])
        .expect_refusal(&["--manifest"]);
    assert!(!project.path("out").exists());
}
