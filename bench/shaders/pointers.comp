#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#include "repeat.glsl"
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Values { float values[]; };
layout(push_constant) uniform Operands { Values a, b, c; };

#define SITE(n) sum += a.values[(gl_GlobalInvocationID.x * n + 7 * n) & 255];

void main() {
    float sum = 0;
    HUNDRED(0) HUNDRED(100) HUNDRED(200) HUNDRED(300) HUNDRED(400)
    c.values[gl_GlobalInvocationID.x] = sum;
}
