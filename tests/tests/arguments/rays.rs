//! `ray-args`.

use serde_json::Value;
use spv_instrument_tests::{Project, current_tools, extension, require};

use crate::Twins;

const CHECK: &str = "ray-args";
pub const SCENE: &str = "[acceleration_structures]
    scene = { triangles = [[-1, -1, 0], [1, -1, 0], [0, 1, 0]] }
    boxes = { aabbs = [[-1, -1, -0.5], [1, 1, 0.5]] }";

const HEAD: &str = "layout(binding = 0) uniform accelerationStructureEXT scene;
    layout(binding = 1) buffer Out { uint result; };
    layout(push_constant) uniform Ray { vec3 origin; float tmin; vec3 direction; float tmax; float flags; };";

/// A ray that hits gives 1, and one that misses 0.
#[track_caller]
fn cast(command: &str, files: &[(&str, &str)]) -> Vec<Value> {
    let ray = |numbers: &str, result| {
        format!(
            "push_constants = {{ f32 = [{numbers}] }}\nexpect = {{ buffer = 'out', u32 = [{result}] }}"
        )
    };
    let bad = [
        (
            "nan, 0, -1, 0,  0, 0, 1, 9,  0",
            "has a NaN in its origin (NaN, 0.0, -1.0)",
        ),
        ("0, 0, -1, 0,  0, 0, 1, nan,  0", "or tmax NaN"),
        (
            "0, -inf, -1, 0,  0, 0, 1, 9,  0",
            "infinite origin (0.0, -inf, -1.0)",
        ),
        ("0, 0, -1, 0,  0, 0, inf, 9,  0", "infinite direction"),
        (
            "0, 0, -1, -0.5,  0, 0, 1, 9,  0",
            "negative distance: tmin is -0.5",
        ),
        (
            "0, 0, -1, inf,  0, 0, 1, 9,  0",
            "ends before it starts: tmin is inf and tmax is 9.0",
        ),
        (
            "0, 0, -1, 0,  0, 0, 1, 9,  768",
            "flags 768 skip both triangles and AABBs",
        ),
        (
            "0, 0, -1, 0,  0, 0, 1, 9,  48",
            "more than one of SkipTriangles",
        ),
        ("0, 0, -1, 0,  0, 0, 1, 9,  3", "more than one of Opaque"),
    ]
    .map(|(numbers, text)| (ray(numbers, 0), text));
    Twins {
        resources: &format!("[buffers]\nout = {{ u32 = [99] }}\n{SCENE}"),
        step: &format!("{command} = 1\nbindings = [{{ binding = 0, acceleration_structure = 'scene' }}, {{ binding = 1, buffer = 'out' }}]"),
        good: &[&ray("0, 0, -1, -0.0,  0, 0, 1, inf,  1", 1), &ray("0, 0, -1, 2,  0, 0, 1, 2,  513", 0)],
        bad: &bad.each_ref().map(|(lines, text)| (&**lines, CHECK, *text)),
    }
    .glsl(files)
}

#[test]
fn a_bad_query_misses() {
    require!(extension("VK_KHR_ray_query"));
    let source = format!(
        "#extension GL_EXT_ray_query : require\n{HEAD}
        void main() {{
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, uint(flags), 0xff, origin, tmin, direction, tmax);
            while (rayQueryProceedEXT(query)) {{}}
            result = rayQueryGetIntersectionTypeEXT(query, true);
        }}"
    );
    let findings = cast("dispatch", &[("bug.comp", &source)]);
    assert_eq!(
        findings[4]["vuid"],
        "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06349"
    );
}

fn sets_payload(value: &str) -> String {
    format!(
        "#extension GL_EXT_ray_tracing : require\nlayout(location = 0) rayPayloadInEXT uint payload; void main() {{ payload = {value}; }}"
    )
}

fn generation(arguments: &str) -> String {
    format!(
        "#extension GL_EXT_ray_tracing : require\n{HEAD}
        layout(location = 0) rayPayloadEXT uint payload;
        void main() {{ payload = 5; traceRayEXT(scene, {arguments}, 0); result = payload; }}"
    )
}

#[test]
fn a_bad_trace_misses() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let generation = generation("uint(flags), 0xff, 0, 0, 0, origin, tmin, direction, tmax");
    let findings = cast(
        "trace_rays",
        &[
            ("bug.rgen", &generation),
            ("hit.rchit", &sets_payload("1")),
            ("sky.rmiss", &sets_payload("0")),
        ],
    );
    assert_eq!(findings[8]["vuid"], "VUID-RuntimeSpirv-OpTraceRayKHR-06893");
}

#[test]
fn a_hit_of_a_kind_past_127_is_not_reported_to_the_driver() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let intersection = "#extension GL_EXT_ray_tracing : require
        layout(push_constant) uniform Push { uint kind; };
        void main() { reportIntersectionEXT(1.0, kind); }";
    Twins {
        resources: &format!("[buffers]\nout = {{ u32 = [99] }}\n{SCENE}"),
        step: "trace_rays = 1\nbindings = [{ binding = 0, acceleration_structure = 'boxes' }, { binding = 1, buffer = 'out' }]",
        good: &["push_constants = { u32 = 127 }\nexpect = { buffer = 'out', u32 = [127] }"],
        bad: &[("push_constants = { u32 = 128 }\nexpect = { buffer = 'out', u32 = [0] }", CHECK, "hit kind 128")],
    }
    .glsl(&[
        ("main.rgen", &generation("0, 0xff, 0, 0, 0, vec3(0, 0, -1), 0.0, vec3(0, 0, 1), 9.0")),
        ("bug.rint", intersection),
        ("hit.rchit", &sets_payload("gl_HitKindEXT")),
        ("sky.rmiss", &sets_payload("0")),
    ]);
}

/// No software driver has hit objects or motion blur.
#[test]
fn hit_objects_and_motion_get_the_same_tests_and_stay_valid() {
    require!(current_tools());
    let project = Project::new();
    for (extension, call, last_rule) in [
        (
            "NV_shader_invocation_reorder",
            "hitObjectNV hit; hitObjectTraceRayNV(hit, scene, RAY, 0)",
            "OpHitObjectTraceRayNV-07714",
        ),
        (
            "EXT_shader_invocation_reorder",
            "hitObjectEXT hit; hitObjectTraceRayEXT(hit, scene, RAY, 0)",
            "OpHitObjectTraceRayEXT-11885",
        ),
        (
            "NV_ray_tracing_motion_blur",
            "traceRayMotionNV(scene, RAY, flags, 0)",
            "OpTraceRayMotionNV-06366",
        ),
    ] {
        let call = call.replace(
            "RAY",
            "uint(flags), 0xff, 0, 0, 0, origin, tmin, direction, tmax",
        );
        let source = format!("#version 460\n#extension GL_EXT_ray_tracing : require\n#extension GL_{extension} : require
            {HEAD} layout(location = 0) rayPayloadEXT uint payload; void main() {{ {call}; }}");
        project
            .glsl("object.rgen", &source)
            .instrument(&["--route", "address", "--as-layer"])
            .validate();
        let manifest = project
            .shader("object.rgen.spv")
            .instrument(&["--checks", CHECK])
            .validate()
            .manifest();
        assert_eq!(
            manifest["messages"][0]["vuid"],
            format!("VUID-RuntimeSpirv-{last_rule}")
        );
    }
}
