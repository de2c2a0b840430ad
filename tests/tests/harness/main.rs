//! The harness: what scenarios can express, what they refuse, and that its Vulkan calls are valid.

mod devices;
mod expectations;
mod instrumented;
mod limits;
mod mistakes;
mod names;
mod routes;
mod scenarios;
mod sources;
mod starter;

use spv_instrument_tests::{GLSL_DEBUG_BREAK, Project};

/// A project with `sum.comp`, whose invocation 2 breaks on line 9.
fn summing() -> Project {
    let project = Project::new();
    let source = format!(
        "#version 450\n{GLSL_DEBUG_BREAK}
layout(local_size_x = 4) in;
layout(binding = 0) buffer Sums {{ uint sums[]; }};
void main() {{
    uint i = gl_GlobalInvocationID.x;
    sums[i] = i * (i + 1) / 2;
    if (i == 2) debugBreak();
}}"
    );
    project.glsl("sum.comp", &source);
    project
}

/// A scenario that runs `shader` over the buffer `sums`, with `rest` from line 7 on.
fn sum_step(shader: &str, rest: &str) -> String {
    format!(
        "[buffers]\nsums = {{ size = 256 }}\n[[step]]\nshaders = ['{shader}']\n\
         bindings = [{{ set = 0, binding = 0, buffer = 'sums' }}]\ndispatch = [1, 1, 1]\n{rest}"
    )
}
