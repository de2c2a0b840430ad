//! How the loader finds the layer, and the layer its settings.

use std::fs;

use spv_instrument_tests::{Outcome, Project, binary, build_dir};
use spv_instrument_windows::{FileList, Scope};

use crate::{Registered, kernels};

const LIBRARY: &str = "VkLayer_SPV_instrument.dll";

fn exec_overrun(project: &Project, program: &str) -> Outcome {
    let mut exec = project.command();
    exec.env("VK_LAYER_SETTINGS_PATH", project.path("named.txt"));
    Outcome::of(exec.args(["exec", "--", program, "run", "5.toml", "--checks", "none"]))
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn an_elevated_process_is_told_to_register_the_layer() {
    let (project, cli) = (kernels(), binary());
    let advice = [
        "is elevated",
        "is not registered",
        "spv-instrument register",
    ];
    let exec = || exec_overrun(&project, cli.to_str().unwrap());
    exec().expect_status(3).expect_stderr(&advice);
    project.cli(&["selftest"]).expect_refusal(&advice);

    let registered = Registered::new();
    assert!(!exec().expect_status(1).stderr.contains("elevated"));
    drop(registered);
    exec().expect_status(3).expect_stderr(&advice);
    project.cli(&["unregister"]).expect_status(0);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn another_registered_copy_is_named_and_then_replaced() {
    let (project, _registered) = (kernels(), Registered::new());
    for file in [LIBRARY, "spv-instrument.exe"] {
        fs::copy(build_dir().join(file), project.path(file)).unwrap();
    }
    Outcome::of(
        project
            .tool(project.path("spv-instrument.exe"))
            .arg("register"),
    )
    .expect_status(0);
    project
        .cli(&["selftest"])
        .expect_refusal(&["another copy", project.path(LIBRARY).to_str().unwrap()]);
    project.cli(&["register"]).expect_status(0);
    assert_eq!(FileList::LAYERS.files().len(), 1);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_loader_that_trusts_the_environment_needs_no_registration() {
    let project = kernels();
    fs::copy(binary(), project.path("game.exe")).unwrap();
    fs::copy(
        build_dir().with_file_name(r"trusting\vulkan-1.dll"),
        project.path("vulkan-1.dll"),
    )
    .unwrap();
    exec_overrun(&project, "game.exe")
        .expect_status(1)
        .expect_stderr(&["error[buffer-bounds]"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn the_settings_in_the_registry_come_before_the_variable() {
    let (project, _registered, cli) = (kernels(), Registered::new(), binary());
    let exec = || exec_overrun(&project, cli.to_str().unwrap());
    project.write("named.txt", "spv_instrument.skip = buffer-bounds");
    exec().expect_status(0);

    let file = project.write("vkconfig.txt", "spv_instrument.checks = all");
    let file = file.to_str().unwrap();
    // An elevated process does not trust the user's part.
    FileList::SETTINGS.add(Scope::User, file).unwrap();
    exec().expect_status(0);
    FileList::SETTINGS.add(Scope::Machine, file).unwrap();
    exec()
        .expect_status(1)
        .expect_stderr(&["VK_LAYER_SETTINGS_PATH is ignored", file]);
    fs::remove_file(file).unwrap();
    exec().expect_status(0);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_path_with_accents_has_an_ascii_name_for_the_registry() {
    let project = Project::new();
    let name = spv_instrument_windows::ascii_path(&project.write("é.json", "this one")).unwrap();
    assert!(name.is_ascii());
    assert_eq!(fs::read_to_string(name).unwrap(), "this one");
}
