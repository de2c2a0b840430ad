#version 460
layout(binding = 0) uniform sampler2D earlier;
layout(location = 0) out vec4 swapped;
layout(location = 1) out uvec2 place;

void main() {
    swapped = texelFetch(earlier, ivec2(0), 0).bgra;
    place = uvec2(gl_FragCoord.xy);
}
