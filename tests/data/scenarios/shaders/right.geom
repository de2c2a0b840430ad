#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

// Moves each triangle half the viewport to the right.
void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position + vec4(1, 0, 0, 0);
        EmitVertex();
    }
}
