#version 450
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 target;
layout(binding = 0) readonly buffer Data { float data[]; };
layout(push_constant) uniform Scene { uint count; };

void main() {
    float value = data[count];
    uint n = 0;
    do {
        value = sin(value) + colour.y;
    } while (++n < 16 * count);
    target = vec4(value / 4);
}
