#version 460
layout(binding = 0) buffer Out { float values[]; };
layout(binding = 1) uniform sampler1D line;
layout(binding = 2) uniform sampler2DArray layers;
layout(binding = 3) uniform sampler3D volume;
layout(binding = 4) uniform samplerCube cube;
layout(binding = 5) uniform texture2D levels;
layout(binding = 6) uniform sampler tiled;
layout(binding = 7) uniform sampler2DMS multisampled;
layout(binding = 8) uniform sampler2DShadow shadow;
layout(binding = 9) uniform samplerBuffer texels;
layout(binding = 10, r32ui) uniform uimageBuffer counts;
layout(binding = 11, rgba16f) uniform image2D stored;

void main() {
    values[0] = textureLod(line, 0.5, 0.0).x;
    values[1] = texelFetch(layers, ivec3(0, 0, 1), 0).x;
    values[2] = texelFetch(volume, ivec3(0, 1, 1), 0).x;
    values[3] = textureLod(cube, vec3(0, -1, 0), 0.0).x;
    values[4] = textureLod(sampler2D(levels, tiled), vec2(1.25, 0.25), 0.0).x;
    values[5] = textureLod(sampler2D(levels, tiled), vec2(0.5), 1.0).x;
    values[6] = texelFetch(multisampled, ivec2(0), 3).x;
    values[7] = textureLod(shadow, vec3(0.5, 0.5, 0.25), 0.0);
    values[8] = texelFetch(texels, 1).y;
    imageAtomicAdd(counts, 1, 5u);
    imageStore(stored, ivec2(1, 0), vec4(0.1, 2, 3, 4));
}
