// debugBreak() and shaderAssert(condition) for GLSL. Include this right after #version:
//
//     #extension GL_GOOGLE_include_directive : require
//     #include "spv_instrument.glsl"
//
// Drivers ignore a break, and spv-instrument reports it. With NDEBUG an assertion is left out.
#ifndef SPV_INSTRUMENT_GLSL
#define SPV_INSTRUMENT_GLSL

#extension GL_EXT_spirv_intrinsics : require

spirv_instruction(extensions = ["SPV_KHR_non_semantic_info"], set = "NonSemantic.DebugBreak", id = 1)
void debugBreak();

// A macro, so that a finding has the caller's line and variables.
#ifdef NDEBUG
#define shaderAssert(condition)
#else
#define shaderAssert(condition) if (condition) {} else debugBreak()
#endif

#endif
