#version 460
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(push_constant) uniform Arguments { uint n; };
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) readonly buffer B { uint b[]; };
layout(binding = 2) writeonly buffer C { uint c[]; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, sum = 0, k = 0;
    do {
        uint i = y * n + k, j = k * n + x;
        [[unroll]] for (uint l = 0; l < 4; l++) sum += a[i + l] * b[j + l];
    } while ((k += 4) < n);
    c[y * n + x] = sum;
}
