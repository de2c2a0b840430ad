//! A break in every stage, from glslang and from Slang.
//!
//! Stage k of a pipeline calls `visit(k)`, which breaks if the push constant is k and then sets bit
//! k of a buffer.

use spv_instrument_tests::{SLANG_DEBUG_BREAK, extension, feature, require, slang};

use crate::*;

struct Pipeline {
    /// Each stage's name in findings, GLSL file extension, invocation and GLSL source.
    stages: &'static [(&'static str, &'static str, &'static [u32], &'static str)],
    slang: &'static str,
    /// The step's command.
    command: &'static str,
    bindings: &'static str,
}

const COMPUTE: Pipeline = Pipeline {
    stages: &[(
        "compute",
        "comp",
        &[1, 2, 3],
        "void main() { if (gl_GlobalInvocationID == uvec3(1, 2, 3)) visit(0); }",
    )],
    slang: r#"[shader("compute")] [numthreads(1, 1, 1)]
        void kernel(uint3 id : SV_DispatchThreadID) { if (all(id == uint3(1, 2, 3))) visit(0); }"#,
    command: "dispatch = [4, 4, 4]",
    bindings: "",
};

const GRAPHICS: Pipeline = Pipeline {
    stages: &[
        (
            "vertex",
            "vert",
            &[4, 1],
            "void main() {
            if (gl_VertexIndex == 4 && gl_InstanceIndex == 1) visit(0);
            gl_Position = vec4(0);
        }",
        ),
        (
            "tessellation-control",
            "tesc",
            &[1, 2],
            "layout(vertices = 3) out;
        void main() {
            if (gl_PrimitiveID == 1 && gl_InvocationID == 2) visit(1);
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }",
        ),
        (
            "tessellation-evaluation",
            "tese",
            &[1, 0],
            "layout(triangles) in;
        void main() {
            if (gl_PrimitiveID == 1) visit(2);
            gl_Position = vec4(4 * gl_TessCoord.xy - 1, 0, 1);
        }",
        ),
        (
            "geometry",
            "geom",
            &[0, 1],
            "layout(triangles, invocations = 2) in;
        layout(triangle_strip, max_vertices = 3) out;
        void main() {
            if (gl_PrimitiveIDIn == 0 && gl_InvocationID == 1) visit(3);
            for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitVertex(); }
        }",
        ),
        (
            "fragment",
            "frag",
            &[3, 5],
            "layout(location = 0) out vec4 color;
        void main() { if (ivec2(gl_FragCoord) == ivec2(3, 5)) visit(4); color = vec4(1); }",
        ),
    ],
    slang: r#"struct Point { float4 position : SV_Position; };
        struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
        [shader("vertex")] Point place(uint vertex : SV_VertexID, uint instance : SV_InstanceID) {
            if (vertex == 4 && instance == 1) visit(0);
            return { float4(0) };
        }
        Factors factors() { return { { 1, 1, 1 }, 1 }; }
        [shader("hull")] [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
        [outputcontrolpoints(3)] [patchconstantfunc("factors")]
        Point control(InputPatch<Point, 3> patch, uint id : SV_OutputControlPointID, uint primitive : SV_PrimitiveID) {
            if (primitive == 1 && id == 2) visit(1);
            return patch[id];
        }
        [shader("domain")] [domain("tri")]
        Point evaluate(float3 at : SV_DomainLocation, uint primitive : SV_PrimitiveID) {
            if (primitive == 1) visit(2);
            return { float4(4 * at.xy - 1, 0, 1) };
        }
        [shader("geometry")] [maxvertexcount(3)] [instance(2)]
        void copy(triangle Point corners[3], inout TriangleStream<Point> stream,
                  uint id : SV_GSInstanceID, uint primitive : SV_PrimitiveID) {
            if (primitive == 0 && id == 1) visit(3);
            for (int i = 0; i < 3; i++) stream.Append(corners[i]);
        }
        [shader("fragment")] float4 paint(float4 at : SV_Position) : SV_Target {
            if (all(int2(at.xy) == int2(3, 5))) visit(4);
            return 1;
        }"#,
    command: "draw = { count = 6, instances = 2, topology = 'patch-list' }",
    bindings: "",
};

const MESH: Pipeline = Pipeline {
    stages: &[
        (
            "task",
            "task",
            &[0, 1, 0],
            "#extension GL_EXT_mesh_shader : require
        void main() { if (gl_GlobalInvocationID.y == 1) visit(0); EmitMeshTasksEXT(3, 1, 1); }",
        ),
        (
            "mesh",
            "mesh",
            &[2, 0, 0],
            "#extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { if (gl_GlobalInvocationID.x == 2) visit(1); SetMeshOutputsEXT(0, 0); }",
        ),
    ],
    slang: r#"struct Payload { uint unused; };
        struct Point { float4 position : SV_Position; };
        groupshared Payload work;
        [shader("amplification")] [numthreads(1, 1, 1)] void spawn(uint3 id : SV_DispatchThreadID) {
            if (id.y == 1) visit(0);
            DispatchMesh(3, 1, 1, work);
        }
        [shader("mesh")] [numthreads(1, 1, 1)] [outputtopology("triangle")]
        void build(uint3 id : SV_DispatchThreadID, OutputVertices<Point, 3> points, OutputIndices<uint3, 1> triangles) {
            if (id.x == 2) visit(1);
            SetMeshOutputCounts(0, 0);
        }"#,
    command: "draw_mesh = [1, 2, 1]",
    bindings: "",
};

/// Ray 0 hits the box and ray 1 passes beside it.
const RAYS: Pipeline = Pipeline {
    stages: &[
        ("ray-generation", "rgen", &[1, 0, 0], "#extension GL_EXT_ray_tracing : require
        layout(binding = 1) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT uint payload;
        layout(location = 1) callableDataEXT uint data;
        void main() {
            traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(5 * gl_LaunchIDEXT.x, 0, 0), 0, vec3(0, 0, 1), 9, 0);
            if (gl_LaunchIDEXT.x == 1) { visit(0); executeCallableEXT(0, 1); }
        }"),
        ("intersection", "rint", &[0, 0, 0], "#extension GL_EXT_ray_tracing : require
        void main() { visit(1); reportIntersectionEXT(1.5, 0); }"),
        ("any-hit", "rahit", &[0, 0, 0], "#extension GL_EXT_ray_tracing : require\nvoid main() { visit(2); }"),
        ("closest-hit", "rchit", &[0, 0, 0], "#extension GL_EXT_ray_tracing : require\nvoid main() { visit(3); }"),
        ("miss", "rmiss", &[1, 0, 0], "#extension GL_EXT_ray_tracing : require\nvoid main() { visit(4); }"),
        ("callable", "rcall", &[1, 0, 0], "#extension GL_EXT_ray_tracing : require\nvoid main() { visit(5); }"),
    ],
    slang: r#"[[vk::binding(1)]] RaytracingAccelerationStructure scene;
        struct Data { uint unused; };
        [shader("raygeneration")] void generate() {
            Data data = { 0 };
            RayDesc ray = { float3(5 * DispatchRaysIndex().x, 0, 0), 0, float3(0, 0, 1), 9 };
            TraceRay(scene, 0, 0xff, 0, 0, 0, ray, data);
            if (DispatchRaysIndex().x == 1) { visit(0); CallShader(0, data); }
        }
        [shader("intersection")] void intersect() { visit(1); ReportHit(1.5, 0, Data(0)); }
        [shader("anyhit")] void filter(inout Data data, Data attributes) { visit(2); }
        [shader("closesthit")] void closest(inout Data data, Data attributes) { visit(3); }
        [shader("miss")] void sky(inout Data data) { visit(4); }
        [shader("callable")] void called(inout Data data) { visit(5); }"#,
    command: "trace_rays = [2, 1, 1]",
    bindings: "{ set = 0, binding = 1, acceleration_structure = 'scene' }",
};

const SCENE: &str =
    "[acceleration_structures]\nscene = { aabbs = [-1, -1, 1, 1, 1, 2], opaque = false }";

impl Pipeline {
    fn check_glsl(&self) {
        let project = Project::new();
        let compile = |&(_, extension, _, source): &(_, &str, _, &str)| {
            let source = format!(
                "#version 460\n{GLSL_DEBUG_BREAK}
                layout(push_constant) uniform P {{ uint chosen; }}; layout(binding = 0) buffer R {{ uint ran; }};
                void visit(uint k) {{ if (k == chosen) debugBreak(); atomicOr(ran, 1u << k); }}\n{source}"
            );
            let shader = project.glsl(&format!("stage.{extension}"), &source);
            shader.instrument(&[]).validate();
            shader.name().to_owned()
        };
        self.check(
            &project,
            &self.stages.iter().map(compile).collect::<Vec<_>>(),
        );
    }

    /// All the stages are in one module, and share the function that holds the break.
    fn check_slang(&self) {
        let project = Project::new();
        let source = format!(
            "{SLANG_DEBUG_BREAK}
            struct P {{ uint chosen; }};
            [[vk::push_constant]] ConstantBuffer<P> p;
            [[vk::binding(0)]] RWStructuredBuffer<uint> ran;
            [noinline] void visit(uint k) {{ if (k == p.chosen) shaderBreak(); InterlockedOr(ran[0], 1u << k); }}
            {}",
            self.slang
        );
        let shader = project.slang("stages.slang", &source);
        shader.validate().instrument(&[]).validate();
        self.check(&project, &[shader.name().to_owned()]);
    }

    fn check(&self, project: &Project, shaders: &[String]) {
        let count = self.stages.len();
        let outcome = project.run_scenario_with(&self.scenario(shaders, 0..count), &PATIENCE);
        assert!(
            outcome.expect_status(1).of_kind("failure").is_empty(),
            "{outcome}"
        );
        let describe = |it: &Value| {
            json!([
                it["check"],
                it["stage"],
                it["invocation"],
                it["source"]["line"]
            ])
        };
        let found: Vec<_> = outcome.findings().iter().map(describe).collect();
        let expected = self
            .stages
            .iter()
            .map(|(stage, _, invocation, _)| json!(["debug-break", stage, invocation, 5]));
        assert_eq!(found, expected.collect::<Vec<_>>());

        let twin = self.scenario(shaders, count..count + 1);
        for checks in ["default", "none"] {
            project
                .run_scenario_with(&twin, &[["--checks", checks], PATIENCE].concat())
                .expect_clean();
        }
    }

    /// A step for each `chosen` stage. Every stage must run on to its end in each.
    fn scenario(&self, shaders: &[String], chosen: std::ops::Range<usize>) -> String {
        let Self {
            command, bindings, ..
        } = self;
        let all = (1 << self.stages.len()) - 1;
        let step = |k| {
            format!(
                "[[step]]
                shaders = {shaders:?}
                bindings = [{{ set = 0, binding = 0, buffer = 'ran{k}' }}, {bindings}]
                push_constants = {{ u32 = [{k}] }}
                {command}
                expect = [{{ buffer = 'ran{k}', u32 = [{all}] }}]\n"
            )
        };
        let buffers: String = chosen
            .clone()
            .map(|k| format!("ran{k} = {{ size = 4 }}\n"))
            .collect();
        let scene = if bindings.is_empty() { "" } else { SCENE };
        format!(
            "[buffers]\n{buffers}{scene}\n{}",
            chosen.map(step).collect::<String>()
        )
    }
}

#[test]
fn compute_from_glslang() {
    COMPUTE.check_glsl();
}

#[test]
fn compute_from_slang() {
    require!(slang());
    COMPUTE.check_slang();
}

#[test]
fn graphics_from_glslang() {
    require!(feature("tessellationShader"), feature("geometryShader"));
    GRAPHICS.check_glsl();
}

#[test]
fn graphics_from_slang() {
    require!(
        slang(),
        feature("tessellationShader"),
        feature("geometryShader")
    );
    GRAPHICS.check_slang();
}

#[test]
fn task_and_mesh_from_glslang() {
    require!(extension("VK_EXT_mesh_shader"));
    MESH.check_glsl();
}

#[test]
fn task_and_mesh_from_slang() {
    require!(slang(), extension("VK_EXT_mesh_shader"));
    MESH.check_slang();
}

#[test]
fn rays_from_glslang() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    RAYS.check_glsl();
}

#[test]
fn rays_from_slang() {
    require!(slang(), extension("VK_KHR_ray_tracing_pipeline"));
    RAYS.check_slang();
}
