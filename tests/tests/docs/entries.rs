//! Each bug that `explain` shows gives the finding beside it, and its fix is silent. The README's
//! comparison comes from running the same bugs under GPU-AV.

use std::fs;

use spv_instrument_report::Check;
use spv_instrument_tests::{Outcome, Project, current_tools, repository, require};

use crate::expect_none;

const DATA: &str = "{ binding = 0, buffer = 'data' }";
const PRELUDE: &str = "#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_ray_query : enable
#include \"spv_instrument.glsl\"
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 0) buffer Values { float values[]; };
layout(binding = 1) uniform sampler2D textures[];
layout(binding = 2) uniform sampler2D picture;
";
const WORKGROUP: &str =
    "layout(local_size_x = 8) in;\nshared uint tile[8];\n#define id gl_GlobalInvocationID.x\n";

struct Entry {
    check: Check,
    diff: String,
    headline: String,
}

fn entries() -> Vec<Entry> {
    let text = fs::read_to_string(repository().join("crates/cli/checks-by-example.md")).unwrap();
    let entry = |section: &str| {
        let block = |language| {
            Some(
                section
                    .split_once(&format!("```{language}\n"))?
                    .1
                    .split_once("```")?
                    .0
                    .to_owned(),
            )
        };
        Some(Entry {
            check: section.lines().next()?.parse().ok()?,
            diff: block("diff")?,
            headline: block("text")?.trim().to_owned(),
        })
    };
    text.split("\n## ").filter_map(entry).collect()
}

impl Entry {
    /// Writes `a.toml` around the snippet, without the lines that start with `dropped`.
    fn project(&self, dropped: char) -> Project {
        let lines = self.diff.lines().filter(|line| !line.starts_with(dropped));
        let mut body: String = lines.map(|line| format!("{}\n", &line[1..])).collect();
        let mut file = ("a.comp", WORKGROUP.to_owned());
        let (mut words, mut count, mut rest) =
            (8, "", "shaders = 'a.comp'\ndispatch = 1\n".to_owned());
        let mut scene = "";
        match self.check {
            Check::BufferBounds => words = 7,
            Check::Descriptor | Check::DescriptorIndex => {
                count = if self.check == Check::Descriptor {
                    ", count = 4"
                } else {
                    ""
                };
                file.1 += "layout(push_constant) uniform Push { uint material; };\n";
                rest += "push_constants.fields.material = 2";
            }
            Check::DeviceAddress => {
                words = 7;
                file.1 += "layout(buffer_reference) buffer Words { uint words[]; };\nlayout(push_constant) uniform Push { Words target; };\n";
                rest += "push_constants.fields.target = 'data'";
            }
            Check::RayArgs => {
                file.1 += "layout(binding = 3) uniform accelerationStructureEXT scene;\n";
                scene = ", { binding = 3, acceleration_structure = 'scene' }";
            }
            Check::MeshOutput => {
                file = (
                    "a.mesh",
                    format!(
                        "#extension GL_EXT_mesh_shader : require\n{WORKGROUP}layout(triangles, max_vertices = 8, max_primitives = 1) out;\n"
                    ),
                );
                rest = "shaders = 'a.mesh'\ndraw_mesh = 1".to_owned();
            }
            Check::DivergentDerivative => {
                file = (
                    "a.frag",
                    "layout(location = 0) out vec4 color;\n".to_owned(),
                );
                rest = "shaders = ['a.vert', 'a.frag']\nvertex_data.at = [-1, -1, 3, -1, -1, 3]\nsize = [8, 8]\ndraw = 3".to_owned();
            }
            Check::VertexFetch => {
                let vertices = std::mem::take(&mut body)
                    .split(", ")
                    .nth(1)
                    .unwrap()
                    .to_owned();
                rest = format!("{POINTS}draw = {vertices}");
            }
            Check::IndirectArgs => {
                body = format!("if (id > 0) return;\ndata[1] = 1;\n{body}");
                rest += &format!(
                    "[[step]]\n{POINTS}draw = {{ indirect = 'data', indices = 'indices' }}"
                );
            }
            _ => {}
        }
        let structure = if scene.is_empty() {
            ""
        } else {
            "acceleration_structures.scene.triangles = [0, 0, 1, 1, 0, 1, 0, 1, 1]"
        };
        let project = Project::new();
        project.write(
            "spv_instrument.glsl",
            fs::read(repository().join("include/spv_instrument.glsl")).unwrap(),
        );
        project.write("a.vert", "#version 460\nlayout(location = 0) in vec2 at;\nvoid main() { gl_Position = vec4(at, 0, 1); gl_PointSize = 1; }");
        project.write(
            file.0,
            format!("{PRELUDE}{}void main() {{\n{body}}}\n", file.1),
        );
        project.write("a.toml", format!("buffers.indices.u16 = [0, 1, 2, 2, 1, 3]\nbuffers.data.size = {}\nimages.i = {{ size = [8, 8], levels = 2 }}\n{structure}\n[[step]]
            bindings = [{DATA}, {{ binding = 1, images = ['i', 'i']{count} }}, {{ binding = 2, image = 'i' }}{scene}]\n{rest}", 4 * words));
        project
    }
}

const POINTS: &str =
    "shaders = 'a.vert'\ntopology = 'point-list'\nvertex_data.at = [0, 0, 0, 0, 0, 0, 0, 0]\n";

/// Which invocation fails first is the driver's choice.
fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}

#[test]
fn every_check_is_explained() {
    for check in Check::ALL {
        Project::new()
            .cli(&["explain", check.name()])
            .expect_status(0)
            .expect_stdout(&[check.name(), "Cost: "]);
    }
    Project::new()
        .cli(&["explain", "bounds"])
        .expect_refusal(&["buffer-bounds"]);
    assert_eq!(entries().len(), Check::ALL.len() - 3);
}

#[test]
fn each_bug_is_found_as_shown_and_each_fix_is_silent() {
    require!(current_tools());
    let fault = |entry: Entry| {
        // Lavapipe ends a loop by itself before the default budget.
        let options = [
            "run",
            "a.toml",
            "--loop-budget=1000",
            "--checks",
            &format!("default,{}", entry.check),
        ];
        let [bug, fix] = ['+', '-'].map(|dropped| entry.project(dropped).cli(&options));
        let printed = format!("{}{}", bug.stdout, bug.stderr);
        let is_found = printed
            .lines()
            .any(|line| without_digits(line) == without_digits(&entry.headline))
            && printed.contains(&format!("explain {}", entry.check));
        let is_right = is_found && fix.status == Some(0) && !fix.stdout.contains("warning")
            || bug.stdout.contains("1 skipped");
        (!is_right).then(|| format!("{}: the bug gave {bug}\nthe fix gave {fix}", entry.check))
    };
    expect_none(entries().into_iter().filter_map(fault));
}

#[test]
fn gpu_av_finds_what_the_readme_says() {
    require!(current_tools());
    let reports = |entry: &Entry| {
        let project = entry.project('+');
        let mut command = project.command();
        command
            .args(["run", "a.toml", "--checks=none", "--timeout=10"])
            .envs([
                ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
                ("VK_LAYER_GPUAV_ENABLE", "1"),
                ("VK_LAYER_GPUAV_SAFE_MODE", "1"),
                ("VK_LAYER_REPORT_FLAGS", "error,warn"),
                ("VK_LAYER_LOG_FILENAME", "log.txt"),
            ]);
        Outcome::of(&mut command);
        project.read_text("log.txt").contains("[ VUID-")
    };
    let found = Vec::from_iter(
        entries()
            .into_iter()
            .filter(reports)
            .map(|entry| entry.check.name()),
    );
    assert_eq!(
        found,
        [
            "buffer-bounds",
            "descriptor-index",
            "descriptor",
            "indirect-args",
            "ray-args",
            "device-address"
        ]
    );
}
