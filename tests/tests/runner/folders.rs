//! Which scenarios run, and how the run reads.

use spv_instrument_tests::Project;

use crate::suite;

fn ran(project: &Project, args: &[&str]) -> Vec<String> {
    let outcome = project.cli(&[&["run", "--format", "json", "--checks", "none"], args].concat());
    let results = outcome.of_kind("summary")[0]["results"]
        .as_array()
        .unwrap()
        .clone();
    results
        .iter()
        .map(|result| result["scenario"].as_str().unwrap().replace('\\', "/"))
        .collect()
}

#[test]
fn the_output_reads_like_cargo_tests_in_the_files_order() {
    let outcome = suite().cli(&["run", "tests", "--jobs", "3"]);
    let lines: Vec<_> = outcome
        .expect_status(1)
        .stdout
        .lines()
        .filter(|line| line.starts_with("test "))
        .collect();
    let statuses = [
        "test tests/expected.toml ... ok",
        "test tests/good.toml ... ok",
        "test tests/overrun.toml ... FAILED",
        "test tests/skipped.toml ... skipped, the device lacks VK_FUCHSIA_buffer_collection",
        "test tests/wrong & co.toml ... FAILED",
    ];
    assert_eq!(lines[..5], statuses);
    outcome.expect_stdout(&[
        "running 5 scenarios on ",
        "--> shaders/fill me.comp:6",
        "the scenario expects this finding",
        "failures:\n    tests/overrun.toml\n    tests/wrong & co.toml\n",
        "test result: FAILED. 2 passed; 2 failed; 1 skipped; 0 filtered out",
    ]);
    assert!(
        !outcome.stdout.contains('\u{1b}') && outcome.stderr.is_empty(),
        "{outcome}"
    );
}

#[test]
fn folders_are_searched_filtered_and_sharded() {
    let project = Project::new();
    let all = [
        "t/a.toml",
        "t/deep/er/b.TOML",
        "t/deep/one.toml",
        "t/two.toml",
        "t/z.toml",
    ];
    for name in all.iter().chain(&[
        "t/.git/c.toml",
        "t/Cargo.toml",
        "t/suppressions.toml",
        "t/notes.txt",
    ]) {
        project.write(name, "");
    }
    assert_eq!(ran(&project, &["t", "t/a.toml"]), all);
    assert_eq!(
        ran(
            &project,
            &[
                "t",
                "--filter",
                "deep/",
                "--filter",
                "two",
                "--exclude",
                "one"
            ]
        ),
        [all[1], all[3]]
    );
    assert_eq!(
        ran(&project, &["t", "--shard", "1/2"]),
        [all[0], all[2], all[4]]
    );
    assert_eq!(ran(&project, &["t", "--shard", "2/2"]), [all[1], all[3]]);
    project
        .cli(&["run", "t", "--shard", "6/6"])
        .expect_status(0)
        .expect_stdout(&["0 passed", "5 filtered out"]);
    project
        .cli(&["run", "t", "--shard", "0/2"])
        .expect_refusal(&["from 1 to N"]);
    project
        .cli(&["run", "t", "--filter", "typo"])
        .expect_refusal(&["none of the 5"]);
    project.write("empty/notes.txt", "");
    project
        .cli(&["run", "empty"])
        .expect_refusal(&["empty: there is no scenario"]);
}

#[test]
fn a_mistake_in_one_scenario_lets_the_others_run() {
    let project = suite();
    project.write("tests/a.toml", "step = 1");
    project
        .cli(&["run", "tests/a.toml", "tests/good.toml"])
        .expect_refusal(&["tests/a.toml:1:8"])
        .expect_stdout(&["1 passed; 1 failed"]);
}

#[test]
fn compare_fails_a_result_that_differs_uninstrumented() {
    spv_instrument_tests::require!(spv_instrument_tests::extension("VK_KHR_shader_clock"));
    let project = Project::new();
    // The clock stands in for a result that instrumenting has changed.
    let source = "#version 450\n#extension GL_ARB_shader_clock : require
        layout(binding = 0) buffer Out { uint same; uint time; };
        void main() { same = 1; time = clock2x32ARB().x; }";
    project.write("a.comp", source);
    let scenario = "buffers.out = { size = 8 }\n[[step]]\nshaders = 'a.comp'\nbindings = { binding = 0, buffer = 'out' }\ndispatch = 1";
    project
        .run_scenario_with(scenario, &["--compare"])
        .expect_status(1)
        .expect_stdout(&["buffer `out` differs from the uninstrumented run"]);
    project
        .run_scenario_with(&format!("compare = false\n{scenario}"), &["--compare"])
        .expect_clean();
}

#[test]
fn a_pattern_is_expanded_where_no_shell_has_done_it() {
    let project = Project::new();
    project.glsl("empty.comp", "#version 450\nvoid main() {}");
    for name in ["a1", "a2", "b1", ".a3"] {
        project.write(
            &format!("[old]/{name}.toml"),
            "[[step]]\nshaders = ['../empty.comp.spv']\ndispatch = [1]",
        );
    }
    let run = |pattern| project.cli(&["run", pattern]);
    run("[old]/*.toml")
        .expect_status(0)
        .expect_stdout(&["3 passed"]);
    run("*/a?.toml")
        .expect_status(0)
        .expect_stdout(&["2 passed"]);
    run("[old]/c*.toml").expect_refusal(&["c*.toml: no file matches this pattern"]);
    project
        .cli(&["init", "*.spv"])
        .expect_status(0)
        .expect_stdout(&["empty.comp.spv"]);
}
