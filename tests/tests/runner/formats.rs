//! JUnit, SARIF and GitHub annotations, from `run` and from `exec`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use spv_instrument_tests::{Outcome, binary, repository};

use crate::suite;

/// Checks `text` against the OASIS schema, which the package serde-sarif carries.
fn valid_sarif(text: &str) -> Value {
    let mut cargo = Command::new(env!("CARGO"));
    let metadata = Outcome::of(
        cargo
            .args(["metadata", "--format-version", "1"])
            .current_dir(repository()),
    );
    let packages = metadata.expect_status(0).lines()[0]["packages"].take();
    let package = packages
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "serde-sarif")
        .unwrap();
    let path =
        Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json");
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let schema = compiler
        .compile(path.to_str().unwrap(), &mut schemas)
        .unwrap();
    let log: Value = serde_json::from_str(text).unwrap();
    schemas
        .validate(&log, schema)
        .unwrap_or_else(|error| panic!("{error:#}"));
    let mut spoiled = log.clone();
    spoiled["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(schemas.validate(&spoiled, schema).is_err());
    log
}

/// Each test case's name, with the name of its first element.
fn test_cases(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let first = |case: roxmltree::Node<'_, '_>| {
        case.first_element_child()
            .map_or("", |child| child.tag_name().name())
            .to_owned()
    };
    cases
        .map(|case| (case.attribute("name").unwrap().to_owned(), first(case)))
        .collect()
}

#[test]
fn junit_has_a_case_for_each_scenario() {
    let project = suite();
    project.write("tests/z.toml", "oops");
    let outcome = project.cli(&[
        "run",
        "tests",
        "--format",
        "junit",
        "--output",
        "report.xml",
    ]);
    outcome
        .expect_status(2)
        .expect_stdout(&["test tests/good.toml ... ok"]);
    let xml = project.read_text("report.xml");
    let expected = [
        ("expected", "system-out"),
        ("good", ""),
        ("overrun", "failure"),
        ("skipped", "skipped"),
        ("wrong & co", "failure"),
        ("z", "error"),
    ];
    assert_eq!(
        test_cases(&xml),
        expected.map(|(name, child)| (format!("tests/{name}.toml"), child.to_owned()))
    );
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failure = document
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert_eq!(failure.attribute("type"), Some("buffer-bounds"));
    assert!(failure.text().unwrap().contains("</script> ]]> & [a](b)"));
}

#[test]
fn sarif_is_valid_and_points_at_the_line() {
    let outcome = suite().cli(&["run", "tests", "--format", "sarif"]);
    let log = valid_sarif(&outcome.expect_status(1).stdout);
    let brief = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ])
    };
    let results: Vec<_> = log["runs"][0]["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect();
    let expected = [
        json!(["buffer-bounds", "note", "shaders/fill%20me.comp", 6]),
        json!(["divide-by-zero", "note", "shaders/fill%20me.comp", 7]),
        json!(["buffer-bounds", "error", "shaders/fill%20me.comp", 6]),
        json!(["divide-by-zero", "error", "shaders/fill%20me.comp", 7]),
        json!(["failure", "error", "tests/wrong%20%26%20co.toml", 7]),
    ];
    assert_eq!(results, expected);
    outcome.expect_stdout(&["tests/skipped.toml was skipped", r"\\[a\\](b)"]);
}

#[test]
fn annotations_name_the_file_in_the_repository_and_keep_text_as_data() {
    let project = suite();
    // Compiled in its own folder, the module calls its source just "fill me.comp".
    Outcome::of(
        project
            .tool("glslangValidator")
            .current_dir(project.path("shaders"))
            .args(["-V", "-g", "fill me.comp", "-o", "fill.spv"]),
    )
    .expect_status(0);
    project.write(
        "tests/overrun.toml",
        project
            .read_text("tests/overrun.toml")
            .replace("fill me.comp", "fill.spv"),
    );
    let outcome = project.cli(&["run", "tests", "--format", "github"]);
    let commands = outcome
        .expect_status(1)
        .stdout
        .lines()
        .filter_map(|line| line.trim().strip_prefix("::")?.split("::").next());
    let expected = [
        "error file=shaders/fill me.comp,line=6,title=buffer-bounds",
        "error file=shaders/fill me.comp,line=7,title=divide-by-zero",
        "warning file=tests/skipped.toml,title=notice",
        "error file=tests/wrong & co.toml,line=7,col=10,title=failure",
    ];
    assert_eq!(commands.collect::<Vec<_>>(), expected);
    outcome.expect_stdout(&["5%25"]);
}

#[test]
fn exec_has_the_same_reports_and_suppressions() {
    let project = suite();
    let exec = |args: &[&str]| {
        let inner = ["run", "tests/overrun.toml", "--checks", "none"];
        Outcome::of(
            project
                .command()
                .arg("exec")
                .args(args)
                .arg("--")
                .arg(binary())
                .args(inner),
        )
    };
    exec(&[
        "--format", "sarif", "--output", "a.sarif", "--html", "a.html",
    ])
    .expect_status(1);
    assert_eq!(
        valid_sarif(&project.read_text("a.sarif"))["runs"][0]["results"][0]["ruleId"],
        "buffer-bounds"
    );
    assert!(
        project
            .read_text("a.html")
            .contains("<h3>buffer-bounds</h3>")
    );
    exec(&[
        "--format",
        "junit",
        "--output",
        "a.xml",
        "--generate-suppressions",
        "known.toml",
    ])
    .expect_status(1);
    assert!(
        matches!(test_cases(&project.read_text("a.xml")).as_slice(), [(_, child)] if child == "failure")
    );
    exec(&["--format", "junit", "--output", "-"])
        .expect_stdout(&["<testsuites"])
        .expect_stderr(&["error[buffer-bounds]"]);
    exec(&["--format", "github"]).expect_stderr(&["::error file=shaders/fill me.comp,line=6"]);
    exec(&["--suppressions", "known.toml"])
        .expect_status(0)
        .expect_stderr(&["2 suppressed"]);
}
