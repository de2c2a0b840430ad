#version 460
layout(push_constant) uniform Arguments { uint stage, n; };
layout(binding = 0) readonly buffer Lights { vec4 lights[]; };
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(0);
    for (uint k = 0; k < n / 32; k++) {
        vec3 way = lights[(uint(gl_FragCoord.x) / 16 + k) % 64].xyz - gl_FragCoord.xyz;
        colour += 1 / (1 + dot(way, way));
    }
}
