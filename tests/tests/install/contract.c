// Calls every function of the C interface, rightly and wrongly. Its argument is the fixtures' folder.
#include <pthread.h>
#include <spv_instrument.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == SPVI_STATUS_OK)
#define FAILS(call, status, reason) CHECK((call) == SPVI_STATUS_##status && strstr(spvi_last_error(), reason))

enum { VERTEX = 0x1, COMPUTE = 0x20, R32G32_SFLOAT = 103, THREADS = 4, PUSHES = 50 };
// Word offsets from docs/buffer-format.md.
enum { DIRTY = 3, COMMAND_INDEX = 3, FETCHES = 10, FETCH_COUNT = 11, SLOTS = 8 };

static void fail(int line, const char *condition) {
    fprintf(stderr, "line %d: %s; the last error is: %s\n", line, condition, spvi_last_error());
    exit(1);
}

typedef struct {
    void *bytes;
    size_t size;
} File;

static File read_file(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *stream = fopen(path, "rb");
    CHECK(stream && fseek(stream, 0, SEEK_END) == 0);
    File file = {NULL, (size_t)ftell(stream)};
    rewind(stream);
    CHECK((file.bytes = calloc(file.size + 1, 1)) && fread(file.bytes, file.size, 1, stream) == 1);
    fclose(stream);
    return file;
}

static SpviManifest *instrument(const char *name, const SpviOptions *options) {
    File file = read_file(".", name);
    SpviCode *code;
    SpviManifest *manifest;
    OK(spvi_instrument(file.bytes, file.size, options, &code, &manifest));
    CHECK(spvi_code_size(code) > file.size && spvi_code_words(code)[0] == 0x07230203);
    spvi_code_destroy(code);
    free(file.bytes);
    return manifest;
}

static SpviCommand command(const char *name, const SpviEntry *const *entries, size_t count) {
    return (SpviCommand){.struct_size = sizeof(SpviCommand), .kind = spvi_command_kind(name), .entries = entries, .entry_count = count};
}

static uint32_t *start_results(uint32_t command_bytes, SpviResults **results) {
    SpviCapacity capacity = {command_bytes, 1024, 0};
    uint32_t *words = malloc(spvi_results_size(capacity));
    OK(spvi_results_create(words, spvi_results_size(capacity), capacity, 256, results));
    return words;
}

static void options_reach_the_manifest(void) {
    const char *pairs[][2] = {
        {"name", "lit"}, {"skip", "printf"}, {"checks", "all"}, {"legal", "none"}, {"set", "3"}, {"slot", "20"},
        {"entry", "main"}, {"stage", "compute"}, {"eager", "true"}, {"null-descriptors", "false"},
        {"draw-parameters", "false"}, {"shared-memory-limit", "16384"}, {"break", "share"}, {"invocation", "2,0,0"},
        {"specialization", "0=1, 2=3"}, {"non-uniform-lengths", "false"},
    };
    SpviOptions *options = spvi_options_create();
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) OK(spvi_options_set(options, pairs[i][0], pairs[i][1]));
    FAILS(spvi_options_set(options, "colour", "red"), BAD_ARGUMENT, "no such option");
    FAILS(spvi_options_set(options, "checks", "vertex"), BAD_ARGUMENT, "vertex-fetch");
    FAILS(spvi_options_set(options, "name", "\xff"), BAD_ARGUMENT, "UTF-8");

    SpviManifest *manifest = instrument("faults.comp.spv", options);
    CHECK(spvi_manifest_set(manifest) == 3);
    CHECK(spvi_manifest_uses(manifest, "breakpoint") && !spvi_manifest_uses(manifest, "printf"));
    CHECK(strstr(spvi_manifest_json(manifest), "\"slot\":20") && strstr(spvi_manifest_json(manifest), "\"name\":\"lit\""));
    CHECK(spvi_manifest_entry(manifest, "main", COMPUTE) && !spvi_manifest_entry(manifest, "main", VERTEX));
    CHECK(!spvi_manifest_requirement(manifest, 0));
    spvi_manifest_destroy(manifest);
    spvi_options_destroy(options);
}

static void bad_arguments_are_refused(void) {
    uint32_t words[8] = {1, 2, 3};
    SpviCode *code = (SpviCode *)words;
    SpviManifest *manifest = (SpviManifest *)words;
    SpviResults *results;
    SpviReport *report;
    FAILS(spvi_instrument(words, sizeof words, NULL, &code, &manifest), BAD_INPUT, "not SPIR-V");
    CHECK(!code && !manifest);
    FAILS(spvi_instrument(words, 7, NULL, &code, &manifest), BAD_INPUT, "whole number");
    FAILS(spvi_instrument(NULL, 4, NULL, &code, &manifest), BAD_ARGUMENT, "`words` is null");
    FAILS(spvi_instrument(words, 4, NULL, NULL, &manifest), BAD_ARGUMENT, "`code` is null");
    FAILS(spvi_manifest_parse("{\"format\":2}", 12, &manifest), BAD_INPUT, "upgrade");
    FAILS(spvi_decode((char *)words + 1, 16, NULL, 0, &report), BAD_ARGUMENT, "misaligned");
    FAILS(spvi_decode(words, sizeof words, NULL, 0, &report), BAD_INPUT, "not a results buffer");
    FAILS(spvi_results_create(words, sizeof words, (SpviCapacity){64, 64, 64}, 16, &results), BAD_ARGUMENT, "bytes, not 32");
    FAILS(spvi_results_take(NULL, &report), BAD_ARGUMENT, "`results` is null");
    uint64_t bytes;
    FAILS(spvi_command_size(&(SpviCommand){0}, &bytes), BAD_ARGUMENT, "struct_size");
    SpviCommand unknown = command("vkCmdCopyBuffer", NULL, 0);
    FAILS(spvi_command_size(&unknown, &bytes), BAD_ARGUMENT, "`kind`");
    CHECK(!spvi_manifest_json(NULL) && !spvi_code_size(NULL) && !spvi_report_line(NULL, 0));
    spvi_report_destroy(NULL);
}

static void fetch_limits_and_addresses(void) {
    SpviVertexAttribute attributes[] = {{0, 0, R32G32_SFLOAT, 4}, {1, 1, R32G32_SFLOAT, 1000}};
    uint64_t elements;
    OK(spvi_fetch_limit(&(SpviVertexBinding){.stride = 16, .size = 44}, attributes, 2, &elements));
    CHECK(elements == 3);
    OK(spvi_fetch_limit(&(SpviVertexBinding){.stride = 0, .size = 12}, attributes, 2, &elements));
    CHECK(elements == SPVI_UNLIMITED);

    SpviAddressRange ranges[] = {{1ull << 32, 16}, {64, 8}};
    size_t size = 8 + spvi_addresses_size(2);
    uint32_t *table = calloc(size, 1), expected[] = {2, 0, 2, 64, 0, 72, 0, 0, 1, 16, 1};
    OK(spvi_addresses_write(table, size, 8, ranges, 2));
    FAILS(spvi_addresses_write(table, size, 12, ranges, 2), BAD_ARGUMENT, "needs 48 bytes");
    FAILS(spvi_addresses_write(table, size, 0, ranges, 2), BAD_ARGUMENT, "offset 0");
    CHECK(size == sizeof expected && memcmp(table, expected, size) == 0);
    free(table);
}

// The test plays the device here, by setting a site's bit.
static void a_buffer_is_filled_read_and_reused(void) {
    SpviManifest *vertex = instrument("quad.vert.spv", NULL), *array = instrument("array.comp.spv", NULL);
    CHECK(strcmp(spvi_manifest_requirement(vertex, 1), "vertexPipelineStoresAndAtomics") == 0);
    const SpviEntry *entries[] = {spvi_manifest_entry(vertex, "main", VERTEX), NULL, spvi_manifest_entry(array, "main", COMPUTE)};
    SpviVertexBinding bindings[] = {{.binding = 0, .stride = 8, .size = 32}, {.binding = 1, .stride = 8}};
    SpviVertexAttribute attributes[] = {{0, 0, R32G32_SFLOAT, 0}, {5, 1, R32G32_SFLOAT, 0}};
    SpviCommand draw = command("vkCmdDraw", entries, 2), dispatch = command("vkCmdDispatch", &entries[2], 1);
    draw.index = 9;
    draw.vertex_bindings = bindings, draw.vertex_binding_count = 2;
    draw.vertex_attributes = attributes, draw.vertex_attribute_count = 2;
    dispatch.descriptor_arrays = &(SpviDescriptorArray){0, 2, 6}, dispatch.descriptor_array_count = 1;

    uint64_t bytes;
    OK(spvi_command_size(&draw, &bytes));
    SpviResults *results;
    uint32_t offset, *words = start_results((uint32_t)bytes, &results);
    OK(spvi_results_push(results, &dispatch, &offset));
    uint32_t *block = words + offset / 4, *compute_slot = block + block[SLOTS] + 2 * 4;
    CHECK(offset % 256 == 0 && block[compute_slot[2]] == 6 + 1);
    FAILS(spvi_results_push(results, &draw, &offset), FULL, "no room");
    OK(spvi_results_reset(results));
    OK(spvi_results_push(results, &draw, &offset));
    block = words + offset / 4;
    CHECK(block[FETCH_COUNT] == 1 && block[block[FETCHES] + 1] == 4);
    spvi_manifest_destroy(vertex);
    spvi_manifest_destroy(array);

    words[DIRTY] = words[block[block[SLOTS]]] = 1;
    for (int run = 0; run < 2; run++) {
        SpviReport *report;
        OK(spvi_results_take(results, &report));
        const SpviLine *line = spvi_report_line(report, 0);
        CHECK(run == 0 ? line && line->command_index == 9 && strcmp(line->check, "vertex-fetch") == 0 : !line);
        spvi_report_destroy(report);
    }
    spvi_results_destroy(results);
    free(words);
}

static void modules_cannot_share_a_slot(void) {
    SpviManifest *a = instrument("faults.comp.spv", NULL), *b = instrument("array.comp.spv", NULL);
    const SpviEntry *entries[] = {spvi_manifest_entry(a, "main", COMPUTE), spvi_manifest_entry(b, "main", COMPUTE)};
    SpviCommand both = command("vkCmdDispatch", entries, 2);
    uint64_t bytes;
    FAILS(spvi_command_size(&both, &bytes), BAD_ARGUMENT, "two modules have slot 2");
    spvi_manifest_destroy(a);
    spvi_manifest_destroy(b);
}

static void a_dump_is_decoded(const char *fixtures) {
    File json = read_file(fixtures, "quad.vert.spv.json"), dump = read_file(fixtures, "results.bin");
    SpviManifest *manifest;
    SpviReport *report;
    OK(spvi_manifest_parse(json.bytes, json.size, &manifest));
    OK(spvi_decode(dump.bytes, dump.size, &(const SpviManifest *){manifest}, 1, &report));

    // Another module, whose hash differs only in the half that a block does not hold.
    char *hash = strstr(json.bytes, "\"hash\":");
    CHECK(hash && (hash = strchr(hash + 7, '"')));
    hash[1] = hash[1] == '0' ? '1' : '0';
    SpviManifest *alike;
    SpviReport *refused;
    OK(spvi_manifest_parse(json.bytes, json.size, &alike));
    FAILS(spvi_decode(dump.bytes, dump.size, (const SpviManifest *[]){manifest, alike}, 2, &refused), BAD_INPUT, "end alike");
    spvi_manifest_destroy(alike);
    spvi_manifest_destroy(manifest);
    free(json.bytes);
    free(dump.bytes);

    const SpviLine *finding = spvi_report_line(report, 0), *notice = spvi_report_line(report, 1);
    CHECK(finding->level == SPVI_LEVEL_ERROR && finding->line == 7 && strcmp(finding->file, "quad.vert") == 0);
    CHECK(strcmp(finding->message, "vertex 4 was fetched from a buffer of 4 vertices") == 0);
    CHECK(strcmp(finding->vuid, "VUID-vkCmdDraw-None-02721") == 0);
    CHECK(strstr(finding->text, "uv = corner") && strstr(finding->json, "\"kind\":\"finding\""));
    CHECK(notice->level == SPVI_LEVEL_NOTICE && strstr(notice->message, "no manifest was given"));
    CHECK(!spvi_report_line(report, 2) && strstr(spvi_report_lcov(report), "SF:quad.vert"));
    spvi_report_destroy(report);
}

static struct {
    SpviOptions *options;
    SpviManifest *manifest;
    SpviResults *results;
    uint32_t offsets[THREADS][PUSHES];
} shared;

static void *work(void *argument) {
    uint32_t thread = *(uint32_t *)argument;
    char key[] = {(char)('a' + thread), '?', 0};
    CHECK(spvi_options_set(shared.options, key, "") == SPVI_STATUS_BAD_ARGUMENT);
    SpviManifest *own = instrument("quad.vert.spv", shared.options);
    CHECK(strcmp(spvi_manifest_json(own), spvi_manifest_json(shared.manifest)) == 0);
    spvi_manifest_destroy(own);
    const SpviEntry *entry = spvi_manifest_entry(shared.manifest, "main", VERTEX);
    SpviCommand draw = command("vkCmdDraw", &entry, 1);
    for (uint32_t i = 0; i < PUSHES; i++) {
        draw.index = thread * PUSHES + i;
        OK(spvi_results_push(shared.results, &draw, &shared.offsets[thread][i]));
    }
    CHECK(strstr(spvi_last_error(), key));
    return NULL;
}

static void threads_share_handles(void) {
    shared.options = spvi_options_create();
    shared.manifest = instrument("quad.vert.spv", shared.options);
    uint32_t numbers[THREADS], *words = start_results(1 << 16, &shared.results);
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) numbers[i] = i, CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
    for (uint32_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (uint32_t i = 0; i < THREADS * PUSHES; i++) CHECK(words[shared.offsets[i / PUSHES][i % PUSHES] / 4 + COMMAND_INDEX] == i);
    spvi_results_destroy(shared.results);
    spvi_manifest_destroy(shared.manifest);
    spvi_options_destroy(shared.options);
    free(words);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    options_reach_the_manifest();
    bad_arguments_are_refused();
    fetch_limits_and_addresses();
    a_buffer_is_filled_read_and_reused();
    modules_cannot_share_a_slot();
    a_dump_is_decoded(argv[1]);
    threads_share_handles();
    printf("spv-instrument %s passed\n", spvi_version());
    return 0;
}
