#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "common.glsl"
layout(location = 0) rayPayloadInEXT uint payload;

void main() { PROBE(11); }
