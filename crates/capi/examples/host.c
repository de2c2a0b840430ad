// A Vulkan host that checks its own shaders.
//
//     cc host.c -o host $(pkg-config --cflags --libs spv-instrument) -lvulkan
//     ./host VERTEX.spv COMPUTE.spv RESULTS.bin [OPTION VALUE]...
//
// It draws five vertices from a buffer of four. Then it dispatches one workgroup, which has the words
// 4, 9, 9, 9, 9 at set 0, binding 0 and their address as a push constant. It prints the findings, and
// saves the results buffer for `spv-instrument decode`.
#include <spv_instrument.h>
#include <string.h>

#include "device.h"

#define SPVI(call) ((call) == SPVI_STATUS_OK ? (void)0 : fail(spvi_last_error()))

enum { RESERVED_SET = 1 };

typedef struct {
    VkPipeline pipeline;
    SpviManifest *manifest;
    const SpviEntry *entry;
} Program;

static Program load_program(const Device *device, VkPipelineLayout layout, VkShaderStageFlagBits stage,
                            const char *path, SpviOptions *options) {
    static uint32_t words[1 << 18];
    FILE *file = fopen(path, "rb");
    if (!file) fail("cannot open a shader");
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);

    Program program;
    SpviCode *code;
    SPVI(spvi_options_set(options, "name", path));
    SPVI(spvi_instrument(words, size, options, &code, &program.manifest));
    program.entry = spvi_manifest_entry(program.manifest, "main", stage);
    program.pipeline = create_pipeline(device, layout, stage, spvi_code_words(code), spvi_code_size(code));
    spvi_code_destroy(code);
    return program;
}

// Prints what the shaders reported, and counts the errors.
static int print_findings(SpviResults *results) {
    SpviReport *report;
    SPVI(spvi_results_take(results, &report));
    int errors = 0;
    const SpviLine *line;
    for (size_t i = 0; (line = spvi_report_line(report, i)); i++) {
        printf("%s\n\n", line->text);
        errors += line->level == SPVI_LEVEL_ERROR;
    }
    fputs(spvi_report_lcov(report), stdout);
    spvi_report_destroy(report);
    return errors;
}

static void save(const Buffer *buffer, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(buffer->mapped, buffer->size, 1, file) != 1 || fclose(file)) fail("cannot save the results");
}

int main(int argc, char **argv) {
    if (argc < 4 || argc % 2) fail("usage: host VERTEX.spv COMPUTE.spv RESULTS.bin [OPTION VALUE]...");
    SpviOptions *options = spvi_options_create();
    SPVI(spvi_options_set(options, "set", "1"));
    for (int i = 4; i < argc; i += 2) SPVI(spvi_options_set(options, argv[i], argv[i + 1]));

    // The application's own data. Only the first 32 bytes are bound as vertices, so that the bad
    // fetch, which no shader can prevent, stays within the allocation.
    Device device = open_device();
    Buffer vertices = create_buffer(&device, 64), data = create_buffer(&device, 20);
    VkDeviceSize vertex_offset = 0, vertex_size = 32;
    memset(vertices.mapped, 0, vertices.size);
    memcpy(data.mapped, (uint32_t[]){4, 9, 9, 9, 9}, data.size);
    Set own = create_set(&device, &(Descriptor){0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {data.handle, 0, VK_WHOLE_SIZE}}, 1);

    // 1. The results buffer, the address table and the reserved set.
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device.physical, &properties);
    SpviCapacity capacity = {.command_bytes = 4096, .record_bytes = 8192, .printf_bytes = 8192};
    Buffer buffer = create_buffer(&device, spvi_results_size(capacity));
    SpviResults *results;
    SPVI(spvi_results_create(buffer.mapped, buffer.size, capacity,
                             (uint32_t)properties.limits.minUniformBufferOffsetAlignment, &results));
    Buffer table = create_buffer(&device, 4 + spvi_addresses_size(1));
    SPVI(spvi_addresses_write(table.mapped, table.size, 4, &(SpviAddressRange){data.address, data.size}, 1));
    Descriptor descriptors[] = {
        {SPVI_RESULTS_BINDING, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {buffer.handle, 0, VK_WHOLE_SIZE}},
        {SPVI_BLOCK_BINDING, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, {buffer.handle, 0, SPVI_BLOCK_RANGE}},
        {SPVI_ADDRESSES_BINDING, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {table.handle, 0, VK_WHOLE_SIZE}},
    };
    Set reserved = create_set(&device, descriptors, 3);

    // 2. Pipelines of instrumented code, whose layout has the reserved set.
    VkDescriptorSetLayout sets[] = {own.layout, [RESERVED_SET] = reserved.layout};
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof data.address};
    VkPipelineLayoutCreateInfo layout_info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, 2, sets, 1, &push};
    VkPipelineLayout layout;
    VK(vkCreatePipelineLayout(device.handle, &layout_info, NULL, &layout));
    Program vertex = load_program(&device, layout, VK_SHADER_STAGE_VERTEX_BIT, argv[1], options);
    Program compute = load_program(&device, layout, VK_SHADER_STAGE_COMPUTE_BIT, argv[2], options);

    // 3. Each command is described first, and runs with the dynamic offset that it was given.
    VkCommandBuffer commands = device.commands;
    VkDescriptorSet bound[] = {own.handle, [RESERVED_SET] = reserved.handle};
    uint32_t offset;
    VK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));

    SpviVertexBinding binding = {.binding = 0, .stride = 8, .size = vertex_size};
    SpviVertexAttribute attribute = {.location = 0, .binding = 0, .format = VK_FORMAT_R32G32_SFLOAT};
    SpviCommand draw = {.struct_size = sizeof draw, .kind = spvi_command_kind("vkCmdDraw"), .index = 0,
                        .entries = &vertex.entry, .entry_count = 1,
                        .vertex_bindings = &binding, .vertex_binding_count = 1,
                        .vertex_attributes = &attribute, .vertex_attribute_count = 1};
    SPVI(spvi_results_push(results, &draw, &offset));
    vkCmdBeginRendering(commands, &(VkRenderingInfo){TYPE(RENDERING_INFO), .renderArea.extent = {1, 1}, .layerCount = 1});
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, vertex.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 2, bound, 1, &offset);
    vkCmdBindVertexBuffers2(commands, 0, 1, &vertices.handle, &vertex_offset, &vertex_size, NULL);
    vkCmdDraw(commands, 5, 1, 0, 0);
    vkCmdEndRendering(commands);

    SpviCommand dispatch = {.struct_size = sizeof dispatch, .kind = spvi_command_kind("vkCmdDispatch"), .index = 1,
                            .entries = &compute.entry, .entry_count = 1};
    SPVI(spvi_results_push(results, &dispatch, &offset));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, compute.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 2, bound, 1, &offset);
    vkCmdPushConstants(commands, layout, push.stageFlags, 0, push.size, &data.address);
    vkCmdDispatch(commands, 1, 1, 1);

    // 4. Waiting alone does not make what shaders wrote visible to the host.
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(commands));
    submit_and_wait(&device);

    // 5. The findings.
    save(&buffer, argv[3]);
    int errors = print_findings(results);

    spvi_results_destroy(results);
    spvi_manifest_destroy(vertex.manifest);
    spvi_manifest_destroy(compute.manifest);
    spvi_options_destroy(options);
    vkDestroyPipeline(device.handle, vertex.pipeline, NULL);
    vkDestroyPipeline(device.handle, compute.pipeline, NULL);
    vkDestroyPipelineLayout(device.handle, layout, NULL);
    destroy_set(&device, &own);
    destroy_set(&device, &reserved);
    Buffer buffers[] = {vertices, data, buffer, table};
    for (int i = 0; i < 4; i++) destroy_buffer(&device, &buffers[i]);
    close_device(&device);
    return errors ? 1 : 0;
}
