#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
void main() {
    uint table[4] = { 10, 11, 12, 13 };
    result = table[n] + 1;
}
