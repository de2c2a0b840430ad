//! `device-address` on a real driver: planted bugs beside twins that stay just in bounds.

mod callbacks;
mod differential;
mod faults;
mod groups;
mod roots;
mod wild;

use spv_instrument_tests::{Build, Outcome, Project, extension, satisfied};

/// The builds that differ in how pointers travel.
const BUILDS: [Build; 3] = [Build::Plain, Build::DebugInfo, Build::Optimised];

/// `build`, or plain lines where the device cannot take the debug info of `Node`, which refers to
/// itself.
fn runnable(build: Build) -> Build {
    let need = || extension("VK_KHR_shader_relaxed_extended_instruction");
    if build == Build::DebugInfo && !satisfied(need()) {
        Build::Lines
    } else {
        build
    }
}

const GLSL_TYPES: &str = "#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Pair { uvec2 value; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
uvec2 plus(uvec2 address, uint bytes) {
    uint carry;
    address.x = uaddCarry(address.x, bytes, carry);
    address.y += carry;
    return address;
}
";

/// A compute shader that gets two pointers and a number, and gives `result`.
fn kernel(functions: &str, body: &str) -> String {
    format!(
        "{GLSL_TYPES}
layout(push_constant) uniform Push {{ Words p; Words q; int n; }};
layout(binding = 0) buffer Out {{ uint result; }};
{functions}
void main() {{ {body} }}"
    )
}

/// `a` holds 100 to 163 and `b`, which the harness puts right behind it, 200 to 263.
fn buffers() -> String {
    let words = |first: u32| (first..first + 64).collect::<Vec<_>>();
    format!(
        "[buffers]
a = {{ u32 = {:?} }}
b = {{ u32 = {:?} }}
short = {{ u32 = [1, 2, 3] }}
old = {{ size = 4096 }}
out = {{ size = 4 }}
",
        words(100),
        words(200)
    )
}

fn at(buffer: &str, offset: i64) -> String {
    format!("{{ address = '{buffer}', offset = {offset} }}")
}

/// A step that runs a [`kernel`] with `p` and `n`, and with `q` at `b`.
fn step(shader: &str, p: &str, n: i32, expect: &str) -> String {
    format!(
        "[[step]]
shaders = ['{shader}']
push_constants = [{p}, {{ address = 'b' }}, {{ i32 = [{n}] }}]
bindings = [{{ binding = 0, buffer = 'out' }}]
dispatch = [1, 1, 1]
expect = [{expect}]
"
    )
}

fn result(value: u32) -> String {
    format!("{{ buffer = 'out', u32 = [{value}] }}")
}

fn fault(message: &str) -> String {
    format!("{{ check = 'device-address', message = '{message}', count = 1 }}")
}

/// Runs steps over [`buffers`]. They must meet their expectations, and find nothing else.
#[track_caller]
fn run(project: &Project, steps: &str) -> Outcome {
    let outcome = project.run_scenario(&(buffers() + steps));
    outcome.expect_status(0);
    outcome
}

/// What an access that leaves its buffer for a live neighbour must report.
fn warning() -> String {
    "{ check = 'device-address', severity = 'warning', message = 'lands in another', count = 1 }"
        .to_owned()
}

/// Ends the test where the device cannot run [`GLSL_TYPES`].
macro_rules! require_addresses {
    () => {
        spv_instrument_tests::require!(spv_instrument_tests::feature("bufferDeviceAddress"));
        spv_instrument_tests::require!(spv_instrument_tests::feature("shaderInt64"));
    };
}
use require_addresses;
