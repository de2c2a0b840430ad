//! The Python wheel, installed as pip's users would.

use std::fs;

use spv_instrument_tests::{Outcome, Project, require, xtask};

use crate::c_interface::program;

#[test]
fn exec_from_a_new_virtual_environment_finds_a_planted_bug() {
    require!(program("python3"));
    let project = Project::new();
    Outcome::of(
        xtask()
            .args(["dist", "--debug", "--out"])
            .arg(project.path("dist")),
    )
    .expect_status(0);
    let mut files = fs::read_dir(project.path("dist"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let wheel = files
        .find(|file| file.extension() == Some("whl".as_ref()))
        .unwrap();
    Outcome::of(project.tool("python3").args(["-m", "venv", "venv"])).expect_status(0);
    let pip = || project.tool(project.path("venv/bin/pip"));
    Outcome::of(pip().args(["install", "--no-index"]).arg(wheel)).expect_status(0);

    let source = "#version 450
        #extension GL_GOOGLE_include_directive : require
        #include \"spv_instrument.glsl\"
        layout(binding = 0) buffer Data { uint data[]; };
        void main() { data[gl_WorkGroupID.x] = 1; }";
    project.write("k.comp", source);
    let cli = project.path("venv/bin/spv-instrument");
    let exec = |groups: u32| {
        let scenario = format!(
            "include = 'venv/include'\nbuffers.data.size = 16\n[[step]]\nshaders = ['k.comp']\n\
             bindings = [{{ binding = 0, buffer = 'data' }}]\ndispatch = [{groups}]"
        );
        project.write("k.toml", scenario);
        Outcome::of(
            project
                .tool(&cli)
                .args(["exec", "--"])
                .arg(&cli)
                .args(["run", "k.toml", "--checks", "none"]),
        )
    };
    exec(4).expect_status(0);
    exec(5)
        .expect_status(1)
        .expect_stderr(&["error[buffer-bounds]", "k.comp:5"]);

    Outcome::of(pip().args(["uninstall", "--yes", "spv-instrument"])).expect_status(0);
    assert!(
        !cli.exists()
            && !project
                .path("venv/lib/libVkLayer_SPV_instrument.so")
                .exists()
    );
}
