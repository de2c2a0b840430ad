//! What `cargo xtask install` lays out works wherever it is moved, the C library included.
#![cfg(target_os = "linux")]

mod c_interface;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use spv_instrument_tests::{Outcome, Project, xtask};

/// A prefix that was moved after it was installed.
fn prefix() -> &'static Path {
    static MOVED: LazyLock<PathBuf> = LazyLock::new(|| {
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("install");
        _ = fs::remove_dir_all(&dir);
        Outcome::of(
            xtask()
                .args(["install", "--debug", "--prefix"])
                .arg(dir.join("first")),
        )
        .expect_status(0);
        fs::rename(dir.join("first"), dir.join("moved")).unwrap();
        dir.join("moved")
    });
    &MOVED
}

fn cli() -> PathBuf {
    prefix().join("bin/spv-instrument")
}

/// A project whose scenario, run unchecked, reaches a failing assertion from the installed include.
fn failing_assertion() -> (Project, [&'static str; 4]) {
    let project = Project::new();
    let source = r#"#version 450
        #extension GL_GOOGLE_include_directive : require
        #include "spv_instrument.glsl"
        void main() { shaderAssert(gl_WorkGroupID.x < 1); }"#;
    project.write("k.comp", source);
    let scenario = format!(
        "include = '{}'\n[[step]]\nshaders = ['k.comp']\ndispatch = [2]",
        prefix().join("include").display()
    );
    project.write("k.toml", scenario);
    (project, ["run", "k.toml", "--checks", "none"])
}

#[test]
fn exec_finds_the_installed_layer() {
    let (project, unchecked) = failing_assertion();
    let mut exec = project.tool(cli());
    Outcome::of(exec.args(["exec", "--"]).arg(cli()).args(unchecked))
        .expect_status(1)
        .expect_stderr(&["debug-break", "k.comp:4"]);
}

#[test]
fn the_loader_finds_the_layer_through_its_manifest() {
    let (project, unchecked) = failing_assertion();
    let mut run = project.tool(cli());
    run.env(
        "VK_ADD_LAYER_PATH",
        prefix().join("share/vulkan/explicit_layer.d"),
    )
    .env("VK_INSTANCE_LAYERS", "VK_LAYER_SPV_instrument")
    .env("VK_SPV_INSTRUMENT_OUTPUT", project.path("found.txt"));
    Outcome::of(run.args(unchecked)).expect_status(0);
    assert!(project.read_text("found.txt").contains("k.comp:4"));
}

#[test]
fn the_loader_finds_the_layer_while_it_is_registered() {
    let (project, unchecked) = failing_assertion();
    let run = |args: &[&str]| {
        let mut command = project.tool(cli());
        command
            .env("XDG_DATA_HOME", project.path("data"))
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_SPV_instrument");
        Outcome::of(command.args(args))
    };
    let is_found = || run(&unchecked).stderr.contains("k.comp:4");
    assert!(!is_found());
    run(&["register"]).expect_status(0);
    assert!(is_found());
    run(&["unregister"]).expect_status(0);
    assert!(!is_found());
    run(&["unregister"])
        .expect_status(0)
        .expect_stdout(&["there is no"]);
}

#[test]
fn the_manual_has_no_dead_link() {
    let mut links = 0;
    for page in walkdir::WalkDir::new(prefix().join("share/doc"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
    {
        if page.extension() != Some("md".as_ref()) {
            continue;
        }
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
            {
                let file = page.with_file_name(dest_url.split('#').next().unwrap());
                assert!(file.exists(), "{}: {dest_url}", page.display());
                links += 1;
            }
        }
    }
    assert!(links > 50);
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"source "$0/share/bash-completion/completions/spv-instrument"
        COMP_WORDS=(spv-instrument run --ble) COMP_CWORD=2
        $(complete -p spv-instrument | sed 's/.*-F \([^ ]*\).*/\1/') spv-instrument --ble run
        echo "${COMPREPLY[@]}""#;
    let outcome = Outcome::of(
        Project::new()
            .tool("bash")
            .args(["-c", script])
            .arg(prefix()),
    );
    assert_eq!(outcome.stdout, "--bless\n", "{outcome}");
}

#[test]
fn the_manual_and_the_other_completions_are_there() {
    for (file, text) in [
        ("man/man1/spv-instrument.1", r"\-\-manifest"),
        ("man/man1/spv-instrument-run.1", r"\-\-bless"),
        ("zsh/site-functions/_spv-instrument", "--bless"),
        ("fish/vendor_completions.d/spv-instrument.fish", "-l bless"),
        ("powershell/spv-instrument.ps1", "--bless"),
        (
            "doc/spv-instrument/LICENSE-MIT",
            "Permission is hereby granted",
        ),
        ("doc/spv-instrument/docs/embedding.md", "spvi_instrument"),
    ] {
        let found = fs::read_to_string(prefix().join("share").join(file)).unwrap();
        assert!(found.contains(text), "{file} lacks {text}");
    }
}
