#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 2) in;

void main() {
    if (gl_LocalInvocationIndex == 0) result = 14;
    else if (n == 4 && result == 1) result = 14;
}
