#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 target;
layout(set = 1, binding = 0) uniform sampler2D textures[];
layout(push_constant) uniform Push { uint material; };

void main() {
    target = colour * texture(textures[material], colour.xy) / 8;
}
