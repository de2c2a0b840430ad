//! Bad input is refused at its line and column, and untidy input is not.

use spv_instrument_tests::{current_tools, satisfied};

use crate::{sum_step, summing};

/// Text of the good scenario, what replaces it, the place of the mistake and a part of its message.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, &str, &str)] = &[
    ("dispatch", "dispach", "6:1", "unknown key `dispach`; expected one of `name`"),
    ("[1, 1, 1]", "[1, 'x', 1]", "6:16", "expected a whole number that fits u32, found \"x\""),
    ("[1, 1, 1]", "[1, 1, 1, 1]", "6:12", "expected 1 to 3 numbers"),
    ("[1, 1, 1]", "[1, 1, 1]\ndraw = 3", "7:8", "`draw` cannot go with `dispatch`"),
    ("dispatch = [1, 1, 1]", "draw = 3", "4:12", "no entry point that vkCmdDraw can run; it has `main` (compute)"),
    ("dispatch = [1, 1, 1]", "", "3:1", "expected one of `draw`, `dispatch`"),
    ("dispatch = ", "dispatch =\u{a0}", "6:12", "invisible character U+00A0"),
    ("size = 256 }", "size = 256 ]", "2:21", "expected"),
    ("size = 256", "u8 = [1, 256]", "2:19", "expected a value that fits u8, found 256"),
    ("size = 256", "u32 = [1, 2], size = 4", "2:31", "the data takes 8 bytes"),
    ("size = 256", "size = 0", "2:8", "at least one byte"),
    ("size = 256", "size = 1099511627776", "2:8", "limit of 1024 MiB"),
    ("size = 256", "u64 = 1, repeat = 9223372036854775807", "2:8", "limit of 1024 MiB"),
    ("size = 256 }", "size = 1000000000 }\nmore = { size = 1000000000 }", "3:8", "limit of 1024 MiB"),
    ("size = 256", "file = 'none.bin'", "2:17", "cannot read none.bin"),
    ("[buffers]", "images.a = { size = [65536, 65536, 65536] }\n[buffers]", "1:12", "limit of 1024 MiB"),
    ("[buffers]", "images.a = { size = [1], format = 'RGB' }\n[buffers]", "1:35", "expected a Vulkan format"),
    ("[buffers]", "images.a = { size = [1], u8 = [1, 2, 3, 4, 5] }\n[buffers]", "1:12", "the image holds 4"),
    ("[buffers]", "format = 2\nnews = 1\n[buffers]", "1:10", "upgrade spv-instrument"),
    ("[buffers]", "requires = 'shaderInt65'\n[buffers]", "1:12", "expected a Vulkan feature"),
    ("binding = 0", "binding = 1", "3:1", "a binding is missing: sum.comp.spv uses set 0, binding 0 (`Sums`) as a storage buffer"),
    ("buffer = 'sums'", "buffer = 'sum'", "5:46", "[buffers] has no `sum`; expected `sums`"),
    ("buffer = 'sums'", "sampler = 'linear'", "5:13", "as a storage buffer, which this is not"),
    ("buffer = 'sums'", "buffer = 'sums', range = 257", "5:46", "do not fit this buffer of 256 bytes"),
    ("buffer = 'sums'", "sampler = 'linear', level = 1", "5:65", "`level` has no meaning without `image`"),
    ("[buffers]", "images.a = { file = 'a.png', repeat = 2 }\n[buffers]", "1:39", "`repeat` has no meaning with a PNG"),
    ("dispatch", "expect = { color = 1, repeat = 2 }\ndispatch", "6:32", "`repeat` has no meaning with `color`"),
    ("dispatch", "entry = ['main', 'mian']\ndispatch", "4:12", "no entry point named `mian`"),
    ("dispatch", "free = 'sums'\ndispatch", "5:46", "has been freed"),
    ("dispatch", "specialization = { N = 1 }\ndispatch", "6:20", "no specialization constant `N`"),
    ("dispatch", "expect = { check = 'bounds' }\ndispatch", "6:20", "unknown check \"bounds\""),
    ("dispatch", "expect = { buffer = 'sums', u32 = [] }\ndispatch", "6:35", "at least one value"),
    ("dispatch", "expect = { buffer = 'sums', u8 = 0, repeat = 257 }\ndispatch", "6:21", "do not fit"),
    ("dispatch", "expect = { color = 1 }\ndispatch", "6:10", "no colour target"),
    ("sum.comp.spv", "none.spv", "4:12", "cannot read none.spv"),
    ("sum.comp.spv", "text.spv", "4:12", "text.spv: "),
    ("sum.comp.spv", "cut.spv", "4:12", "cut.spv: "),
];

#[test]
fn each_mistake_is_shown_where_it_is() {
    let project = summing();
    project.write("text.spv", project.read("sum.comp"));
    project.write("cut.spv", &project.read("sum.comp.spv")[..102]);
    for (index, (good, bad, ..)) in MISTAKES.iter().enumerate() {
        project.write(
            &format!("{index:02}.toml"),
            sum_step("sum.comp.spv", "").replace(good, bad),
        );
    }
    let outcome = project.cli(&["run", ".", "--format", "json"]);
    let failures = outcome
        .expect_refusal(&["00.toml:6:1", "6 | dispach = [1, 1, 1]"])
        .of_kind("failure");
    assert_eq!(failures.len(), MISTAKES.len(), "{outcome}");
    for (failure, (_, bad, place, text)) in failures.iter().zip(MISTAKES) {
        let found = format!(
            "{}:{}",
            failure["source"]["line"], failure["source"]["column"]
        );
        assert!(
            found == *place && failure["message"].as_str().unwrap().contains(text),
            "{bad}: {failure}"
        );
    }
}

#[test]
fn a_draw_that_lacks_an_attribute_or_an_index_is_refused() {
    let project = summing();
    project.write(
        "a.vert",
        "#version 450\nlayout(location = 2) in vec4 place;\nvoid main() { gl_Position = place; }",
    );
    let run = |draw: &str| {
        project.run_scenario(&format!(
            "buffers.i = {{ u16 = [0, 1] }}\n[[step]]\nshaders = 'a.vert'\ndraw = {draw}"
        ))
    };
    run("3").expect_refusal(&["reads location 2 (`place`)"]);
    run("{ indices = 'i', count = 3 }")
        .expect_refusal(&["reads 3 indices, but the index buffer holds 2"]);
}

#[test]
fn a_file_that_is_no_scenario_is_named() {
    let project = summing();
    project.write("empty.toml", "");
    project.write("wide.toml", [0xff, 0xfe, b'[', 0]);
    project.write(
        "deep.toml",
        format!("buffers.a.u8 = {}", "[".repeat(100_000)),
    );
    let outcome = project.cli(&["run", "empty.toml", "wide.toml", "deep.toml"]);
    outcome.expect_refusal(&[
        "at least one [[step]]",
        "wide.toml is not UTF-8",
        "deep.toml:1:",
    ]);
    project
        .cli(&["run", "none.toml"])
        .expect_refusal(&["none.toml"]);
}

#[test]
fn a_scenario_saved_on_windows_gives_the_same_result() {
    let project = summing();
    let rest =
        "expect = [{ check = 'debug-break', line = 9 }, { buffer = 'sums', u32 = [0, 2] }]\n";
    let clean = project.run_scenario(&sum_step("sum.comp", rest));
    project.write(
        "mes shaders/größe.comp",
        project.read_text("sum.comp").replace('\n', "\r\n"),
    );
    let scenario = sum_step(r"..\mes shaders\größe.comp", rest).replace('\n', "\r\n");
    project.write("テスト 1/a b.toml", format!("\u{feff}{scenario}"));
    let saved = project.cli(&["run", "テスト 1", "--format", "json"]);
    let file = &saved.expect_status(1).findings()[0]["source"]["file"];
    // Debian 12's glslang garbles a name that is not ASCII.
    if satisfied(current_tools()) {
        assert_eq!(file, "mes shaders/größe.comp");
    }
    for (clean, saved) in clean.lines().iter().zip(&saved.lines()).take(2) {
        for field in ["/message", "/source/line", "/source/column", "/source/text"] {
            assert_eq!(clean.pointer(field), saved.pointer(field));
        }
    }
}
