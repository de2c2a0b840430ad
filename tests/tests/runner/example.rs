//! examples/game, run by its own workflow's command.

use std::fs;

use spv_instrument_tests::{Project, repository};

#[test]
fn the_workflow_passes_and_then_points_at_a_planted_overrun() {
    let (project, example) = (Project::new(), repository().join("examples/game"));
    for folder in ["shaders", "tests", "textures"] {
        for file in fs::read_dir(example.join(folder))
            .unwrap()
            .map(Result::unwrap)
        {
            project.write(
                &format!("{folder}/{}", file.file_name().display()),
                fs::read(file.path()).unwrap(),
            );
        }
    }
    let workflow = fs::read_to_string(example.join(".github/workflows/shaders.yml")).unwrap();
    let command = workflow
        .lines()
        .find_map(|line| line.trim().strip_prefix("run: spv-instrument "))
        .unwrap();
    let args: Vec<_> = command.split(' ').collect();
    project
        .cli(&args)
        .expect_status(0)
        .expect_stdout(&["2 passed"]);

    let shader = "shaders/particles.comp";
    project.write(
        shader,
        project.read_text(shader).replace("i >= count", "i > count"),
    );
    project.cli(&args).expect_status(1).expect_stdout(&[
        "::error file=shaders/particles.comp,line=22,title=buffer-bounds::",
        "1 passed; 1 failed",
    ]);
}
