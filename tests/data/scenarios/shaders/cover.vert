#version 460
layout(push_constant) uniform Push { vec4 color; float depth; };

// One triangle that covers the viewport.
void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, depth, 1);
}
