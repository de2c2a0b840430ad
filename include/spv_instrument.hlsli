// debugBreak() and shaderAssert(condition) for Slang and HLSL:
//
//     #include "spv_instrument.hlsli"
//
// Drivers ignore a break, and spv-instrument reports it. With NDEBUG an assertion is left out.
#ifndef SPV_INSTRUMENT_HLSLI
#define SPV_INSTRUMENT_HLSLI

#if defined(__SLANG__)
[[vk::spirv_instruction(1, "NonSemantic.DebugBreak")]]
void debugBreak();

// Slang gives a macro's code the line of the macro's definition, so the break carries the caller's.
[[vk::spirv_instruction(1, "NonSemantic.DebugBreak")]]
void spvInstrumentBreakAt(uint line);
#elif defined(__spirv__)
[[vk::ext_extension("SPV_KHR_non_semantic_info")]]
[[vk::ext_instruction(1, "NonSemantic.DebugBreak")]]
void debugBreak();

#define spvInstrumentBreakAt(line) debugBreak()
#else
#error "debugBreak() needs slangc, or dxc with -spirv"
#endif

// A macro, so that a finding has the caller's line and variables.
#ifdef NDEBUG
#define shaderAssert(condition)
#else
#define shaderAssert(condition) if (condition) {} else spvInstrumentBreakAt(__LINE__)
#endif

#endif
