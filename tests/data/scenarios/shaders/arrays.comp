#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(set = 0, binding = 0) buffer Out { uint values[]; };
layout(set = 0, binding = 1) buffer Sparse { uint value; } sparse[4];
layout(set = 0, binding = 2) buffer Open { uint value; } open[];
layout(set = 1, binding = 0) uniform usampler2D textures[];

void main() {
    uint i = gl_GlobalInvocationID.x;
    values[i] = sparse[nonuniformEXT(i)].value + open[nonuniformEXT(i)].value
        + texelFetch(textures[nonuniformEXT(i)], ivec2(0), 0).x;
}
