#version 450

layout(location = 0) in vec3 position;
layout(location = 1) in vec2 uv;
// Per instance: where the crate stands, and how far it is turned.
layout(location = 2) in vec4 placement;
layout(location = 3) in uint material;

layout(set = 0, binding = 0) uniform Camera { mat4 view_projection; };
layout(set = 0, binding = 1) readonly buffer Materials { vec4 tints[]; };

layout(location = 0) out vec2 out_uv;
layout(location = 1) out vec3 out_tint;

void main() {
    float s = sin(placement.w), c = cos(placement.w);
    vec3 world = mat3(c, 0, -s, 0, 1, 0, s, 0, c) * position + placement.xyz;
    gl_Position = view_projection * vec4(world, 1);
    out_uv = uv;
    out_tint = tints[material].rgb * (0.8 + 0.4 * position.y);
}
