#version 450
layout(binding = 0) uniform sampler2D blocks;
layout(binding = 1) readonly buffer Palette { vec4 palette[]; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    color = palette[int(texture(blocks, uv).r * 3.0 + 0.5)];
}
