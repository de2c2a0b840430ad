//! The bugs that show only on another vendor's GPU, each beside a correct twin.

mod barrier_model;
mod barriers;
mod derivatives;
mod loops;
mod non_uniform;
mod unset;
mod unset_model;

/// It covers the viewport, and gives the fragment shader `uv` from 0 to 1.
const COVER: (&str, &str) = (
    "cover.vert",
    "layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
        gl_Position = vec4(uv * 2 - 1, 0, 1);
    }",
);

const OUT: &str = "buffers.out = { size = 1024 }";
const DISPATCH: &str = "dispatch = 1\nbindings = [{ binding = 0, buffer = 'out' }]";

/// A kernel with the buffer `result`, the push constant `n` and its local index `id`. `code` starts on line 6.
fn kernel(size: u32, code: &str) -> String {
    format!(
        "layout(local_size_x = {size}) in;
        layout(binding = 0) buffer Out {{ uint result[]; }};
        layout(push_constant) uniform Push {{ uint n; }};
        #define id gl_LocalInvocationIndex
        {code}"
    )
}

fn push(n: u32) -> String {
    format!("push_constants = {{ u32 = {n} }}")
}
