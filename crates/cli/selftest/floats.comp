#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(binding = 2) buffer Floats { float floats[]; };

void main() {
    floats[0] = stage == 0 ? sqrt(3.5 - n) : uintBitsToFloat(0x7fc00000 * (n - 3));
    result = 14;
}
