#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
void main() {
    PROBE(0);
    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
}
