// The C interface of spv-instrument. docs/embedding.md shows it in use.
// Generated from crates/capi by `cargo xtask header`; do not edit.
//
// Pointers  Each must be null or point to what its type says, for the length given with it. A null
//           or misaligned one is refused where it is not optional. Strings are UTF-8.
// Handles   Each is freed once, by its own `destroy`, which accepts null. What a handle gives out
//           lives as long as it does. A call that fails sets its output handles to null.
// Threads   Any function may run on any thread, also on a handle that others are using. Only
//           `destroy` must come after every other use.

#ifndef SPV_INSTRUMENT_H
#define SPV_INSTRUMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The reserved set's storage buffer: the whole results buffer.
#define SPVI_RESULTS_BINDING 0

// The reserved set's dynamic uniform buffer: the results buffer again, from offset 0.
#define SPVI_BLOCK_BINDING 1

// The reserved set's storage buffer for the address table, which only "device-address" reads.
#define SPVI_ADDRESSES_BINDING 2

// The range of the descriptor at `SPVI_BLOCK_BINDING`, in bytes.
#define SPVI_BLOCK_RANGE 16384

// What `spvi_fetch_limit` gives where no 32-bit index can fail.
#define SPVI_UNLIMITED 18446744073709551615ull

// How a call ended. Later releases may add failures.
enum SpviStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It did what was asked.
  SPVI_STATUS_OK = 0,
  // The host passed a null pointer, an unknown name or a size that cannot be right.
  SPVI_STATUS_BAD_ARGUMENT = 1,
  // The module, manifest or results buffer was refused.
  SPVI_STATUS_BAD_INPUT = 2,
  // The results buffer has no room for the command. Use another buffer.
  SPVI_STATUS_FULL = 3,
  // The library has a bug. Handles can still be destroyed.
  SPVI_STATUS_INTERNAL = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpviStatus SpviStatus;
#else
typedef int32_t SpviStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How much a line matters. Later releases may add more.
enum SpviLevel
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // No finding: something was not checked, or records were lost.
  SPVI_LEVEL_NOTICE = 0,
  // Output that the user asked for: a printf or a breakpoint.
  SPVI_LEVEL_INFO = 1,
  // Legal or harmless on some devices, but likely a bug.
  SPVI_LEVEL_WARNING = 2,
  // Undefined behaviour, or a break.
  SPVI_LEVEL_ERROR = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpviLevel SpviLevel;
#else
typedef int32_t SpviLevel;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An instrumented module's words.
typedef struct SpviCode SpviCode;

// An instrumented entry point. It belongs to its manifest.
typedef struct SpviEntry SpviEntry;

// What was added to a module, and what its host must provide.
typedef struct SpviManifest SpviManifest;

// What to check, and what the device allows.
typedef struct SpviOptions SpviOptions;

// What a results buffer held: its findings, command by command, and then its notices.
typedef struct SpviReport SpviReport;

// Lays out one results buffer, and remembers the manifests of the commands in it.
typedef struct SpviResults SpviResults;

// A live buffer that has a device address.
typedef struct SpviAddressRange {
  // From `vkGetBufferDeviceAddress`.
  uint64_t address;
  // Its size in bytes.
  uint64_t size;
} SpviAddressRange;

// A vertex buffer binding as it stands at a draw. Leave out one that has a null buffer.
typedef struct SpviVertexBinding {
  // The binding number.
  uint32_t binding;
  // The bytes from one element to the next.
  uint32_t stride;
  // A `VkVertexInputRate`.
  uint32_t input_rate;
  // The instance divisor, which is 1 unless the pipeline says otherwise. 0 is Vulkan's 0.
  uint32_t divisor;
  // The bytes of the bound range.
  uint64_t size;
} SpviVertexBinding;

// The same fields as `VkVertexInputAttributeDescription`.
typedef struct SpviVertexAttribute {
  // The shader input's location.
  uint32_t location;
  // The binding that it is fetched from.
  uint32_t binding;
  // A `VkFormat`.
  uint32_t format;
  // The offset within an element.
  uint32_t offset;
} SpviVertexAttribute;

// The length of a descriptor array that the shader declares without one.
typedef struct SpviDescriptorArray {
  // The array's set.
  uint32_t set;
  // The array's binding.
  uint32_t binding;
  // How many descriptors the bound set has there.
  uint32_t count;
} SpviDescriptorArray;

// One draw, dispatch or trace. Zero it first: a field that is zero switches its use off.
typedef struct SpviCommand {
  // `sizeof(SpviCommand)`, by which later releases know which fields the host has.
  size_t struct_size;
  // From `spvi_command_kind`.
  uint32_t kind;
  // Its place among the draws and dispatches of its command buffer, as findings give it.
  uint32_t index;
  // The entry points that it runs, each in a slot of its own. Null ones are passed over.
  const struct SpviEntry *const *entries;
  // How many.
  size_t entry_count;
  // The bound vertex buffers.
  const struct SpviVertexBinding *vertex_bindings;
  // How many.
  size_t vertex_binding_count;
  // The pipeline's attributes. Those that the shader does not read are passed over.
  const struct SpviVertexAttribute *vertex_attributes;
  // How many.
  size_t vertex_attribute_count;
  // The runtime-sized descriptor arrays. Indices into one that is left out go unchecked.
  const struct SpviDescriptorArray *descriptor_arrays;
  // How many.
  size_t descriptor_array_count;
  // `firstInstance`, for modules instrumented with "draw-parameters" set to "false".
  uint32_t first_instance;
  // Not 0 if robustness makes a fetch past a vertex buffer legal, so that it only warns.
  uint32_t robust_vertex_fetch;
  // On the address route: the bytes that the host would have pushed where the address goes.
  uint8_t displaced[8];
  // The bytes of the bound resource heap. With 0, indices into it go unchecked.
  uint64_t resource_heap_bytes;
  // The same for the sampler heap.
  uint64_t sampler_heap_bytes;
  // The device's `maxMeshWorkGroupCount`, then its `maxMeshWorkGroupTotalCount`, for task shaders.
  uint32_t mesh_group_limits[4];
} SpviCommand;

// A finding or a notice. Later releases may add fields at the end. A string that does not apply is
// empty, and a number 0.
typedef struct SpviLine {
  // How much it matters.
  SpviLevel level;
  // The `index` of its command.
  uint32_t command_index;
  // The line in `file`, from 1.
  uint32_t line;
  // The column, from 1.
  uint32_t column;
  // The source file, as the compiler named it.
  const char *file;
  // The check's name.
  const char *check;
  // What happened, or a printf's text.
  const char *message;
  // The rule that was broken.
  const char *vuid;
  // The whole diagnostic as the command line prints it, without colour.
  const char *text;
  // Every field as one JSON object, as `--format json` prints it.
  const char *json;
} SpviLine;

// The sizes of a results buffer's areas.
typedef struct SpviCapacity {
  // For the commands; see `spvi_command_size`.
  uint32_t command_bytes;
  // For the invocations and values of findings, about 64 bytes each.
  uint32_t record_bytes;
  // For printf lines: 28 bytes each, and their arguments.
  uint32_t printf_bytes;
} SpviCapacity;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's release, such as "0.1.0".
const char *spvi_version(void);

// The most bytes that a snapshot of this many buffers takes. A table is 4 bytes and its snapshots.
uint64_t spvi_addresses_size(uint32_t range_count);

// Writes a snapshot of `ranges`, which can be in any order, at the byte `offset` of a table of
// `size` bytes, and then makes it the current one. `offset` is a multiple of 4, from 4. While work
// is running, choose one that leaves the snapshots which it may read alone.
SpviStatus spvi_addresses_write(void *table,
                                size_t size,
                                uint32_t offset,
                                const struct SpviAddressRange *ranges,
                                uint32_t range_count);

// The most bytes that the address route's tree of this many buffers takes.
uint64_t spvi_address_tree_size(uint32_t range_count);

// Writes the address route's tree of `ranges`, which can be in any order, to the `size` bytes at
// `tree`. Their device address is `address`, a multiple of 16. No running work may be reading them.
SpviStatus spvi_address_tree_write(void *tree,
                                   size_t size,
                                   uint64_t address,
                                   const struct SpviAddressRange *ranges,
                                   uint32_t range_count);

// Why the calling thread's last failed call failed. It is valid until that thread's next failure.
const char *spvi_last_error(void);

// The number of a command such as "vkCmdDrawIndexed", or 0 for an unknown name. The numbers are
// those of docs/buffer-format.md, and never change.
uint32_t spvi_command_kind(const char *name);

// The `command_bytes` that are sure to hold a command. Their sum holds several, with room to spare.
SpviStatus spvi_command_size(const struct SpviCommand *command, uint64_t *bytes);

// Adds checks to the `size` bytes of SPIR-V at `words`. Null `options` are the defaults. The code
// can be destroyed once the driver has it, and the manifest kept to decode its results.
SpviStatus spvi_instrument(const uint32_t *words,
                           size_t size,
                           const struct SpviOptions *options,
                           struct SpviCode **code,
                           struct SpviManifest **manifest);

// The words, for `VkShaderModuleCreateInfo::pCode`.
const uint32_t *spvi_code_words(const struct SpviCode *code);

// Their size in bytes, for `VkShaderModuleCreateInfo::codeSize`.
size_t spvi_code_size(const struct SpviCode *code);

// Frees code.
void spvi_code_destroy(struct SpviCode *code);

// Reads the `size` bytes of a manifest file, for a module that was instrumented earlier.
SpviStatus spvi_manifest_parse(const char *json, size_t size, struct SpviManifest **manifest);

// The text of the manifest file, which has everything: sites, skipped places, breakpoints.
const char *spvi_manifest_json(const struct SpviManifest *manifest);

// The byte of the push constants at which the module reads its block's address, or -1 on the set route.
int64_t spvi_manifest_push_offset(const struct SpviManifest *manifest);

// The number of the reserved descriptor set, or `UINT32_MAX` on the address route.
uint32_t spvi_manifest_set(const struct SpviManifest *manifest);

// The Vulkan name of a device feature that the added code needs, or null past the last.
const char *spvi_manifest_requirement(const struct SpviManifest *manifest, size_t index);

// Whether a check has a site in the module. "printf" needs a printf area, and "device-address"
// the address table.
bool spvi_manifest_uses(const struct SpviManifest *manifest, const char *check);

// The entry point of this name and `VkShaderStageFlagBits`, or null if it was left unchanged and
// so needs nothing from the host.
const struct SpviEntry *spvi_manifest_entry(const struct SpviManifest *manifest,
                                            const char *name,
                                            uint32_t stage);

// Frees a manifest and its entries. Commands that were pushed with them can still be decoded.
void spvi_manifest_destroy(struct SpviManifest *manifest);

// The default options.
struct SpviOptions *spvi_options_create(void);

// Sets one option, such as "checks" to "default,shared-race". docs/embedding.md lists them.
SpviStatus spvi_options_set(struct SpviOptions *options, const char *key, const char *value);

// Frees options.
void spvi_options_destroy(struct SpviOptions *options);

// Decodes any results buffer of `size` bytes, such as a copy or a dump, and leaves it unchanged.
SpviStatus spvi_decode(const void *memory,
                       size_t size,
                       const struct SpviManifest *const *manifests,
                       size_t manifest_count,
                       struct SpviReport **report);

// The line at `index`, or null past the last.
const struct SpviLine *spvi_report_line(const struct SpviReport *report, size_t index);

// The counts of "coverage" as an lcov tracefile, which is empty without that check.
const char *spvi_report_lcov(const struct SpviReport *report);

// Frees a report and its lines.
void spvi_report_destroy(struct SpviReport *report);

// The bytes of a results buffer with these areas.
uint64_t spvi_results_size(struct SpviCapacity capacity);

// Starts a results buffer in the `size` bytes at `memory`, which must stay mapped while the handle
// is in use. `alignment` is the device's `minUniformBufferOffsetAlignment`. Neither the host nor
// the device may be using the memory during a call on the handle.
SpviStatus spvi_results_create(void *memory,
                               size_t size,
                               struct SpviCapacity capacity,
                               uint32_t alignment,
                               struct SpviResults **results);

// On the address route, gives the commands the tree at the device address `tree`, which
// `spvi_address_tree_write` wrote. With 0, as at first, "device-address" is off.
SpviStatus spvi_results_set_address_tree(struct SpviResults *results, uint64_t tree);

// Adds a command, and gives the dynamic offset with which to bind the reserved set for it. On the
// address route, push the sum of that offset and the buffer's device address.
SpviStatus spvi_results_push(struct SpviResults *results,
                             const struct SpviCommand *command,
                             uint32_t *dynamic_offset);

// Decodes what the shaders wrote and clears it, so that the same commands can run again. Call it
// once their work is done and visible to the host. It is quick when nothing fired.
SpviStatus spvi_results_take(struct SpviResults *results, struct SpviReport **report);

// Forgets the commands and whatever they wrote, so that the buffer can serve another recording.
SpviStatus spvi_results_reset(struct SpviResults *results);

// Frees the handle. It does not touch the memory.
void spvi_results_destroy(struct SpviResults *results);

// How many elements of a binding hold all of its `attributes`, or `SPVI_UNLIMITED`.
// `spvi_results_push` works this out itself; it is for a host that checks draws on the CPU too.
SpviStatus spvi_fetch_limit(const struct SpviVertexBinding *binding,
                            const struct SpviVertexAttribute *attributes,
                            size_t attribute_count,
                            uint64_t *elements);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPV_INSTRUMENT_H */
