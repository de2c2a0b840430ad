//! Hidden fragments do not run where early tests cannot change the picture, and do where they could.

use spv_instrument_tests::Project;

const VERTEX: &str = "#version 460
    void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0.5, 1); }";

/// It reads past `data` if its push constant is 1.
fn fragment(more: &str) -> String {
    format!(
        "#version 460
        #extension GL_EXT_demote_to_helper_invocation : require
        layout(push_constant) uniform Arguments {{ uint index; }};
        layout(binding = 0) buffer Data {{ uint data[]; }};
        layout(binding = 1, r32ui) uniform uimage2D marks;
        layout(location = 0) out vec4 colour;
        void other() {{ {more} }}
        void main() {{ colour = vec4(data[index] + 1); other(); }}"
    )
}

/// A draw with the bug, over a depth buffer that starts at `depth`.
fn scenario(depth: f32, expect: &str) -> String {
    format!(
        "[buffers]\ndata = {{ u32 = [0] }}\n[images]\nmarks = {{ format = 'R32_UINT', size = [1, 1] }}
        depth = {{ format = 'D32_SFLOAT', size = [4, 4], clear = {depth} }}
        [[step]]\nshaders = ['v.vert.spv', 'f.frag.spv']\nsize = [4, 4]\ndepth = 'depth'\ndraw = {{ count = 3 }}
        bindings = [{{ binding = 0, buffer = 'data' }}, {{ binding = 1, image = 'marks' }}]
        push_constants = {{ u32 = 1 }}\nexpect = [{expect}]"
    )
}

#[test]
fn a_hidden_fragment_reports_nothing_and_a_visible_one_does() {
    let project = Project::new();
    project.glsl("v.vert", VERTEX);
    project.glsl("f.frag", &fragment(""));
    project
        .run_scenario(&scenario(0.25, "{ color = [0, 0, 0, 0] }"))
        .expect_clean();
    let visible =
        "{ check = 'buffer-bounds' }, { color = [1, 1, 1, 1] }, { image = 'depth', color = [0.5] }";
    project
        .run_scenario(&scenario(1.0, visible))
        .expect_status(0);
}

#[test]
fn a_shader_that_early_tests_would_change_does_what_it_did() {
    for (more, depth, expect) in [
        ("discard;", 1.0, "{ image = 'depth', color = [1] }"),
        (
            "gl_SampleMask[0] = 0;",
            1.0,
            "{ image = 'depth', color = [1] }",
        ),
        (
            "gl_FragDepth = 0.125;",
            0.25,
            "{ image = 'depth', color = [0.125] }",
        ),
        ("data[0] = 7;", 0.25, "{ buffer = 'data', u32 = [7] }"),
        (
            "atomicOr(data[0], 7);",
            0.25,
            "{ buffer = 'data', u32 = [7] }",
        ),
        (
            "imageStore(marks, ivec2(0), uvec4(7));",
            0.25,
            "{ image = 'marks', u32 = [7] }",
        ),
        (
            "imageAtomicOr(marks, ivec2(0), 7);",
            0.25,
            "{ image = 'marks', u32 = [7] }",
        ),
    ] {
        let project = Project::new();
        project.glsl("v.vert", VERTEX);
        project.glsl("f.frag", &fragment(more));
        let outcome = project.run_scenario(&scenario(
            depth,
            &format!("{{ check = 'buffer-bounds' }}, {expect}"),
        ));
        assert_eq!(outcome.status, Some(0), "{more}: {outcome}");
    }
}

#[test]
fn a_module_on_its_own_gets_them_only_on_request_and_where_they_are_safe() {
    let project = Project::new();
    let input = fragment("colour += subpassLoad(earlier);").replace(
        "void other",
        "layout(binding = 2, input_attachment_index = 0) uniform subpassInput earlier; void other",
    );
    for (source, flags, count) in [
        (fragment(""), &[][..], 0),
        (fragment(""), &["--early-tests"], 1),
        (
            fragment("").replace("void other", "layout(early_fragment_tests) in; void other"),
            &["--early-tests"],
            1,
        ),
        (fragment("demote;"), &["--early-tests"], 0),
        (input, &["--early-tests"], 0),
    ] {
        let text = project
            .glsl("f.frag", &source)
            .instrument(flags)
            .validate()
            .disassemble();
        assert_eq!(
            text.matches(" EarlyFragmentTests").count(),
            count,
            "{source}"
        );
    }
}
