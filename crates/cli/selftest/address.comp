#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_buffer_reference : require
#include "common.glsl"
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Words { uint words[]; };

void main() { result = Words(address).words[n] + 1; }
