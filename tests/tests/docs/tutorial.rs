//! Follows the tutorial: each command is run in a shell, and each diff is applied.

use std::{env, fs};

use spv_instrument_tests::{Outcome, Project, build_dir, program, repository};

use crate::page::Page;

/// Each group of `-` lines is replaced by the `+` lines after it.
fn apply(project: &Project, diff: &str) {
    let (file, changes) = diff.strip_prefix("--- ").unwrap().split_once('\n').unwrap();
    let mut text = project.read_text(file);
    for change in format!("\n{changes}").split("\n-").skip(1) {
        let (old, new) = change.trim_end().split_once("\n+").unwrap();
        assert_eq!(text.matches(old).count(), 1, "{old} in {text}");
        text = text.replace(old, &new.replace("\n+", "\n"));
    }
    project.write(file, text);
}

fn follow(project: &Project, transcript: &str) {
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [build_dir().to_owned()]
            .into_iter()
            .chain(env::split_paths(&path)),
    )
    .unwrap();
    for step in format!("\n{transcript}").split("\n$ ").skip(1) {
        let lines = Vec::from_iter(step.lines());
        let outcome = Outcome::of(
            project
                .tool("sh")
                .args(["-c", &format!("{} 2>&1", lines[0])])
                .env("PATH", &path)
                .env("NO_COLOR", "1"),
        );
        outcome
            .expect_stdout(&lines[1..])
            .expect_status(outcome.stdout.contains("verdict: failed").into());
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let project = Project::new();
    fs::copy(program("histogram"), project.path("histogram")).unwrap();
    fs::copy(
        repository().join("examples/histogram/histogram.comp"),
        project.path("histogram.comp"),
    )
    .unwrap();
    for block in Page::read(&repository().join("docs/tutorial.md")).blocks {
        match block.language.as_str() {
            "console" => follow(&project, &block.text),
            "diff" => apply(&project, &block.text),
            _ => {}
        }
    }
    assert!(project.read_text("shaders.xml").contains("sun.toml"));
}
