#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(triangles) in;

void main() { PROBE(4); gl_Position = vec4(gl_TessCoord.xy, 0, 1); }
