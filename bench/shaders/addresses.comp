#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Matrix { float values[]; };
layout(push_constant) uniform Operands { Matrix a, b, c; uint size; };

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    float sum = 0;
    uint k = 0;
    do {
        sum += a.values[at.y * size + k] * b.values[k * size + at.x];
    } while (++k < size);
    c.values[at.y * size + at.x] = sum;
}
