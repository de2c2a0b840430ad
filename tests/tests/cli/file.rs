//! `spv-instrument IN OUT` on one file.

use spv_instrument_tests::{Project, Shader};

use crate::{BREAK_LINE, listing, with_break, without_sites};

#[test]
fn writes_a_valid_module_and_its_manifest() {
    let project = Project::new();
    let input = with_break(&project, "k.comp");
    let outcome = project.cli(&["k.comp.spv", "out.spv"]);
    let place = format!("found 1 debug break (k.comp:{BREAK_LINE}");
    outcome
        .expect_status(0)
        .expect_stderr(&[&place, "out.spv.json", "descriptor set 7"]);
    assert_eq!(outcome.stdout, "");

    let output = project.shader("out.spv");
    assert_ne!(output.validate().bytes(), input.bytes());
    let manifest = output.manifest();
    assert_eq!(manifest["format"], 1);
    assert_eq!(manifest["name"], "out.spv");
    assert_eq!(manifest["set"], 7);
    assert_eq!(manifest["sites"][0]["check"], "debug-break");
    assert_eq!(manifest["sites"][0]["source"]["line"], BREAK_LINE);
    assert_eq!(
        listing(&project, ""),
        ["k.comp", "k.comp.spv", "out.spv", "out.spv.json"]
    );
}

#[test]
fn a_module_without_sites_is_copied() {
    let project = Project::new();
    let input = without_sites(&project, "k.comp");
    let outcome = project.cli(&["k.comp.spv", "out.spv"]);
    outcome
        .expect_status(0)
        .expect_stderr(&["unchanged", "no debug break found"]);
    assert_eq!(project.read("out.spv"), input.bytes());
}

#[test]
fn either_byte_order_is_kept() {
    let project = Project::new();
    let little = with_break(&project, "k.comp");
    let swapped = |shader: &Shader| Vec::from_iter(shader.words().into_iter().map(u32::swap_bytes));
    let big = project.write_words("big.spv", &swapped(&little));
    for input in [&little, &big] {
        let outcome = project.cli(&[input.name(), "out.spv", "--checks", "none"]);
        outcome
            .expect_status(0)
            .expect_stderr(&["debug breaks were not looked for"]);
        assert_eq!(project.read("out.spv"), input.bytes());
    }
    assert_eq!(
        big.instrument(&[]).words(),
        swapped(&little.instrument(&[]))
    );
}

#[test]
fn check_lists_add_up_and_skips_are_taken_out() {
    let project = Project::new();
    let input = with_break(&project, "k.comp");
    let has_break = |args: &[&str]| input.instrument(args).bytes() != input.bytes();
    assert!(!has_break(&["--checks", "vertex-fetch"]));
    assert!(has_break(&["--checks", "vertex-fetch,debug-break"]));
    assert!(has_break(&[
        "--checks",
        "debug-break",
        "--checks",
        "vertex-fetch"
    ]));
    assert!(has_break(&["--skip", "printf"]));
    assert!(!has_break(&["--skip", "printf,debug-break"]));
}

#[test]
fn set_and_slot_reach_the_module() {
    let project = Project::new();
    let output = with_break(&project, "k.comp").instrument(&["--set", "2", "--slot", "20"]);
    assert!(output.validate().disassemble().contains("DescriptorSet 2"));
    assert_eq!(output.manifest()["set"], 2);
    assert_eq!(output.manifest()["entry_points"][0]["slot"], 20);
}

#[test]
fn entry_chooses_among_entry_points() {
    let project = Project::new();
    let source = "
        @vertex fn near(@location(0) p: vec4f) -> @builtin(position) vec4f { return p; }
        @vertex fn far(@location(1) p: vec4f) -> @builtin(position) vec4f { return p; }";
    let manifest = project
        .wgsl("two.wgsl", source)
        .instrument(&["--entry", "far"])
        .manifest();
    assert_eq!(manifest["entry_points"].as_array().map(Vec::len), Some(1));
    assert_eq!(manifest["entry_points"][0]["name"], "far");
}

#[test]
fn the_manifest_goes_where_it_is_told() {
    let project = Project::new();
    with_break(&project, "k.comp");
    project
        .cli(&["k.comp.spv", "out.spv", "--manifest", "m.json"])
        .expect_status(0);
    assert_eq!(
        listing(&project, ""),
        ["k.comp", "k.comp.spv", "m.json", "out.spv"]
    );
}

#[test]
fn in_place_gives_the_same_module() {
    let project = Project::new();
    let input = with_break(&project, "k.comp");
    let expected = input.instrument(&[]).bytes();
    project.cli(&["k.comp.spv", "k.comp.spv"]).expect_status(0);
    assert_eq!(input.bytes(), expected);
}

#[test]
fn a_folder_takes_the_file_under_its_name() {
    let project = Project::new();
    project.write("größe 1.spv", with_break(&project, "k.comp").bytes());
    project.write("my out/keep", "");
    project.cli(&["größe 1.spv", "my out"]).expect_status(0);
    assert_eq!(
        listing(&project, "my out"),
        ["größe 1.spv", "größe 1.spv.json", "keep"]
    );
    project.cli(&["k.comp.spv", "new/"]).expect_status(0);
    assert_eq!(listing(&project, "new"), ["k.comp.spv", "k.comp.spv.json"]);
    project
        .cli(&["-", "new"])
        .expect_refusal(&["new: OUT must be a file"]);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_survive() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new();
    let mode = |name| {
        fs::metadata(project.path(name))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    let fresh = with_break(&project, "k.comp").instrument(&[]);
    assert_eq!(mode(fresh.name()), mode("k.comp"));

    fs::set_permissions(
        project.write("old.spv", "old"),
        Permissions::from_mode(0o640),
    )
    .unwrap();
    symlink("old.spv", project.path("link.spv")).unwrap();
    project.cli(&["k.comp.spv", "link.spv"]).expect_status(0);
    assert!(project.path("link.spv").is_symlink());
    assert_eq!(project.read("old.spv"), fresh.bytes());
    assert_eq!(mode("old.spv"), 0o640);
}
