//! Runs the scenarios in tests/data/scenarios under Khronos core and synchronization validation.

use std::process::Command;

use spv_instrument_tests::{
    DriverBug, Outcome, Project, current_tools, free_of, repository, require, satisfied,
};

/// The layer prints to the workers' standard output, which `run` passes to standard error.
fn validated(command: &mut Command) -> Outcome {
    let settings = [
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_VALIDATE_SYNC", "1"),
        ("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1"),
        ("VK_LAYER_REPORT_FLAGS", "error,warn"),
    ];
    // Debian 12's layer knows only this spelling, which later ones warn of.
    if current_tools().is_err() {
        command.env(
            "VK_LAYER_ENABLES",
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        );
    }
    Outcome::of(command.envs(settings).args(["--format", "json"]))
}

/// `--compare` makes the same calls with no shader instrumented.
fn passes_silently(name: &str) {
    let path = repository().join("tests/data/scenarios").join(name);
    let outcome = validated(
        Project::new()
            .command()
            .arg("run")
            .arg(path)
            .args(["--compare", "--allow-unchecked"]),
    );
    let summary = &outcome.expect_status(0).of_kind("summary")[0];
    let notices = outcome.of_kind("notice");
    let skip = notices
        .iter()
        .filter_map(|notice| notice["message"].as_str())
        .find(|message| message.contains("was skipped"));
    if satisfied(skip.map_or(Ok(()), |message| {
        Err(message.split_once("skipped: ").unwrap().1.to_owned())
    })) {
        assert!(
            summary["verdict"] == "passed" && outcome.stderr.is_empty(),
            "{outcome}"
        );
    }
}

macro_rules! scenarios {
    ($($name:ident)*) => {
        $(#[test] fn $name() { passes_silently(&concat!(stringify!($name), ".toml").replace('_', "-")); })*
    };
}

scenarios! {
    addresses constants data descriptor_arrays draw_extensions draws geometry images languages mesh
    overruns rays targets
}

#[test]
fn a_layer_resolves_into_the_same_layer() {
    require!(free_of(DriverBug::ResolvedLayer));
    let project = Project::new();
    for name in ["cover.vert", "flat.frag"] {
        let shader = repository().join("tests/data/scenarios/shaders").join(name);
        project.write(name, std::fs::read(shader).unwrap());
    }
    let scenario = "images.fine = { size = [4, 4], samples = 4, layers = 2 }
        images.resolved = { size = [4, 4], layers = 2 }
        [[step]]
        shaders = ['cover.vert', 'flat.frag']
        push_constants = { f32 = [0, 1, 0, 1] }
        color = { image = 'fine', layer = 1, resolve = 'resolved' }
        draw = 3
        expect = [{ layer = 0, color = [0, 0, 0, 0] }, { layer = 1, color = [0, 1, 0, 1] }]";
    project.write("a.toml", scenario);
    let outcome = validated(project.command().args(["run", "a.toml"]));
    assert!(outcome.expect_clean().stderr.is_empty(), "{outcome}");
}

/// The control: the same set-up does speak up about an invalid shader, and about a hazard.
#[test]
fn validation_is_really_active() {
    let project = Project::new();
    let cover = "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1); }";
    project.write("cover.vert", cover);
    let run = |fragment: &str, step: &str| {
        project.write(
            "a.frag",
            format!("#version 450\nlayout(location = 0) out vec4 color;\n{fragment}"),
        );
        let scenario = format!(
            "images.a = {{ size = [4, 4] }}\n[[step]]\nshaders = ['cover.vert', 'a.frag']\ncolor = 'a'\ndraw = 3\n{step}"
        );
        project.write("a.toml", scenario);
        validated(project.command().args(["run", "a.toml"]))
    };
    let unfed = "layout(location = 3) in vec4 unfed; void main() { color = unfed; }";
    run(unfed, "").expect_stderr(&["Validation Error"]);
    // Debian 12's layer does not see this hazard.
    require!(current_tools());
    let feedback = "layout(binding = 0, rgba8) uniform image2D same; void main() { color = vec4(1); imageStore(same, ivec2(0), color); }";
    run(feedback, "bindings = { binding = 0, image = 'a' }").expect_stderr(&["SYNC-HAZARD"]);
}

#[test]
fn a_table_of_mixed_image_types() {
    passes_silently("aliases.toml");
}
