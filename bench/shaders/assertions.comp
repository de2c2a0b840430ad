#version 450
#extension GL_GOOGLE_include_directive : require
#include "../../include/spv_instrument.glsl"
#include "repeat.glsl"
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Signal { float signal[]; };
layout(binding = 2) writeonly buffer Result { float result[]; };

#define SITE(n) value = value * 0.5 + float(n); shaderAssert(value >= 0);

void main() {
    float value = signal[gl_GlobalInvocationID.x];
    HUNDRED(0) HUNDRED(100)
    result[gl_GlobalInvocationID.x] = value;
}
