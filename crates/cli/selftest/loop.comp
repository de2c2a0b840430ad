#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
void main() {
    uint sum = 1;
    for (uint i = 0; i <= n; i++) sum += data[i] * (n - 2);
    result = sum;
}
