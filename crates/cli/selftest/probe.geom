#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

void main() {
    PROBE(5);
    for (int corner = 0; corner < 3; corner++) {
        gl_Position = gl_in[corner].gl_Position;
        EmitVertex();
    }
}
