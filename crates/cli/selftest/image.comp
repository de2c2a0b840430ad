#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 2) uniform usampler2D picture;

void main() { result = texelFetch(picture, ivec2(n, 0), 0).x + 1; }
