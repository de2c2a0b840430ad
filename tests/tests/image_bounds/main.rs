//! `image-bounds`, and `buffer-bounds` on texel buffers: planted bugs beside twins that stay just in
//! bounds, on a real driver.

mod images;
mod options;
mod texel_buffers;

use spv_instrument_tests::{Build, Outcome, Project};

const BUILDS: [Build; 3] = [Build::Plain, Build::DebugInfo, Build::Optimised];

/// Every texel of an image holds 7.
const RESOURCES: &str = "checks = ['default', 'image-bounds']
[buffers]
out = { size = 4 }
words = { u32 = [1, 2, 3, 4, 5, 6] }
[images]
line = { format = 'R32_UINT', size = [5], clear = [7] }
flat = { format = 'R32_UINT', size = [8, 4], levels = 3, clear = [7] }
small = { format = 'R32_UINT', size = [2, 2], clear = [7] }
stack = { format = 'R32_UINT', size = [4, 4], layers = 3, clear = [7] }
volume = { format = 'R32_UINT', size = [4, 3, 2], clear = [7] }
cube = { format = 'R32_UINT', size = [4, 4], cube = true, clear = [7] }
cubes = { format = 'R32_UINT', size = [4, 4], cube = true, layers = 12, clear = [7] }
";

/// A compute shader that gets the numbers `n`, and gives `result`.
fn kernel(declaration: &str, body: &str) -> String {
    format!(
        "#version 460
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_nonuniform_qualifier : require
layout(push_constant) uniform Push {{ ivec4 n; }};
layout(binding = 0) buffer Out {{ uint result; }};
{declaration}
void main() {{ {body} }}"
    )
}

/// A step that binds `resource` at binding 1.
fn step(shader: &str, resource: &str, n: [i32; 4], expect: &str) -> String {
    format!(
        "[[step]]
shaders = ['{shader}']
push_constants = {{ i32 = {n:?} }}
bindings = [{{ binding = 0, buffer = 'out' }}, {{ binding = 1, {resource} }}]
dispatch = [1, 1, 1]
expect = [{expect}]
"
    )
}

/// Numbers with which a shader stays just in bounds and gives `result`, and numbers with which it
/// does not, each with its headline.
struct Twins<'a> {
    resource: &'a str,
    inside: [i32; 4],
    result: u32,
    outside: &'a [([i32; 4], &'a str)],
}

impl Twins<'_> {
    fn steps(&self, shader: &str, check: &str) -> String {
        let result = |value: u32| format!("{{ buffer = 'out', u32 = [{value}] }}");
        let silent = format!(
            "{}, {{ check = '{check}', count = 0 }}",
            result(self.result)
        );
        let bugs = self.outside.iter().map(|&(n, message)| {
            let found = format!(
                "{{ check = '{check}', message = '{message}' }}, {{ check = '{check}', count = 1 }}"
            );
            step(shader, self.resource, n, &format!("{found}, {}", result(0)))
        });
        step(shader, self.resource, self.inside, &silent) + &bugs.collect::<String>()
    }
}

/// Runs steps over [`RESOURCES`]. They must meet their expectations.
#[track_caller]
fn run(project: &Project, steps: &str) -> Outcome {
    let outcome = project.run_scenario(&format!("{RESOURCES}{steps}"));
    outcome.expect_status(0);
    outcome
}

/// Runs each declaration and body in each build.
#[track_caller]
fn run_glsl(check: &str, cases: &[(&str, &str, Twins<'_>)]) {
    for build in BUILDS {
        let (project, mut steps) = (Project::new(), String::new());
        for (number, (declaration, body, twins)) in cases.iter().enumerate() {
            let shader =
                project.glsl_as(build, &format!("{number}.comp"), &kernel(declaration, body));
            shader
                .instrument(&["--checks", "default,image-bounds"])
                .validate();
            steps += &twins.steps(shader.name(), check);
        }
        run(&project, &steps);
    }
}
