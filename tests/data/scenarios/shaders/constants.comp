#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool NEGATE = false;
layout(constant_id = 2) const float SCALE = 1.0;
layout(constant_id = 3) const int64_t LARGE = 0;
layout(push_constant) uniform Push { float bias; uint first; };
layout(set = 1, binding = 2) uniform Settings { float factor; };
layout(set = 0, binding = 0) buffer Out { int64_t large; float values[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float value = float(first + i) * SCALE * factor + bias + EXTRA;
    values[i] = NEGATE ? -value : value;
    large = LARGE;
}
