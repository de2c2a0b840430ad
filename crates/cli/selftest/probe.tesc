#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(vertices = 3) out;

void main() {
    PROBE(3);
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelInner[0] = gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 1;
}
