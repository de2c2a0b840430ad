//! `init` writes scenarios that run as they stand.

use spv_instrument_tests::{Project, extension, feature, repository, require};

/// Gives the scenario, which must pass from another folder.
fn starts(folder: &str, shaders: &[&str]) -> String {
    let project = Project::new();
    let names: Vec<_> = shaders
        .iter()
        .map(|shader| format!("my shaders/{shader}"))
        .collect();
    for (shader, name) in shaders.iter().zip(&names) {
        project.write(
            name,
            std::fs::read(repository().join(folder).join(shader)).unwrap(),
        );
    }
    project.write("tests/.keep", "");
    let args: Vec<_> = ["init", "-o", "tests/a.toml"]
        .into_iter()
        .chain(names.iter().map(String::as_str))
        .collect();
    project.cli(&args).expect_status(0);
    project
        .cli(&["run", "tests", "--format", "json"])
        .expect_clean()
        .expect_stdout(&["\"passed\":1"]);
    project
        .cli(&args)
        .expect_refusal(&["tests/a.toml already exists"]);
    project.read_text("tests/a.toml")
}

const SHADERS: &str = "tests/data/scenarios/shaders";

#[test]
fn a_draw_and_a_kernel() {
    let scenario = starts(
        "examples/game/shaders",
        &["crate.vert", "crate.frag", "particles.comp"],
    );
    for part in [
        "particles = { length = 64, all = { position = [0, 0, 0], life = 1,",
        "dead_count = 0",
        "push_constants = { fields = { seconds = 1, count = 64 } }",
        "vertex_data.position = [[-1, -1, 0],",
        "../my shaders/crate.vert",
    ] {
        assert!(scenario.contains(part), "{scenario}");
    }
}

#[test]
fn a_started_draw_covers_its_fragment_shader() {
    let project = Project::new();
    let shaders = ["crate.vert", "crate.frag"].map(|name| {
        repository()
            .join("examples/game/shaders")
            .join(name)
            .display()
            .to_string()
    });
    let scenario = project.cli(&["init", &shaders[0], &shaders[1]]).stdout;
    let findings = project
        .run_scenario_with(&scenario, &["--break", "exit"])
        .findings();
    assert!(
        findings
            .iter()
            .any(|finding| finding["stage"] == "fragment"),
        "{scenario}"
    );
}

#[test]
fn images_and_several_entry_points() {
    assert_eq!(
        starts(SHADERS, &["images.comp", "all.wgsl"])
            .matches("[[step]]")
            .count(),
        4
    );
}

#[test]
fn descriptor_arrays_mesh_shaders_and_ray_queries() {
    require!(
        feature("runtimeDescriptorArray"),
        extension("VK_EXT_mesh_shader"),
        extension("VK_KHR_ray_query")
    );
    starts(
        SHADERS,
        &[
            "arrays.comp",
            "one.task",
            "cover.mesh",
            "flat.frag",
            "query.comp",
        ],
    );
}

#[test]
fn a_pointer_gets_a_buffer() {
    let project = Project::new();
    let source = "#version 450\n#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Words { uint words[]; };
        layout(push_constant) uniform Push { uint first; Words target; };
        void main() { target.words[first] = 5; }";
    project.glsl("a.comp", source);
    let scenario = project.cli(&["init", "a.comp.spv"]).stdout;
    project
        .run_scenario(&format!(
            "{scenario}expect = {{ buffer = 'target', u32 = 5 }}"
        ))
        .expect_clean();
    project
        .cli(&["init", "none.spv"])
        .expect_refusal(&["none.spv"]);
}

#[test]
fn a_shared_specialization_id_is_offered_once() {
    let project = Project::new();
    let source = "#version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 0) const uint WIDTH = 1;
        layout(binding = 0) buffer Out { uint width; };
        void main() { width = WIDTH; }";
    project.write("wide.comp", source);
    let outcome = project.cli(&["init", "wide.comp"]);
    outcome.expect_stdout(&["# specialization = { 0 = ... }\n"]);
}
