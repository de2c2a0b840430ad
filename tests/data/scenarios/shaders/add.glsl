#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT uint payload;
layout(binding = 1) buffer Out { uint values[]; };

void main() {
    payload |= BIT;
    values[3 + gl_LaunchIDEXT.x] = BIT;
}
