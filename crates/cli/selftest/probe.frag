#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(location = 0) out vec4 colour;

void main() { PROBE(1); colour = vec4(1); }
