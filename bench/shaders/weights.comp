#version 450
// A language model's step: 8-bit weights, each read once, times a vector.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Weights { uvec4 weights[]; };
layout(binding = 1) readonly buffer Input { vec4 inputs[]; };
layout(binding = 2) writeonly buffer Output { float outputs[]; };
layout(push_constant) uniform Size { uint quads; };
shared float sums[32];

void main() {
    uint row = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x, lane = gl_LocalInvocationIndex;
    float sum = 0;
    for (uint k = lane; k < quads; k += 32) {
        uvec4 quad = weights[row * quads + k];
        for (uint part = 0; part < 4; part++) sum += dot(unpackSnorm4x8(quad[part]), inputs[4 * k + part]);
    }
    sums[lane] = sum;
    barrier();
    if (lane == 0) {
        for (uint other = 1; other < 32; other++) sum += sums[other];
        outputs[row] = sum;
    }
}
