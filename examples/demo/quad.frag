#version 450
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_non_semantic_info"], set = "NonSemantic.DebugBreak", id = 1) void debugBreak();

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    // A vignette that fades too fast: it goes below zero in the corners.
    float brightness = 1.0 - 2.0 * distance(uv, vec2(0.5));
    if (brightness < 0.0) {
        debugBreak();
    }
    color = vec4(vec3(brightness), 1.0);
}
