#version 460
#extension GL_EXT_debug_printf : require
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_non_semantic_info"], set = "NonSemantic.DebugBreak", id = 1) void debugBreak();

layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint bad; uint values[]; };
shared uint tile[4];

uint share(uint total, uint parts) {
    return total / parts;
}

void main() {
    uint id = gl_LocalInvocationIndex;
    tile[id] = id;
    barrier();
    if (id == 0) {
        values[0] = tile[bad];
    } else if (id == 1) {
        values[bad] = 7;
    } else if (id == 2) {
        values[2] = share(12, bad - 4);
    } else {
        debugPrintfEXT("%u of %5.2v2f", id, vec2(0.5, bad));
        values[3] = uint(sqrt(3.0 - bad) > 0.0);
        debugBreak();
    }
}
