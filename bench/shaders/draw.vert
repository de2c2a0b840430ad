#version 450
layout(location = 0) in vec2 position;
layout(location = 0) out vec4 colour;
layout(binding = 0) readonly buffer Data { vec4 data[]; };

void main() {
    colour = data[gl_VertexIndex & 3];
    gl_Position = vec4(position, 0, 1);
}
