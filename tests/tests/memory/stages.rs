//! The memory checks in the graphics stages, and at each kind of exit.

use spv_instrument_tests::{Project, Shader, Target, extension, feature, require};

use crate::{arrays::four, planted::Planted};

const HEAD: &str = "#version 460\nlayout(binding = 0) buffer Args { int i; uint result; } args;\n";
const TRIANGLE: &str = "#version 460
    void main() { gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1); }";
const WHITE: &str =
    "#version 460\nlayout(location = 0) out vec4 colour; void main() { colour = vec4(1); }";

fn drawn() -> Planted<'static> {
    Planted {
        command: "draw = { count = 3 }",
        ..four()
    }
}

fn stage<'p>(project: &'p Project, name: &str, extensions: &str, source: &str) -> Shader<'p> {
    project.glsl(
        name,
        &format!(
            "{}{source}",
            HEAD.replace("460\n", &format!("460\n{extensions}\n"))
        ),
    )
}

#[test]
fn a_bug_before_a_discard_is_reported() {
    // Before SPIR-V 1.6 glslang's discard is OpKill, and from it on something else.
    let [.., newest] = Target::ALL;
    let demote = "#extension GL_EXT_demote_to_helper_invocation : require";
    for (target, extensions, exit) in [
        (Target::ALL[0], "", "discard"),
        (newest, "", "discard"),
        (newest, demote, "demote"),
    ] {
        let project = Project::targeting(target);
        let source = format!(
            "void leave() {{ {exit}; }}
             void main() {{ uint table[4] = uint[](10, 11, 12, 13); args.result = table[args.i]; leave(); }}"
        );
        let shaders = [
            project.glsl("a.vert", TRIANGLE),
            stage(&project, "a.frag", extensions, &source),
        ];
        assert_eq!(drawn().verify(&project, &shaders)["stage"], "fragment");
    }
}

#[test]
fn stage_outputs_and_inputs() {
    let project = Project::new();
    let vertex = |statement: &str| {
        let main = TRIANGLE.replace("#version 460", "").replace(
            "main() {",
            &format!("main() {{ table = uint[](10, 11, 12, 13); {statement}"),
        );
        stage(
            &project,
            "a.vert",
            "",
            &format!("layout(location = 0) flat out uint table[4]; {main}"),
        )
    };
    let fragment = |index: &str| {
        let source = format!(
            "layout(location = 0) flat in uint table[4]; void main() {{ args.result = table[{index}]; }}"
        );
        stage(&project, "a.frag", "", &source)
    };
    assert_eq!(
        drawn().verify(&project, &[vertex(""), fragment("args.i")])["stage"],
        "fragment"
    );
    let shaders = [
        vertex("table[0] = 0; table[3] = 0; table[args.i] = 13;"),
        fragment("3"),
    ];
    assert_eq!(drawn().verify(&project, &shaders)["stage"], "vertex");
}

#[test]
fn a_guarded_sample_keeps_its_derivatives() {
    require!(feature("shaderSampledImageArrayDynamicIndexing"));
    let project = Project::new();
    // One texel a pixel at level 1, so only true derivatives give that level's value.
    let source = "layout(binding = 1) uniform usampler2D textures[2];
        void main() { args.result = texture(textures[args.i], gl_FragCoord.xy).x; }";
    Planted {
        check: "descriptor-index",
        buffers: "[images]\nmips = { format = 'R32_UINT', size = [2, 2], levels = 2, u32 = [1, 1, 1, 1, 13] }",
        bindings: "{ binding = 1, images = ['mips', 'mips'] }",
        good: (1, 13, ""),
        bad: &[2],
        message: "textures[#], but the array has 2 descriptors",
        ..drawn()
    }
    .verify(&project, &[project.glsl("a.vert", TRIANGLE), stage(&project, "a.frag", "", source)]);
}

#[test]
fn geometry_inputs() {
    require!(feature("geometryShader"));
    let project = Project::new();
    let source = "layout(triangles) in; layout(points, max_vertices = 1) out;
        void main() { args.result = uint(gl_in[args.i].gl_Position.x); }";
    let shaders = [
        project.glsl("a.vert", TRIANGLE),
        stage(&project, "a.geom", "", source),
        project.glsl("a.frag", WHITE),
    ];
    let planted = Planted {
        good: (2, 3, ""),
        bad: &[3],
        message: "but the array has 3 elements",
        ..drawn()
    };
    assert_eq!(planted.verify(&project, &shaders)["stage"], "geometry");
}

#[test]
fn tessellation_levels() {
    require!(feature("tessellationShader"));
    let project = Project::new();
    let control = "layout(vertices = 3) out;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
            gl_TessLevelOuter[args.i] = 1;
        }";
    let evaluation =
        "#version 460\nlayout(triangles) in; void main() { gl_Position = vec4(gl_TessCoord, 1); }";
    let shaders = [
        project.glsl("a.vert", TRIANGLE),
        stage(&project, "a.tesc", "", control),
        project.glsl("a.tese", evaluation),
        project.glsl("a.frag", WHITE),
    ];
    let finding = Planted {
        good: (3, 0, ""),
        ..drawn()
    }
    .verify(&project, &shaders);
    assert_eq!(finding["stage"], "tessellation-control");
}

#[test]
fn task_payloads_on_both_sides() {
    require!(extension("VK_EXT_mesh_shader"));
    let project = Project::new();
    let meshes = "#extension GL_EXT_mesh_shader : require";
    let payload = "struct Payload { uint table[4]; }; taskPayloadSharedEXT Payload payload;";
    let pipeline = |written: &str, read: &str| {
        let task = format!(
            "{payload} void main() {{ payload.table = uint[](0, 0, 0, 0); payload.table[{written}] = 13; EmitMeshTasksEXT(1, 1, 1); }}"
        );
        let mesh = format!(
            "{payload} layout(points, max_vertices = 1, max_primitives = 1) out;
             void main() {{ SetMeshOutputsEXT(0, 0); args.result = payload.table[{read}]; }}"
        );
        [
            stage(&project, "a.task", meshes, &task),
            stage(&project, "a.mesh", meshes, &mesh),
            project.glsl("a.frag", WHITE),
        ]
    };
    let planted = Planted {
        command: "draw_mesh = [1, 1, 1]",
        ..four()
    };
    assert_eq!(
        planted.verify(&project, &pipeline("args.i", "3"))["stage"],
        "task"
    );
    assert_eq!(
        planted.verify(&project, &pipeline("3", "args.i"))["stage"],
        "mesh"
    );
}

#[test]
fn ray_generation() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let project = Project::new();
    let source =
        "void main() { uint table[4] = uint[](10, 11, 12, 13); args.result = table[args.i]; }";
    let shader = stage(
        &project,
        "a.rgen",
        "#extension GL_EXT_ray_tracing : require",
        source,
    );
    let finding = Planted {
        command: "trace_rays = [1, 1, 1]",
        ..four()
    }
    .verify(&project, &[shader]);
    assert_eq!(finding["stage"], "ray-generation");
}
