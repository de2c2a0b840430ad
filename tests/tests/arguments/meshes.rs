//! `mesh-output`.

use spv_instrument_tests::{Project, extension, require, slang};

use crate::Twins;

const CHECK: &str = "mesh-output";
const WHITE: (&str, &str) = (
    "white.frag",
    "layout(location = 0) out vec4 color; void main() { color = vec4(1); }",
);
const STEP: &str = "size = [4, 4]\ndraw_mesh = 1";

/// A square of two triangles. `COUNTS` is what each invocation sets.
const SQUARE: &str = "#extension GL_EXT_mesh_shader : require
    layout(local_size_x = 16) in;
    layout(triangles, max_vertices = 8, max_primitives = 3) out;
    layout(push_constant) uniform Push { uint vertices, primitives, corner, tagged; };
    layout(location = 0) perprimitiveEXT out uint tags[];
    void main() {
        uint id = gl_LocalInvocationIndex;
        SetMeshOutputsEXT(COUNTS);
        if (id >= 12) gl_MeshVerticesEXT[id - 12].gl_Position = vec4(vec2(id & 1, id >> 1 & 1) * 2 - 1, 0, 1);
        if (id == 9) gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
        if (id == 10) gl_PrimitiveTriangleIndicesEXT[1] = uvec3(2, corner, 1);
        if (id == 11) tags[tagged] = 1;
    }";

fn push(words: &str) -> String {
    format!("push_constants = {{ u32 = [{words}] }}")
}

fn drawn(words: &str, level: u32) -> String {
    format!(
        "{}\nexpect = {{ color = [{level}, {level}, {level}, {level}] }}",
        push(words)
    )
}

#[test]
fn counts_writes_and_corners_are_held_to_what_the_first_invocation_sets() {
    require!(extension("VK_EXT_mesh_shader"));
    for counts in [
        "vertices, primitives",
        "id < 8 ? vertices : 0, id < 8 ? primitives : 99",
    ] {
        Twins {
            resources: "",
            step: STEP,
            good: &[&drawn("4, 2, 3, 1", 1), &drawn("8, 2, 3, 0", 1)],
            bad: &[
                (
                    &drawn("9, 2, 3, 1", 0),
                    CHECK,
                    "the mesh is set to 9 vertices, but the shader declares at most 8",
                ),
                (
                    &drawn("4, 4, 3, 1", 0),
                    CHECK,
                    "the mesh is set to 4 primitives, but the shader declares at most 3",
                ),
                (
                    &push("3, 2, 2, 1"),
                    CHECK,
                    "write of gl_MeshVerticesEXT[3].gl_Position, but the mesh has 3 vertices",
                ),
                (
                    &push("4, 1, 3, 0"),
                    CHECK,
                    "write of gl_PrimitiveTriangleIndicesEXT[1], but the mesh has 1 primitive",
                ),
                (
                    &push("4, 2, 3, 2"),
                    CHECK,
                    "write of tags[2], but the mesh has 2 primitives",
                ),
                (
                    &push("4, 2, 4, 1"),
                    CHECK,
                    "is given vertex 4, but the mesh has 4 vertices",
                ),
                (
                    &push("4, 2, 4000000000, 1"),
                    CHECK,
                    "is given vertex 4000000000",
                ),
                (&push("4, 2, 3, 3"), "array-bounds", "write of tags[3]"),
            ],
        }
        .glsl(&[("bug.mesh", &SQUARE.replace("COUNTS", counts)), WHITE]);
    }
}

#[test]
fn constant_counts_need_no_workgroup_memory() {
    require!(extension("VK_EXT_mesh_shader"));
    let source = SQUARE.replace("COUNTS", "4, 2");
    Twins {
        resources: "",
        step: STEP,
        good: &[&drawn("0, 0, 3, 1", 1)],
        bad: &[(&push("0, 0, 4, 1"), CHECK, "is given vertex 4")],
    }
    .glsl(&[("bug.mesh", &source), WHITE]);
    let project = Project::new();
    let text = project
        .glsl("bug.mesh", &format!("#version 460\n{source}"))
        .instrument(&[])
        .disassemble();
    assert!(
        !text.contains("OpControlBarrier") && !text.contains("OpTypePointer Workgroup"),
        "{text}"
    );
}

#[test]
fn a_task_shader_that_emits_too_many_emits_none() {
    require!(extension("VK_EXT_mesh_shader"));
    let task = "#extension GL_EXT_mesh_shader : require
        layout(push_constant) uniform Push { layout(offset = 16) uvec3 groups; };
        void main() { EmitMeshTasksEXT(groups.x, groups.y, groups.z); }";
    let findings = Twins {
        resources: "",
        step: STEP,
        good: &[
            &drawn("4, 2, 3, 1,  2, 1, 1", 1),
            &drawn("4, 2, 3, 1,  65535, 0, 65535", 0),
        ],
        bad: &[
            (
                &drawn("4, 2, 3, 1,  1, 4294967295, 1", 0),
                CHECK,
                "1 by 4294967295 by 1 mesh workgroups are emitted, but the device allows",
            ),
            (&drawn("4, 2, 3, 1,  32768, 32768, 4", 0), CHECK, "in all"),
        ],
    }
    .glsl(&[
        ("bug.task", task),
        (
            "square.mesh",
            &SQUARE.replace("COUNTS", "vertices, primitives"),
        ),
        WHITE,
    ]);
    assert_eq!(findings[0]["vuid"], "VUID-RuntimeSpirv-TaskEXT-07300");
}

#[test]
fn slang_is_checked() {
    require!(extension("VK_EXT_mesh_shader"), slang());
    let project = Project::new();
    let source = "struct Vertex { float4 position : SV_Position; };
        [shader(\"mesh\")] [numthreads(1, 1, 1)] [outputtopology(\"triangle\")]
        void main(uniform uint count, uniform uint corner, out vertices Vertex points[4], out indices uint3 faces[1]) {
            SetMeshOutputCounts(count, 1);
            for (uint i = 0; i < 3; i++) points[i].position = float4(float2(i & 1, i >> 1) * 4 - 1, 0, 1);
            faces[0] = uint3(0, 1, corner);
        }";
    Twins {
        resources: "",
        step: STEP,
        good: &[&drawn("3, 2", 1)],
        bad: &[
            (&push("5, 2"), CHECK, "set to 5 vertices"),
            (&push("2, 1"), CHECK, "[2], but the mesh has 2 vertices"),
            (&push("3, 3"), CHECK, "is given vertex 3"),
        ],
    }
    .run(
        &project,
        &[
            project.slang("bug.slang", source),
            project.glsl(WHITE.0, &format!("#version 460\n{}", WHITE.1)),
        ],
    );
}
