#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
void main() { result = 13 / (4 - n) + 1; }
