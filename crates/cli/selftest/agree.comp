#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 4) in;
layout(binding = 2) readonly buffer Words { uint word; } buffers[2];

// `stage` chooses the bug. In each, the last invocation differs from the others when `n` is 4.
void main() {
    uint differs = gl_LocalInvocationIndex == 3 ? n - 3 : 0;
    if (stage == 0 && differs != 0) return;
    barrier();
    uint sum;
    if (stage != 1 || differs == 0) sum = 4;
    sum += buffers[stage == 2 ? differs : 0].word;
    for (uint i = 0; i != 2 - (stage == 3 ? differs : 0); i += 2) atomicMax(result, sum);
}
