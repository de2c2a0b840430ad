//! `exec` as a stand-in for the program.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;

use spv_instrument_tests::{Outcome, Project, binary, build_dir};

#[test]
fn it_says_how_to_get_the_layer_and_finds_it_in_lib() {
    let project = Project::new();
    let installed = project.path("bin").join(binary().file_name().unwrap());
    fs::create_dir(project.path("bin")).unwrap();
    fs::hard_link(binary(), &installed)
        .or_else(|_| fs::copy(binary(), &installed).map(drop))
        .unwrap();
    let exec = || {
        Outcome::of(
            project
                .tool(&installed)
                .arg("exec")
                .arg(&installed)
                .arg("devices"),
        )
    };
    exec().expect_refusal(&["VkLayer_SPV_instrument", "cargo build --release"]);

    let library = format!("{DLL_PREFIX}VkLayer_SPV_instrument{DLL_SUFFIX}");
    fs::create_dir(project.path("lib")).unwrap();
    fs::copy(
        build_dir().join(&library),
        project.path("lib").join(library),
    )
    .unwrap();
    let outcome = exec();
    assert!(
        !outcome
            .expect_status(0)
            .stderr
            .contains("no process loaded"),
        "{outcome}"
    );
}

#[test]
fn it_refuses_a_missing_program_and_a_bad_option() {
    let project = Project::new();
    project
        .cli(&["exec", "--", "./absent"])
        .expect_refusal(&["./absent: cannot run"]);
    project
        .cli(&["exec", "--only=(", "--", "./absent"])
        .expect_refusal(&["--only"]);
}

#[cfg(unix)]
mod with_a_shell {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use serde_json::json;

    use super::*;
    use crate::support::*;

    #[test]
    fn it_passes_on_arguments_streams_and_status() {
        let project = Project::new();
        let input = fs::File::open(project.write("input", "typed\n")).unwrap();
        let script = r#"cat; echo "$1|$2"; echo grumble >&2; exit 7"#;
        let outcome = Outcome::of(
            project
                .command()
                .args(["exec", "sh", "-c", script, "sh", "a b", "--format"])
                .stdin(input),
        );
        outcome
            .expect_status(7)
            .expect_stderr(&["grumble", "no process loaded the layer"]);
        assert_eq!(outcome.stdout, "typed\na b|--format\n");
        project
            .cli(&["exec", "--", "sh", "-c", "kill -KILL $$"])
            .expect_status(128 + 9);
    }

    #[test]
    fn it_passes_on_a_signal() {
        let project = Project::new();
        let script = "trap 'exit 42' TERM; sleep 0.2; echo ready; while :; do sleep 0.05; done";
        let mut exec = project.command();
        let mut exec = exec
            .args(["exec", "sh", "-c", script])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        BufReader::new(exec.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        Outcome::of(
            project
                .tool("sh")
                .args(["-c", &format!("kill {}", exec.id())]),
        )
        .expect_status(0);
        assert_eq!(exec.wait().unwrap().code(), Some(42));
    }

    #[test]
    fn it_collects_from_child_processes_even_when_they_crash() {
        let app = App::new(|| unsafe {
            let gpu = Gpu::new();
            Kernel::new(&gpu).run(&gpu, BREAKS);
            std::process::abort();
        });
        let mut command = app.project.command();
        command.args([
            "exec",
            "--format=json",
            "--output=report.json",
            "sh",
            "-c",
            r#""$@" & (cd / && "$@"); wait; true"#,
            "sh",
        ]);
        let outcome = Outcome::of(app.prepare(&mut command, "").args(app.words()));
        outcome.expect_status(1);
        Report::new(outcome, &app.project.read_text("report.json"))
            .expect("/check", json!(["debug-break", "debug-break"]))
            .expect_pipelines(2, 0);
    }
}
