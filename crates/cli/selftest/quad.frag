#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(0);
    if (gl_FragCoord.x < n - 1) colour = dFdx(gl_FragCoord);
}
