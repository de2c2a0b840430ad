#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) buffer Results { vec4 results[5]; };
layout(binding = 1) uniform sampler2D colors[];
layout(binding = 1) uniform usampler2D masks[];
layout(binding = 1) uniform sampler2DArray stacks[];
layout(binding = 1) uniform samplerCube cubes[];
layout(binding = 1) uniform sampler2DMS multisampled[];
layout(push_constant) uniform Push { uint first; };

void main() {
    results[0] = textureLod(colors[first], vec2(0), 0);
    results[1] = vec4(textureLod(masks[first + 1], vec2(0), 0));
    results[2] = vec4(textureSize(stacks[first + 2], 0), 0);
    results[3] = textureLod(cubes[first + 3], vec3(1, 0, 0), 0);
    if (first != 0) results[4] = texelFetch(multisampled[first], ivec2(0), 0);
}
