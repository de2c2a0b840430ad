//! Breakpoints, values, printf, aborts and coverage, on a device.

mod abort;
mod batches;
mod breakpoints;
mod coverage;
mod exits;
mod includes;
mod printf;
mod values;
mod walkthrough;

use spv_instrument_tests::{Outcome, Project, messages};

/// What instruments the shaders and reads their results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Host {
    Harness,
    /// The layer, with the harness as an application that checks nothing itself.
    Layer,
}

impl Host {
    const BOTH: [Self; 2] = [Self::Harness, Self::Layer];

    /// The command index of a step's one command. The layer sees a command buffer for each step.
    fn index_of_step(self, step: u64) -> u64 {
        if self == Self::Harness { step } else { 0 }
    }

    /// Runs a scenario. The outcome's standard output is the host's JSON report.
    #[track_caller]
    fn run(self, project: &Project, scenario: &str, args: &[&str]) -> Outcome {
        match self {
            Self::Harness => project.run_scenario_with(scenario, args),
            Self::Layer => project.run_scenario_under_layer(scenario, args),
        }
    }
}

/// A scenario that dispatches `NAME.spv` with a zeroed buffer `out` at binding 0.
fn dispatch(name: &str, groups: u32) -> String {
    format!("[buffers]\nout = {{ size = 4096 }}\n{}", step(name, groups))
}

fn step(name: &str, groups: u32) -> String {
    format!(
        "[[step]]\nshaders = ['{name}.spv']\ndispatch = [{groups}]\n\
         bindings = [{{ binding = 0, buffer = 'out' }}]\n"
    )
}

/// A scenario that covers 8 by 8 pixels with one triangle, shaded by `NAME.spv`.
fn draw(project: &Project, name: &str) -> String {
    let source = "#version 450
        void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }";
    project.glsl("cover.vert", source);
    format!(
        "[[step]]\nshaders = ['cover.vert.spv', '{name}.spv']\ndraw = {{ count = 3 }}\nsize = [8, 8]\n"
    )
}

/// A compute shader of 8 invocations a group. `code` starts on line 11, and has the buffer `o`.
fn kernel(extensions: &[&str], code: &str) -> String {
    let mut head = vec!["#version 450".to_owned()];
    head.extend(
        extensions
            .iter()
            .map(|name| format!("#extension GL_EXT_{name} : require")),
    );
    head.push("layout(local_size_x = 8) in;".to_owned());
    head.push("layout(binding = 0) buffer Out { uint o[]; };".to_owned());
    head.resize(10, String::new());
    format!("{}\n{code}", head.join("\n"))
}

/// The number of the line of `code` that ends in the comment `// NAME`.
fn line_of(code: &str, name: &str) -> u32 {
    let comment = format!("// {name}");
    let index = code.lines().position(|line| line.ends_with(&comment));
    index.unwrap_or_else(|| panic!("no line is marked {name}")) as u32 + 1
}
