#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 2) uniform Rows { uvec4 rows[2]; };

void main() { result = rows[n - 3].w + 1; }
