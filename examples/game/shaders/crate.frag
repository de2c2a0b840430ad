#version 450

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 tint;

layout(set = 1, binding = 0) uniform sampler2D planks;

layout(location = 0) out vec4 color;

void main() {
    color = vec4(texture(planks, uv).rgb * tint, 1);
}
