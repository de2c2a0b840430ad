//! Suppressions files.

use spv_instrument_tests::{Outcome, Project};

use crate::{FILL, fill, suite};

fn run(project: &Project, suppressions: &str) -> Outcome {
    project.write("known.toml", suppressions);
    project.cli(&[
        "run",
        "tests/overrun.toml",
        "--suppressions",
        "known.toml",
        "--format",
        "json",
    ])
}

#[test]
fn a_generated_file_hides_the_known_findings_and_no_new_one() {
    let project = suite();
    let generate = [
        "run",
        "tests/overrun.toml",
        "--generate-suppressions",
        "tests/known.toml",
    ];
    project
        .cli(&generate)
        .expect_status(1)
        .expect_stdout(&["added 2 suppressions to tests/known.toml"]);
    let reviewed = project
        .read_text("tests/known.toml")
        .replace("not yet looked into", "harmless");
    project.write("tests/known.toml", &reviewed);
    project
        .cli(&generate)
        .expect_status(0)
        .expect_stdout(&["added 0 suppressions"]);
    assert_eq!(project.read_text("tests/known.toml"), reviewed);

    let args = [
        "run",
        ".",
        "--filter",
        "overrun",
        "--filter",
        "known",
        "--suppressions",
        "known.toml",
    ];
    let from_within = || {
        Outcome::of(
            project
                .command()
                .current_dir(project.path("tests"))
                .args(args),
        )
    };
    from_within()
        .expect_status(0)
        .expect_stdout(&["1 passed; 0 failed", "2 suppressed"]);
    project.write(
        "shaders/fill me.comp",
        FILL.replace("count == 0", "values[count] == 1"),
    );
    from_within()
        .expect_status(1)
        .expect_stdout(&["fill me.comp:8"]);
}

#[test]
fn a_suppressed_error_does_not_hide_the_invocations_next() {
    let outcome = run(
        &suite(),
        "[[suppress]]\ncheck = 'buffer-bounds'\nreason = 'known'",
    );
    outcome.expect_status(1).expect_finding("divide-by-zero");
    assert_eq!(outcome.of_kind("summary")[0]["suppressed"], 1);
}

#[test]
fn every_key_narrows_and_unused_entries_are_named() {
    let entries = [
        "check = 'printf'",
        "file = 'me.comp'",
        "function = 'other'",
        "line = '5'",
        r"file = 'shaders\fill me.comp'",
    ];
    let text = entries
        .map(|entry| format!("[[suppress]]\r\n{entry}\r\nreason = 'größe'\r\n"))
        .concat();
    let outcome = run(&suite(), &format!("\u{feff}{text}"));
    let notices: Vec<_> = outcome
        .expect_clean()
        .of_kind("notice")
        .iter()
        .map(|notice| notice["message"].clone())
        .collect();
    assert_eq!(
        notices,
        [1, 4, 7, 10].map(|line| format!("known.toml:{line}: this suppression was unused: größe"))
    );
}

#[test]
fn a_shader_that_came_instrumented_gets_a_notice() {
    let project = suite();
    project
        .glsl("shaders/a.comp", FILL)
        .instrument(&["--set", "1"]);
    project.write(
        "tests/overrun.toml",
        fill(4, "").replace("fill me.comp", "a.comp.out.spv"),
    );
    run(&project, "")
        .expect_clean()
        .expect_stdout(&["came instrumented", "--eager"]);
}

#[test]
fn mistakes_are_refused_with_their_place() {
    let project = suite();
    run(&project, "[[suppress]]\ncheck = 'printf'").expect_refusal(&[
        "known.toml",
        "line 1",
        "missing field `reason`",
    ]);
    run(&project, "[[suppress]]\nchek = 'printf'")
        .expect_refusal(&["line 2, column 1", "expected one of `check`"]);
    run(&project, "[[suppress]]\ncheck = 'bounds'")
        .expect_refusal(&["line 2, column 9", "unknown check"]);
    run(&project, "\n[[suppress]]\nreason = 'all'")
        .expect_refusal(&["line 2", "would hide everything"]);
    run(&project, "[[suppress]]\nline = 1\nreason = ' '").expect_refusal(&["needs a reason"]);
}

#[test]
fn a_generated_entry_follows_its_line_through_an_edit() {
    let project = suite();
    project.cli(&[
        "run",
        "tests/overrun.toml",
        "--generate-suppressions=known.toml",
    ]);
    let known = project.read_text("known.toml");
    let moved = FILL
        .replace("void main", "\n\nvoid main")
        .replace("count - 1", "count-1");
    project.write("shaders/fill me.comp", &moved);
    assert!(
        run(&project, &known)
            .expect_clean()
            .of_kind("notice")
            .is_empty()
    );

    // Another overrun now stands on the line that the entry gives.
    project.write(
        "shaders/fill me.comp",
        FILL.replace("// <b>not bold</b>", "\nvalues[count] = 1;"),
    );
    assert_eq!(
        run(&project, &known).expect_finding("buffer-bounds")["source"]["line"],
        6
    );
}

#[test]
fn an_entry_of_a_check_that_is_off_is_not_unused() {
    let outcome = run(
        &suite(),
        "[[suppress]]\ncheck = 'shared-race'\nreason = 'known'",
    );
    assert!(outcome.of_kind("notice").is_empty(), "{outcome}");
}
