//! The disassembler against spirv-dis.

use spv_instrument_ir::{Disassembler, Module};
use spv_instrument_tests::Build;

use crate::*;

#[test]
fn names_enumerants_masks_and_numbers_are_spelled_as_by_spirv_dis() {
    let project = Project::new();
    let source = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_control_flow_attributes : require
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(constant_id = 2) const int N = -3;
        layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1) coherent buffer B { mat3x2 m; int64_t wide; double d; int8_t small[]; };
        layout(location = 0) out vec4 color;
        float shade(float x) { float table[N + 5]; table[0] = x; return pow(table[0], -0.5); }
        void main() {
            color = textureLodOffset(picture, gl_FragCoord.xy, 2.0, ivec2(1, -1));
            [[unroll]] for (int i = 0; i < 2; i++) { float x = shade(m[i].x); color.x += subgroupAdd(x); }
            switch (int(small[1])) { case -1: wide = -5000000000l; break; default: d = 1.25lf; }
        }";
    let shader = project.glsl_as(Build::Plain, "all.frag", source);
    let module = Module::parse(&shader.words()).unwrap();
    let disassembler = Disassembler::new(&module);
    let text = shader.disassemble();
    let expected: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with(';'))
        .map(str::trim)
        .collect();
    assert_eq!(expected.len(), module.instructions().count());
    for (instruction, expected) in module.instructions().zip(expected) {
        assert_eq!(disassembler.line(instruction.inst()), expected);
    }
    assert!(format!("{module:?}").starts_with("OpCapability Shader\n"));
}
