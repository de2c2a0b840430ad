//! Links, and the files that a run writes.

use crate::suite;

#[cfg(unix)]
#[test]
fn a_broken_link_matters_only_if_it_is_named_like_a_scenario() {
    let project = suite();
    let link = |name, target| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    project.write("t/a.toml", project.read("tests/good.toml"));
    link("t/build", "gone");
    link("t/again", ".");
    project
        .cli(&["run", "t"])
        .expect_status(0)
        .expect_stdout(&["running 1 scenario "]);
    link("t/b.toml", "gone");
    project
        .cli(&["run", "t"])
        .expect_refusal(&["t/b.toml: cannot read"]);
}

#[test]
fn dumps_do_not_replace_each_other() {
    let project = suite();
    project.write("more/good.toml", project.read("tests/good.toml"));
    project
        .cli(&["run", "tests", "more", "--dump-results", "dump"])
        .expect_refusal(&["--dump-results", "the same files"]);
}

#[test]
fn generating_keeps_the_file_sound_and_reads_it_once() {
    let project = suite();
    let generate = |text| {
        project.write("known.toml", text);
        let files = [
            "--suppressions=known.toml",
            "--generate-suppressions=./known.toml",
        ];
        project.cli(&["run", "tests/overrun.toml", files[0], files[1]])
    };
    let inline = "suppress = [{ line = 6, reason = 'known' }]";
    generate(inline).expect_refusal(&["known.toml", "[[suppress]]"]);
    assert_eq!(project.read_text("known.toml"), inline);

    let outcome = generate("[[suppress]]\nline = 6\nreason = 'known'");
    outcome.expect_stdout(&["added 1 suppression "]);
    assert!(!outcome.stdout.contains("unused"), "{outcome}");
}

#[test]
fn the_page_is_not_mixed_into_the_report() {
    suite()
        .cli(&["run", "tests", "--html", "-"])
        .expect_refusal(&["--html needs a file"]);
}
