#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint VARIANT = 0;
layout(binding = 0) readonly buffer Signal { float signal[]; };
layout(binding = 1) readonly buffer Weights { float weights[]; };
layout(binding = 2) buffer Filtered { float filtered[]; };
layout(push_constant) uniform Size { uint taps; };
shared float tile[128];

void main() {
    uint own = gl_LocalInvocationIndex, at = gl_GlobalInvocationID.x;
    tile[own] = signal[at + VARIANT];
    tile[own + 64] = signal[at + VARIANT + 64];
    barrier();
    float sum = 0, total = 0;
    uint tap = 0;
    do {
        float weight = exp(-weights[tap] * float(VARIANT + 1));
        sum += weight * tile[own + tap];
        total += weight;
    } while (++tap < taps);
    filtered[at] += sum / total;
}
