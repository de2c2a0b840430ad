#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Words data; };
layout(push_constant) uniform Push { Node node; Words result; };

void main() {
    result.words[0] = node.data.words[1];
}
