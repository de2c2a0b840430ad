#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_spirv_intrinsics : require
#include "common.glsl"
spirv_instruction(extensions = ["SPV_KHR_non_semantic_info"], set = "NonSemantic.DebugBreak", id = 1) void debugBreak();

void wrong() {
    debugBreak();
    debugPrintfEXT("n is %u", n);
}

void main() {
    if (n == 4) wrong();
    result = n == 4 ? 1 : 14;
}
