//! `spv-instrument info`.

mod calls;
mod costs;
mod disassembly;
mod entry_points;

use spv_instrument_tests::{Outcome, Project, Shader};

#[track_caller]
fn info(project: &Project, shader: &Shader<'_>, args: &[&str]) -> Outcome {
    project
        .cli(&[&["info", shader.name()], args].concat())
        .expect_status(0)
        .clone()
}

#[track_caller]
fn json(project: &Project, shader: &Shader<'_>, args: &[&str]) -> Outcome {
    info(project, shader, &[args, &["--format", "json"]].concat())
}
