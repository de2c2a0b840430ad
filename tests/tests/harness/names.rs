//! Data by the shader's own names, imported files, and robustness.

use spv_instrument_tests::{Project, messages};

const LIGHTS: &str = "#version 450
    #extension GL_EXT_buffer_reference : require
    struct Light { vec3 color; float power; mat2 turn; uint flags[2]; };
    layout(buffer_reference) buffer Extra { float gain; };
    layout(push_constant) uniform Push { uint index; Extra extra; };
    layout(binding = 0, std140) uniform Scene { Light lights[3]; };
    layout(binding = 1) buffer Out { uint count; Light copies[]; };
    void main() { copies[count++] = lights[index]; copies[0].power *= extra.gain; }";
const SCENARIO: &str = "[buffers]
scene.fields.lights = { all = { power = 2 }, 1 = { color = [1, 2, 3], turn = [[4, 5], [6, 7]], flags = [8, 9] } }
out.fields.copies = { length = 2 }
extra.fields.gain = 1.5
[[step]]
shaders = 'lights.comp'
bindings = [{ binding = 0, buffer = 'scene' }, { binding = 1, buffer = 'out' }]
push_constants.fields = { index = 1, extra = 'extra' }
dispatch = 1
";

fn lights() -> Project {
    let project = Project::new();
    project.write("lights.comp", LIGHTS);
    project
}

#[test]
fn fields_take_the_layout_of_each_block() {
    let expect = "expect = [
        { buffer = 'out', offset = 16, data = [{ f32 = [1, 2, 3, 3, 4, 5, 6, 7] }, { u32 = [8, 9] }] },
        { buffer = 'out', fields = { count = 1, copies = [{ color.z = 3, turn.1 = [6, 7] }, { power = 0 }] } },
    ]";
    lights()
        .run_scenario(&format!("{SCENARIO}{expect}"))
        .expect_clean();
}

#[test]
fn a_failed_expectation_names_its_field() {
    let outcome = lights().run_scenario(&format!(
        "{SCENARIO}expect = {{ buffer = 'out', fields.copies = [{{ color = [1, 2.5, 3] }}] }}"
    ));
    outcome
        .expect_status(1)
        .expect_stdout(&["copies[0].color.y", "2.5"]);
}

#[test]
fn a_wrong_field_is_refused_with_the_right_ones() {
    let project = lights();
    for (good, bad, message) in [
        (
            "power = 2",
            "powr = 2",
            "has no field `powr`; expected one of `color`",
        ),
        ("[8, 9]", "[8, 9, 10]", "has 2 elements, not 3"),
        ("[8, 9]", "[8, -9]", "fits u32"),
        (
            "{ length = 2 }",
            "{ all = { power = 1 } }",
            "`all` needs `length`",
        ),
        (
            "{ length = 2 }",
            "{ length = 4000000000 }",
            "limit of 1024 MiB",
        ),
        ("extra = 'extra'", "extra = 'none'", "has no `none`"),
    ] {
        let outcome = project.run_scenario(&SCENARIO.replace(good, bad));
        let failures = outcome.expect_status(2).of_kind("failure");
        assert!(messages(&failures)[0].contains(message), "{bad}: {outcome}");
    }
}

#[test]
fn slang_and_wgsl_have_names_too() {
    let project = Project::new();
    project.write("a.slang", "struct P { float3 at; uint age; float2x2 m; };
        RWStructuredBuffer<P> all;
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main() { all[1].age = uint(all[0].at.y); }");
    project.write(
        "a.wgsl",
        "struct P { at: vec3f, age: u32 }
        @group(0) @binding(0) var<storage, read_write> all: array<P>;
        @compute @workgroup_size(1) fn main() { all[1].age = u32(all[0].at.y); }",
    );
    for shader in ["a.slang", "a.wgsl"] {
        project.run_scenario(&format!("buffers.b.fields = [{{ at = [0, 7, 0] }}, {{}}]\n[[step]]\nshaders = '{shader}'
            bindings = {{ binding = 0, buffer = 'b' }}\ndispatch = 1\nexpect = {{ buffer = 'b', fields.1.age = 7 }}")).expect_clean();
    }
}

#[test]
fn an_import_shares_buffers_and_steps() {
    let project = Project::new();
    project.write("shared/lights.comp", LIGHTS);
    project.write("shared/setup.toml", SCENARIO);
    let own = "import = 'shared/setup.toml'\nbuffers.extra.fields.gain = 4\n[[step]]\nshaders = 'none.comp'\ndispatch = 1
        expect = { buffer = 'out', fields.copies.0.power = 8 }";
    project.write("none.comp", "#version 450\nvoid main() {}");
    project.run_scenario(own).expect_clean();
    project
        .cli(&["run", "."])
        .expect_status(0)
        .expect_stdout(&["1 passed"]);

    project.write("shared/setup.toml", SCENARIO.replace("dispatch", "dispach"));
    project
        .cli(&["run", "scenario.toml"])
        .expect_status(2)
        .expect_stderr(&["setup.toml:9:1"]);
    project.write(
        "shared/setup.toml",
        format!("import = '../scenario.toml'\n{SCENARIO}"),
    );
    // A file counts once, so a cycle does no harm.
    project.run_scenario(own).expect_clean();
}

#[test]
fn robustness_makes_an_overrun_a_warning() {
    let project = lights();
    let scenario = SCENARIO.replace(
        "out.fields.copies = { length = 2 }",
        "out.fields = { count = 2, copies.length = 2 }",
    );
    for (line, severity) in [("", "error"), ("robust = true\n", "warning")] {
        let findings = project
            .run_scenario(&format!("{line}{scenario}"))
            .findings();
        assert!(
            !findings.is_empty()
                && findings
                    .iter()
                    .all(|finding| finding["severity"] == severity),
            "{findings:?}"
        );
    }
}
