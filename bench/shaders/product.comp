#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Size { uint size; };

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    float sum = 0;
    uint k = 0;
    do {
        sum += a[at.y * size + k] * b[k * size + at.x];
    } while (++k < size);
    c[at.y * size + at.x] = sum;
}
