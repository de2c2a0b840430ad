//! Runs the scenarios in tests/data/scenarios under Khronos core and synchronization validation.

use std::process::Command;

use spv_instrument_tests::{Outcome, Project, repository, satisfied};

/// The layer prints to the workers' standard output, which `run` passes to standard error.
fn validated(command: &mut Command) -> Outcome {
    let settings = [
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_VALIDATE_SYNC", "1"),
        ("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1"),
        ("VK_LAYER_REPORT_FLAGS", "error,warn"),
        // How the releases of 2022 and 2023 spell it.
        ("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true"),
    ];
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
            .arg("--compare"),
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
            summary["passed"] == 1 && outcome.stderr.is_empty(),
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
    overruns rays resolve targets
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
    let feedback = "layout(binding = 0, rgba8) uniform image2D same; void main() { color = vec4(1); imageStore(same, ivec2(0), color); }";
    run(feedback, "bindings = { binding = 0, image = 'a' }").expect_stderr(&["SYNC-HAZARD"]);
}
