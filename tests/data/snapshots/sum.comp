#version 460
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) buffer Data { uint total; uint values[]; };
void main() {
    for (uint i = 0; i < count; i++) total += values[i];
}
