#version 450
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 target;
struct Light { vec4 position; vec4 colour; };
layout(binding = 0) readonly buffer Lights { Light lights[]; };
layout(push_constant) uniform Scene { uint count; };

void main() {
    uint tile = (uint(gl_FragCoord.x) >> 4) + (uint(gl_FragCoord.y) >> 4);
    vec3 lit = vec3(0);
    uint n = 0;
    do {
        uint light = (tile + n) & 63;
        vec3 way = lights[light].position.xyz * 8 - vec3(gl_FragCoord.xy / 64, 0);
        lit += lights[light].colour.rgb * max(normalize(way).z, 0) / (1 + dot(way, way));
    } while (++n < count);
    target = vec4(lit, 1) * colour / 16;
}
