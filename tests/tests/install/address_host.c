// A host on the address route: `program COMPUTE.spv PUSH_OFFSET`. The shader's first push constant
// is the address of 5 words, whose sum is printed after the findings.
#include <spv_instrument.h>
#include <string.h>

#include "device.h"

#define SPVI(call) ((call) == SPVI_STATUS_OK ? (void)0 : fail(spvi_last_error()))

int main(int argc, char **argv) {
    static uint32_t words[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!file) fail("cannot open the shader");
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);

    SpviOptions *options = spvi_options_create();
    SpviCode *code;
    SpviManifest *manifest;
    SPVI(spvi_options_set(options, "route", "address"));
    SPVI(spvi_options_set(options, "push-offset", argv[2]));
    SPVI(spvi_instrument(words, size, options, &code, &manifest));
    const SpviEntry *entry = spvi_manifest_entry(manifest, "main", VK_SHADER_STAGE_COMPUTE_BIT);
    uint32_t push_offset = (uint32_t)spvi_manifest_push_offset(manifest);

    Device device = open_device();
    Buffer data = create_buffer(&device, 20), tree = create_buffer(&device, spvi_address_tree_size(3));
    memset(data.mapped, 0, data.size);
    SpviCapacity capacity = {.command_bytes = 4096, .record_bytes = 8192};
    Buffer buffer = create_buffer(&device, spvi_results_size(capacity));
    SpviResults *results;
    SPVI(spvi_results_create(buffer.mapped, buffer.size, capacity, 16, &results));
    SpviAddressRange ranges[] = {{data.address, data.size}, {4096, 16}, {8192, 16}};
    SPVI(spvi_address_tree_write(tree.mapped, tree.size, tree.address, ranges, 3));
    SPVI(spvi_results_set_address_tree(results, tree.address));

    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 128};
    VkPipelineLayoutCreateInfo info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, 0, NULL, 1, &range};
    VkPipelineLayout layout;
    VK(vkCreatePipelineLayout(device.handle, &info, NULL, &layout));
    VkPipeline pipeline = create_pipeline(&device, layout, VK_SHADER_STAGE_COMPUTE_BIT, spvi_code_words(code), spvi_code_size(code));

    uint8_t constants[128] = {0};
    memcpy(constants, &data.address, 8);
    SpviCommand dispatch = {.struct_size = sizeof dispatch, .kind = spvi_command_kind("vkCmdDispatch"),
                            .entries = &entry, .entry_count = 1};
    memcpy(dispatch.displaced, constants + push_offset, 8);
    uint32_t offset;
    SPVI(spvi_results_push(results, &dispatch, &offset));
    memcpy(constants + push_offset, &(VkDeviceAddress){buffer.address + offset}, 8);

    VkCommandBuffer commands = device.commands;
    VK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(commands, layout, range.stageFlags, 0, sizeof constants, constants);
    vkCmdDispatch(commands, 1, 1, 1);
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(commands));
    submit_and_wait(&device);

    SpviReport *report;
    SPVI(spvi_results_take(results, &report));
    const SpviLine *line;
    for (size_t i = 0; (line = spvi_report_line(report, i)); i++) puts(line->text);
    uint32_t sum = 0;
    for (int i = 0; i < 5; i++) sum += ((uint32_t *)data.mapped)[i];
    printf("sum %u\n", sum);

    spvi_report_destroy(report);
    spvi_results_destroy(results);
    spvi_manifest_destroy(manifest);
    spvi_code_destroy(code);
    spvi_options_destroy(options);
    vkDestroyPipeline(device.handle, pipeline, NULL);
    vkDestroyPipelineLayout(device.handle, layout, NULL);
    Buffer buffers[] = {data, tree, buffer};
    for (int i = 0; i < 3; i++) destroy_buffer(&device, &buffers[i]);
    close_device(&device);
    return 0;
}
