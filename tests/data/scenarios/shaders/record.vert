#version 460
layout(location = 0) in uint per_vertex;
layout(location = 1) in uint per_instance;
layout(binding = 0) buffer Seen { uint seen[]; };

// Sets a bit for the vertex's value, in the word of the instance's value.
void main() {
    atomicOr(seen[per_instance], 1u << per_vertex);
    gl_Position = vec4(0, 0, 0, 1);
    gl_PointSize = 1.0;
}
