// Every shader is right while `n` is 3, and has its bug when `n` is 4.
layout(push_constant) uniform Arguments { uint stage, n; uvec2 address; };
layout(binding = 0) readonly buffer Data { uint data[]; };
layout(binding = 1) buffer Result { uint result; };

// Reads past `data` in the one stage that is asked for.
#define PROBE(STAGE) if (stage == STAGE) result = data[n] + 1
