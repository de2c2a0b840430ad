//! Which attributes count, and how far each reaches.

use serde_json::json;

use crate::*;

/// The location that the step's one finding blames, with its input's name.
#[track_caller]
fn blamed(finding: &Value) -> (u64, &str) {
    let name = finding["notes"][0].as_str().unwrap().split('`').nth(1);
    (
        finding["values"]["location"].as_u64().unwrap(),
        name.unwrap_or_default(),
    )
}

#[test]
fn the_extent_comes_from_the_format_and_not_the_shaders_type() {
    let bench = Bench::new(ONE_UINT, "a");
    let wide = |size| binding(size, "stride = 16", &[(0, "R32G32B32A32_UINT", 0)]);
    bench.overruns((&wide(31), "count = 2"), 1, 1);
    bench.fits((&wide(32), "count = 2"), 0x11);

    let bench = Bench::new("layout(location = 0) in uvec4 a;", "a.x");
    let narrow = |size| binding(size, "stride = 4", &[(0, "R8_UINT", 0)]);
    bench.overruns((&narrow(4), "count = 2"), 1, 1);
    bench.fits((&narrow(5), "count = 2"), 0b11);
}

#[test]
fn an_attribute_counts_only_at_an_inputs_location() {
    let buffer = binding(20, "stride = 8", &[(0, "R32_UINT", 0), (1, "R32_UINT", 4)]);
    let bench = Bench::new(
        &format!("{ONE_UINT} layout(location = 1) in uint b;"),
        "a | b",
    );
    assert_eq!(
        blamed(&bench.overruns((&buffer, "count = 3"), 2, 2)),
        (1, "b")
    );

    let bench = Bench::new(
        &format!("{ONE_UINT} layout(location = 1) out uint b;"),
        "b = a",
    );
    bench.fits((&buffer, "count = 3"), 0b1_0101);
}

#[test]
fn the_binding_that_runs_out_first_is_named() {
    let bench = Bench::new(
        &format!("{ONE_UINT} layout(location = 7) in uint b;"),
        "a | b",
    );
    let buffers = format!(
        "{}, {}",
        uints(0, 16, "stride = 4"),
        uints(7, 12, "stride = 4")
    );
    assert_eq!(
        blamed(&bench.overruns((&buffers, "count = 4"), 3, 3)),
        (7, "b")
    );
    bench.fits((&buffers, "count = 3"), 0b111);
}

#[test]
fn a_matrix_and_an_array_have_an_attribute_for_each_part() {
    for declaration in ["mat2 m", "vec2 m[2]"] {
        let inputs =
            format!("layout(location = 0) in {declaration}; layout(location = 2) in uint z;");
        let bench = Bench::new(&inputs, "uint(m[0].x + m[1].x) | z");
        let parts = [
            (0, "R16G16_USCALED", 0),
            (1, "R16G16_USCALED", 4),
            (2, "R32_UINT", 0),
        ];
        let buffer = |size| binding(size, "stride = 8", &parts);
        assert_eq!(
            blamed(&bench.overruns((&buffer(15), "count = 2"), 1, 1)),
            (1, "m")
        );
        bench.fits((&buffer(16), "count = 2"), 0b1111);
    }
}

/// No software driver fetches 64-bit formats, so this one does not draw.
#[test]
fn a_dvec3_or_dvec4_covers_two_locations() {
    let project = Project::new();
    let source = "#version 450
        layout(location = 0) in dvec3 d; layout(location = 2) in dvec2 e; layout(location = 4) in dmat2x4 m;
        void main() { gl_Position = vec4(d.xy + e, m[1].xy); }";
    let manifest = project
        .glsl("wide.vert", source)
        .instrument(&[])
        .validate()
        .manifest();
    assert_eq!(
        manifest["entry_points"][0]["vertex_inputs"],
        json!([0, 1, 2, 4, 5, 6, 7])
    );
}

#[test]
fn inputs_can_share_a_location() {
    let inputs = "layout(location = 0) in uint a; layout(location = 0, component = 1) in uint b;";
    let bench = Bench::new(inputs, "a | b");
    let buffer = |size| binding(size, "stride = 8", &[(0, "R32G32_UINT", 0)]);
    bench.overruns((&buffer(15), "count = 2"), 1, 1);
    bench.fits((&buffer(16), "count = 2"), 0b1111);
}

#[test]
fn a_struct_covers_the_locations_of_its_members() {
    let project = Project::new();
    for (decorations, expected) in [
        ("OpDecorate %input Location 1", json!([1, 2, 3])),
        (
            "OpDecorate %S Block\nOpMemberDecorate %S 0 Location 4\nOpMemberDecorate %S 1 Location 0",
            json!([0, 4, 5]),
        ),
    ] {
        let source = format!(
            r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint Vertex %main "main" %input
            {decorations}
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %S = OpTypeStruct %mat2 %float
            %pointer = OpTypePointer Input %S
            %input = OpVariable %pointer Input
            %main = OpFunction %void None %signature
            %start = OpLabel
            %value = OpLoad %S %input
            OpReturn
            OpFunctionEnd"#
        );
        let output = project
            .assemble("struct", &source)
            .validate()
            .instrument(&[]);
        assert_eq!(
            output.validate().manifest()["entry_points"][0]["vertex_inputs"],
            expected
        );
    }
}

#[test]
fn a_shader_without_attributes_is_left_alone() {
    let project = Project::new();
    let shader = project.glsl(
        "none.vert",
        "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex); }",
    );
    assert_eq!(shader.instrument(&[]).bytes(), shader.bytes());
}
