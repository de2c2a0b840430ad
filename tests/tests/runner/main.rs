//! `run` as a test runner: folders, isolation, golden pictures, reports and suppressions.

mod example;
mod explanations;
mod files;
mod folders;
mod formats;
mod goldens;
mod isolation;
mod page;
mod selftest;
mod suppressions;
mod verdicts;

use spv_instrument_tests::Project;

/// Would be markup, a link or a second workflow command if any format took it for more than text.
const AWKWARD: &str = "<script>document.title='run'</script> ]]> & [a](b) 5%\n::error::no";

/// Writes past its buffer on line 6, and then divides by zero on line 7, when `count` is 5.
const FILL: &str = "#version 450
layout(binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint count; };
void main() {
    // <b>not bold</b>
    values[count - 1] = count;
    values[0] = 20 / (5 - count);
    if (count == 0)
        values[1] = 1;
}
";

fn fill(count: u32, rest: &str) -> String {
    format!(
        "buffers.values = {{ size = 16 }}\n[[step]]\nshaders = '../shaders/fill me.comp'\n\
         bindings = {{ binding = 0, buffer = 'values' }}\npush_constants = {{ u32 = {count} }}\ndispatch = 1\n{rest}"
    )
}

/// In `tests/`: `expected`, `good` and `skipped` pass or are skipped; `overrun` and `wrong` fail.
fn suite() -> Project {
    let project = Project::new();
    project.write("shaders/fill me.comp", FILL);
    project.write(
        "tests/expected.toml",
        fill(
            5,
            "expect = [{ check = 'buffer-bounds' }, { check = 'divide-by-zero' }]",
        ),
    );
    project.write(
        "tests/good.toml",
        fill(4, "expect = { buffer = 'values', u32 = [20, 0, 0, 4] }"),
    );
    project.write(
        "tests/overrun.toml",
        fill(
            5,
            &format!("name = {:?}", AWKWARD).replace("no\"", "no\\u001b\\uffff\""),
        ),
    );
    project.write(
        "tests/skipped.toml",
        format!("requires = 'VK_FUCHSIA_buffer_collection'\n{}", fill(4, "")),
    );
    project.write(
        "tests/wrong & co.toml",
        fill(4, "expect = { buffer = 'values', u32 = 21 }"),
    );
    project
}

/// Adds `tests/picture.toml`, which holds a gradient of this `red` against `tests/golden/a.png`.
fn add_picture(project: &Project, red: f32, options: &str) {
    let source = "#version 450\nlayout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0, rgba8) uniform image2D picture;
        void main() {
            vec2 at = gl_GlobalInvocationID.xy;
            imageStore(picture, ivec2(at), vec4(at.x < 2 ? RED : 0, at / 8, 1));
        }";
    project.write("shaders/picture.comp", source);
    let scenario = format!(
        "images.a = {{ size = [8, 8] }}\n[[step]]\nshaders = '../shaders/picture.comp'\ndefines = {{ RED = {red:?} }}\n\
         bindings = {{ binding = 0, image = 'a' }}\ndispatch = 1\nexpect = {{ image = 'a', golden = 'golden/a.png' {options} }}"
    );
    project.write("tests/picture.toml", scenario);
}
