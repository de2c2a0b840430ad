//! Runs each `spv-instrument` command line, in a folder that holds both examples. One whose input is
//! only the reader's, such as `./game`, must get as far as looking for it.

use std::fs;

use spv_instrument_tests::{Outcome, Project, Target, repository};
use walkdir::WalkDir;

use crate::expect_none;
use crate::page::{PAGES, Page, Shown};

const PROGRAM: &[&str] = &["spv-instrument"];

#[derive(Debug)]
enum Verdict {
    Ran,
    LacksInput,
    Wrong(String),
}

/// The game's files and the demo's, with the demo's modules, manifests and results.
fn examples() -> Project {
    let project = Project::targeting(Target::Vulkan10);
    for example in ["examples/game", "examples/demo"] {
        let root = repository().join(example);
        for entry in WalkDir::new(&root) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
                project.write(name, fs::read(&path).unwrap());
            }
        }
    }
    let modules = ["quad.vert", "quad.frag"].map(|source| {
        project.glsl(source, &project.read_text(source));
        let module = format!("{source}.spv");
        let original = project.read(&module);
        let instrumented = project.cli(&[&module, &module, "--set", "0"]);
        instrumented.expect_status(0);
        (module, original)
    });
    let scenario = project.read_text("quad.toml").replace(".vert", ".vert.spv");
    project.write("quad.toml", scenario.replace(".frag", ".frag.spv"));
    let run = project.cli(&["run", "quad.toml", "--dump-results", "dump"]);
    run.expect_status(0);
    project.write("results.bin", project.read("dump/quad.0.bin"));
    for (module, original) in modules {
        project.write(&module, &original);
        project.write(&format!("shaders/{module}"), &original);
    }
    project
}

fn judge(project: &Project, shown: &Shown) -> Verdict {
    let outcome = Outcome::of(project.command().args(&shown.args));
    let is_missing = |arg: &String| {
        let mut complaints = outcome.stderr.lines();
        !project.path(arg).exists()
            && complaints.any(|line| line.contains(arg) && line.ends_with("(os error 2)"))
    };
    let printed = format!("{}{}", outcome.stdout, outcome.stderr);
    let is_as_shown = shown.output.iter().all(|line| printed.contains(line));
    // The demo's results hold its two errors.
    let expected = i32::from(shown.args.first().is_some_and(|first| first == "decode"));
    match outcome.status {
        Some(2) if shown.args.iter().any(is_missing) => Verdict::LacksInput,
        Some(status) if status == expected && is_as_shown => Verdict::Ran,
        _ => Verdict::Wrong(format!("`{}` gave {outcome}", shown.line)),
    }
}

#[test]
fn every_command_works() {
    let project = examples();
    let (mut ran, mut faults) = (0, Vec::new());
    // The tutorial has a test of its own.
    for page in PAGES
        .iter()
        .filter(|page| !page.path.ends_with("tutorial.md"))
    {
        for shown in page.commands(PROGRAM) {
            match judge(&project, &shown) {
                Verdict::Ran => ran += 1,
                Verdict::LacksInput => println!("only parsed: {}", shown.line),
                Verdict::Wrong(message) => faults.push(page.fault(message)),
            }
        }
    }
    expect_none(faults);
    assert!(ran >= 8, "only {ran} commands found their inputs");
}

#[test]
fn a_wrong_flag_value_or_transcript_is_noticed() {
    let project = Project::new();
    let text = "```console
$ spv-instrument run a.toml --no-such-flag
$ A=1 spv-instrument run a.toml --checks no-such-check | head
$ spv-instrument --version
no such output
$ spv-instrument run a.toml # right
```";
    let page = Page::read(&project.write("a.md", text));
    let commands = page.commands(PROGRAM);
    let verdicts: Vec<_> = commands
        .iter()
        .map(|shown| judge(&project, shown))
        .collect();
    use Verdict::{LacksInput, Wrong};
    assert!(
        matches!(verdicts[..], [Wrong(_), Wrong(_), Wrong(_), LacksInput]),
        "{verdicts:?}"
    );
}
