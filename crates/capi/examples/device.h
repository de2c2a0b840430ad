// The plain Vulkan 1.3 that host.c needs. Nothing here is particular to spv-instrument.
#ifndef DEVICE_H
#define DEVICE_H

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define VK(call) ((call) >= VK_SUCCESS ? (void)0 : fail(#call))

static void fail(const char *reason) {
    fprintf(stderr, "error: %s\n", reason);
    exit(2);
}

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice handle;
    VkCommandPool pool;
    VkCommandBuffer commands;
} Device;

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceAddress address;
    void *mapped;
    size_t size;
} Buffer;

// The first device, with its first queue and every feature that a manifest can require.
static Device open_device(void) {
    Device device;
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    VK(vkCreateInstance(&instance, NULL, &device.instance));
    uint32_t count = 1;
    VK(vkEnumeratePhysicalDevices(device.instance, &count, &device.physical));
    if (count == 0) fail("there is no Vulkan device");

    VkPhysicalDeviceFeatures core = {.vertexPipelineStoresAndAtomics = 1, .fragmentStoresAndAtomics = 1};
    VkPhysicalDeviceVulkan11Features v11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .shaderDrawParameters = 1};
    VkPhysicalDeviceVulkan12Features v12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &v11, .bufferDeviceAddress = 1};
    VkPhysicalDeviceVulkan13Features v13 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), .pNext = &v12, .dynamicRendering = 1};
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .pNext = &v13, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue, .pEnabledFeatures = &core};
    VK(vkCreateDevice(device.physical, &info, NULL, &device.handle));

    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO)};
    VK(vkCreateCommandPool(device.handle, &pool, NULL, &device.pool));
    VkCommandBufferAllocateInfo commands = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = device.pool, .commandBufferCount = 1};
    VK(vkAllocateCommandBuffers(device.handle, &commands, &device.commands));
    return device;
}

static void close_device(const Device *device) {
    vkDestroyCommandPool(device->handle, device->pool, NULL);
    vkDestroyDevice(device->handle, NULL);
    vkDestroyInstance(device->instance, NULL);
}

// A mapped, coherent buffer that can be used in any role.
static Buffer create_buffer(const Device *device, size_t size) {
    Buffer buffer = {.size = size};
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VK(vkCreateBuffer(device->handle, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, buffer.handle, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(device->physical, &memory);
    uint32_t type = 0, wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    while (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & wanted) != wanted) type++;

    VkMemoryAllocateFlagsInfo flags = {TYPE(MEMORY_ALLOCATE_FLAGS_INFO), .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {TYPE(MEMORY_ALLOCATE_INFO), .pNext = &flags, .allocationSize = needs.size, .memoryTypeIndex = type};
    VK(vkAllocateMemory(device->handle, &allocation, NULL, &buffer.memory));
    VK(vkBindBufferMemory(device->handle, buffer.handle, buffer.memory, 0));
    VK(vkMapMemory(device->handle, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    VkBufferDeviceAddressInfo address = {TYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer.handle};
    buffer.address = vkGetBufferDeviceAddress(device->handle, &address);
    return buffer;
}

static void destroy_buffer(const Device *device, const Buffer *buffer) {
    vkDestroyBuffer(device->handle, buffer->handle, NULL);
    vkFreeMemory(device->handle, buffer->memory, NULL);
}

typedef struct {
    uint32_t binding;
    VkDescriptorType type;
    VkDescriptorBufferInfo buffer;
} Descriptor;

typedef struct {
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet handle;
} Set;

// A set of up to four buffers, visible to every stage.
static Set create_set(const Device *device, const Descriptor *descriptors, uint32_t count) {
    Set set;
    VkDescriptorSetLayoutBinding bindings[4];
    VkDescriptorPoolSize sizes[4];
    for (uint32_t i = 0; i < count; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){descriptors[i].binding, descriptors[i].type, 1, VK_SHADER_STAGE_ALL, NULL};
        sizes[i] = (VkDescriptorPoolSize){descriptors[i].type, 1};
    }
    VkDescriptorSetLayoutCreateInfo layout = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = count, .pBindings = bindings};
    VK(vkCreateDescriptorSetLayout(device->handle, &layout, NULL, &set.layout));
    VkDescriptorPoolCreateInfo pool = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = count, .pPoolSizes = sizes};
    VK(vkCreateDescriptorPool(device->handle, &pool, NULL, &set.pool));
    VkDescriptorSetAllocateInfo allocation = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = set.pool,
                                              .descriptorSetCount = 1, .pSetLayouts = &set.layout};
    VK(vkAllocateDescriptorSets(device->handle, &allocation, &set.handle));
    for (uint32_t i = 0; i < count; i++) {
        VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .dstSet = set.handle, .dstBinding = descriptors[i].binding,
                                      .descriptorCount = 1, .descriptorType = descriptors[i].type, .pBufferInfo = &descriptors[i].buffer};
        vkUpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
    }
    return set;
}

static void destroy_set(const Device *device, const Set *set) {
    vkDestroyDescriptorPool(device->handle, set->pool, NULL);
    vkDestroyDescriptorSetLayout(device->handle, set->layout, NULL);
}

// A compute pipeline, or one that only runs a vertex shader on a strip with a vec2 at location 0.
static VkPipeline create_pipeline(const Device *device, VkPipelineLayout layout, VkShaderStageFlagBits stage,
                                  const uint32_t *words, size_t size) {
    VkPipeline pipeline;
    VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = size, .pCode = words};
    VkPipelineShaderStageCreateInfo shader = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage, .pName = "main"};
    VK(vkCreateShaderModule(device->handle, &module, NULL, &shader.module));
    if (stage == VK_SHADER_STAGE_COMPUTE_BIT) {
        VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .stage = shader, .layout = layout};
        VK(vkCreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    } else {
        VkVertexInputBindingDescription binding = {0, 8, VK_VERTEX_INPUT_RATE_VERTEX};
        VkVertexInputAttributeDescription attribute = {0, 0, VK_FORMAT_R32G32_SFLOAT, 0};
        VkPipelineVertexInputStateCreateInfo input = {TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO), NULL, 0, 1, &binding, 1, &attribute};
        VkPipelineInputAssemblyStateCreateInfo assembly = {TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                           .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
        VkPipelineRasterizationStateCreateInfo raster = {TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                                                         .rasterizerDiscardEnable = 1, .lineWidth = 1};
        VkGraphicsPipelineCreateInfo info = {TYPE(GRAPHICS_PIPELINE_CREATE_INFO), .stageCount = 1, .pStages = &shader,
                                             .pVertexInputState = &input, .pInputAssemblyState = &assembly,
                                             .pRasterizationState = &raster, .layout = layout};
        VK(vkCreateGraphicsPipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    }
    vkDestroyShaderModule(device->handle, shader.module, NULL);
    return pipeline;
}

static void submit_and_wait(const Device *device) {
    VkQueue queue;
    vkGetDeviceQueue(device->handle, 0, 0, &queue);
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &device->commands};
    VK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    VK(vkQueueWaitIdle(queue));
}

#endif
