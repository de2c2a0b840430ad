// The GPU's side of docs/buffer-format.md. The linker copies in only the functions that are used.
// Only set_route.wgsl and address_route.wgsl know how the buffers are reached.

// Set at the entry point, since code that stages share cannot read a stage's built-ins.
var<private> slot_and_stage: u32;
var<private> invocation: vec3<u32>;

const DIRTY = 3u;
const RECORD_AREA = 4u;
const PRINTF_AREA = 8u;
const AREA_START = 0u;
const AREA_CAPACITY = 1u;
const AREA_USED = 2u;
const AREA_LOST = 3u;
const RECORD_WORDS = 7u;

const BLOCK_OWN_OFFSET = 2u;
const BLOCK_SLOTS = 8u;
const BLOCK_SLOT_COUNT = 9u;

fn enter(own_slot_and_stage: u32, x: u32, y: u32, z: u32) {
    slot_and_stage = own_slot_and_stage;
    invocation = vec3(x, y, z);
}

fn word(offset: u32) -> u32 {
    return quad(offset)[offset & 3u];
}

fn put(offset: u32, value: u32) {
    store_word(results_memory(), offset, value);
}

fn put_in_line(offset: u32, value: u32) {
    store_word(printf_memory().xy, offset, value);
}

// The offsets of this module's bits, hit counters and inputs, or zeros if the block has no such slot.
fn slot() -> vec4<u32> {
    let number = slot_and_stage & 0xffffu;
    let exists = number < word(BLOCK_SLOT_COUNT);
    return select(vec4(0u), quad(select(0u, word(BLOCK_SLOTS) + 4u * number, exists)), exists);
}

fn input(number: u32) -> u32 {
    let inputs = slot().z;
    return select(0u, word(select(0u, inputs + number, inputs != 0u)), inputs != 0u);
}

// Counting stops here, so that a bug in every invocation costs each one load and no write.
const MOST_HITS = 1048576u;

const STEP_HIT = 0u;
const STEP_RESERVE = 2u;
const STEP_FIRST_WORD = 3u;

// Adds one to the word `counter` and, if `wanted`, writes a record of `count` values to the `area` of
// `memory`, whose `used` grows by `growth`.
// Gives the offset of its values, where the caller puts any past the eighth, or 0 if there is none.
//
// Every write is an addition to zeroed memory, so one instruction in a loop does them all. Drivers
// inline this at each use, and lavapipe unrolls each atomic and store for every lane.
fn append(memory: vec3<u32>, area: u32, growth: u32, counter: u32, wanted: bool, site: u32, count: u32, low: vec4<u32>, high: vec4<u32>) -> u32 {
    let length = RECORD_WORDS + count;
    let extent = area_extent(memory.xy, area);
    let own_memory = results_memory();
    let head = vec4(growth, length, word(BLOCK_OWN_OFFSET) + memory.z, slot_and_stage);
    let place = vec4(site, invocation);

    var start = 0u;
    var end = select(STEP_HIT + 1u, STEP_FIRST_WORD + 1u, wanted);
    for (var step = STEP_HIT; step < end; step++) {
        let n = step - STEP_RESERVE;
        let in_header = select(head, place, (n & 4u) != 0u);
        let value = select(in_header, select(low, high, (n & 4u) != 0u), (n & 8u) != 0u)[n & 3u];
        var offset = select(start + step - STEP_FIRST_WORD, area + AREA_LOST, start == 0u);
        offset = select(offset, area + AREA_USED, step == STEP_RESERVE);
        offset = select(offset, select(DIRTY, counter, step == STEP_HIT), step < STEP_RESERVE);
        let is_count = (start == 0u) & (step != STEP_RESERVE);
        let old = add_to_word(select(memory.xy, own_memory, is_count), offset, select(value, 1u, is_count));
        let granted = (step == STEP_RESERVE) & (old + length <= extent.y);
        start = select(start, extent.x + old, granted);
        end = select(end, STEP_FIRST_WORD + min(length, RECORD_WORDS + 8u), granted);
    }
    return select(start + RECORD_WORDS, 0u, start == 0u);
}

// Sets the site's bit and counts a hit. The first to set it writes a record, as `append` does.
// A helper invocation gets any answer here, but its writes have no effect.
fn record(site: u32, count: u32, low: vec4<u32>, high: vec4<u32>) -> u32 {
    let regions = slot();
    let memory = results_memory();
    var values = 0u;
    if regions.x != 0u {
        let bits = regions.x + (site >> 5u);
        let bit = 1u << (site & 31u);
        let counter = select(DIRTY, regions.y + site, regions.y != 0u);
        let seen = load_word(memory, select(bits, counter, regions.y != 0u));
        if select((seen & bit) == 0u, seen < MOST_HITS, regions.y != 0u) {
            let is_first = (or_into_word(memory, bits, bit) & bit) == 0u;
            values = append(vec3(memory, 0u), RECORD_AREA, RECORD_WORDS + count, counter, is_first, site, count, low, high);
        }
    }
    return values;
}

fn record_line(site: u32, count: u32, low: vec4<u32>, high: vec4<u32>) -> u32 {
    var values = 0u;
    if slot().x != 0u {
        let memory = printf_memory();
        // Once the area is full `used` stops growing, so it cannot wrap.
        let is_full = load_word(memory.xy, PRINTF_AREA + AREA_USED) >= area_extent(memory.xy, PRINTF_AREA).y;
        values = append(memory, PRINTF_AREA, select(RECORD_WORDS + count, 0u, is_full), DIRTY, true, site, count, low, high);
    }
    return values;
}
