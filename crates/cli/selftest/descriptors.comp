#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 2) readonly buffer Words { uint words[4]; } buffers[2];

void main() { result = buffers[n - stage].words[3] + 1; }
