//! Links, and the files that a run writes.

use spv_instrument_tests::binary;

use crate::{FILL, fill, suite};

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

#[test]
fn no_report_replaces_a_file_of_the_users() {
    let project = suite();
    project.write(
        "shaders/fill me.comp",
        FILL.replace(
            "void main",
            "#extension GL_GOOGLE_include_directive : require\n#include \"odd.txt\"\nvoid main",
        ),
    );
    project.write("shaders/odd.txt", "// nothing");
    project.write("tests/words", [0; 16]);
    project.write(
        "tests/data.toml",
        fill(4, "").replace("size = 16", "file = 'words'"),
    );
    project.write("known", "[[suppress]]\nline = 1\nreason = 'known'");
    project.write("script", "echo");
    let module = project.glsl("a.comp", FILL).instrument(&[]);
    std::fs::copy(binary(), project.path("program")).unwrap();
    for (file, args) in [
        ("tests/good.toml", "run --html FILE tests/overrun.toml"),
        ("tests/good.toml", "run FILE --output ./FILE"),
        ("tests/words", "run tests/data.toml --coverage FILE"),
        ("shaders/odd.txt", "run tests/good.toml --output FILE"),
        (
            "known",
            "run tests/good.toml --suppressions FILE --html FILE",
        ),
        ("a.comp", "run tests/good.toml --output FILE"),
        ("program", "exec --output FILE -- ./FILE"),
        ("program", "run tests/good.toml --output FILE"),
        ("script", "exec --coverage FILE -- sh FILE"),
        (module.name(), "info FILE --output FILE"),
        ("a.comp.out.spv.json", "decode script FILE --output FILE"),
        ("tests/good.toml", "devices --output FILE"),
        ("tests/good.toml", "a.comp.spv out.spv --manifest FILE"),
        ("a.comp", "a.comp.spv FILE"),
    ] {
        let (before, args) = (project.read(file), args.replace("FILE", file));
        project
            .cli(&Vec::from_iter(args.split(' ')))
            .expect_refusal(&[file, "would replace"]);
        assert!(project.read(file) == before, "{args}");
    }
    project
        .cli(&["run", "tests/good.toml", "--output=new", "--html=./new"])
        .expect_refusal(&["a file of their own"]);
    for _ in 0..2 {
        project
            .cli(&[
                "run",
                "tests/good.toml",
                "--output=report",
                "--html=page",
                "--coverage=lcov",
            ])
            .expect_status(0);
    }
}
