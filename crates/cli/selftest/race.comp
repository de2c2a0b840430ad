#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 2) in;
shared uint cells[2];

void main() {
    cells[gl_LocalInvocationIndex * (4 - n)] = 14;
    barrier();
    if (gl_LocalInvocationIndex == 0) result = cells[0];
}
