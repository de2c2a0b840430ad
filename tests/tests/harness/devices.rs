//! Listing and choosing devices.

use spv_instrument_tests::Outcome;

use crate::{sum_step, summing};

#[test]
fn a_listed_device_can_be_chosen_by_number_or_name() {
    let project = summing();
    let listed = project
        .cli(&["devices", "--format", "json"])
        .expect_status(0)
        .lines();
    let device = listed
        .iter()
        .find(|device| device["default"] == true)
        .unwrap();
    let name = device["name"].as_str().unwrap();
    project
        .cli(&["devices"])
        .expect_stdout(&[name, "(default)"]);
    let scenario = sum_step("sum.comp.spv", "checks = 'none'");
    for choice in [device["index"].to_string(), name[..4].to_uppercase()] {
        let outcome = project.run_scenario_with(&scenario, &["--device", &choice]);
        assert_eq!(outcome.expect_clean().of_kind("summary")[0]["device"], name);
    }
    project
        .run_scenario_with(&scenario, &["--device", "abacus"])
        .expect_refusal(&["abacus", name]);
}

#[test]
fn no_driver_is_refused_with_advice() {
    let project = summing();
    project.write("a.toml", sum_step("sum.comp.spv", ""));
    for args in [&["devices"][..], &["run", "a.toml"]] {
        let variables =
            ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, project.path("none.json")));
        Outcome::of(project.command().args(args).envs(variables))
            .expect_refusal(&["no Vulkan driver", "lavapipe"]);
    }
}

#[test]
fn what_the_device_lacks_is_a_skip_by_name() {
    let project = summing();
    let required = format!(
        "requires = ['VK_FUCHSIA_buffer_collection']\n{}",
        sum_step("sum.comp.spv", "")
    );
    // Only Qualcomm's tiled GPUs have this capability.
    let assembly = project.shader("sum.comp.spv").disassemble();
    project.write(
        "a.spvasm",
        assembly.replace(
            "OpCapability Shader",
            "OpCapability Shader\nOpCapability TextureBoxFilterQCOM",
        ),
    );
    let mut cases = vec![(required, "VK_FUCHSIA_buffer_collection")];
    if spv_instrument_tests::satisfied(spv_instrument_tests::current_tools()) {
        cases.push((sum_step("a.spvasm", ""), "textureBoxFilter"));
    }
    for (scenario, lacked) in cases {
        project.write("a.toml", scenario);
        let outcome = project.cli(&["run", "a.toml", "--format", "json"]);
        outcome
            .expect_status(3)
            .expect_stdout(&[&format!("the device lacks {lacked}"), "\"skipped\":1"]);
    }
}
