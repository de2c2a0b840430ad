#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint BINS = 256;
layout(push_constant) uniform Settings { float exposure; };
layout(binding = 0) readonly buffer Pixels { float pixels[]; };
layout(binding = 1) buffer Histogram { uint bins[]; };

void main() {
    float light = clamp(pixels[gl_GlobalInvocationID.x] * exposure, 0.0, 1.0);
    uint bin = uint(light * BINS);
    atomicAdd(bins[bin], 1);
}
