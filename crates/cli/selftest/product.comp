#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_buffer_reference : require
#include "common.glsl"
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Words { uint words[]; };

void main() {
    uint sum = 0, row = gl_WorkGroupID.y % 256, column = gl_GlobalInvocationID.x;
    if (stage == 0) {
        for (uint k = 0; k < n; k++) sum += data[row * n + k] * data[k * n + column];
    } else {
        Words matrix = Words(address);
        for (uint k = 0; k < n; k++) sum += matrix.words[row * n + k] * matrix.words[k * n + column];
    }
    if (sum == 1) result = sum;
}
