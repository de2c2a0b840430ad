// The GPU's side of docs/buffer-format.md. The linker copies in only the functions that are used.
// Only `word`, `put` and the functions that use `results` know how the buffers are reached.

@group(0) @binding(0) var<storage, read_write> results: array<atomic<u32>>;
@group(0) @binding(1) var<uniform> block: array<vec4<u32>, 1024>;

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

// The four words of the draw block that hold the word at `offset`.
fn quad(offset: u32) -> vec4<u32> {
    return block[(offset >> 2u) & 1023u];
}

fn word(offset: u32) -> u32 {
    return quad(offset)[offset & 3u];
}

fn put(offset: u32, value: u32) {
    atomicStore(&results[offset], value);
}

// The offsets of this module's bits, hit counters and inputs, or zeros if the block has no such slot.
fn slot() -> vec4<u32> {
    let number = slot_and_stage & 0xffffu;
    return select(vec4(0u), quad(word(BLOCK_SLOTS) + 4u * number), number < word(BLOCK_SLOT_COUNT));
}

fn input(number: u32) -> u32 {
    let inputs = slot().z;
    return select(0u, word(inputs + number), inputs != 0u);
}

// Starts a record with room for `count` values. Gives the offset of the first, or 0 if it is lost.
fn append(area: u32, site: u32, count: u32) -> u32 {
    put(DIRTY, 1u);
    let length = RECORD_WORDS + count;
    let capacity = atomicLoad(&results[area + AREA_CAPACITY]);
    var used = atomicLoad(&results[area + AREA_USED]);
    // Once the area is full `used` stops growing, so it cannot wrap.
    if used < capacity {
        used = atomicAdd(&results[area + AREA_USED], length);
    }
    var values = 0u;
    if used + length <= capacity {
        let start = atomicLoad(&results[area + AREA_START]) + used;
        put(start, length);
        put(start + 1u, word(BLOCK_OWN_OFFSET));
        put(start + 2u, slot_and_stage);
        put(start + 3u, site);
        put(start + 4u, invocation.x);
        put(start + 5u, invocation.y);
        put(start + 6u, invocation.z);
        values = start + RECORD_WORDS;
    } else {
        atomicAdd(&results[area + AREA_LOST], 1u);
    }
    return values;
}

// Counts a hit and sets the site's bit. The first to set it gets a record, as from `append`.
// A helper invocation gets any answer here, but its writes have no effect.
fn begin_record(site: u32, count: u32) -> u32 {
    let regions = slot();
    var values = 0u;
    if regions.x != 0u {
        if regions.y != 0u {
            atomicAdd(&results[regions.y + site], 1u);
        }
        let bit = 1u << (site & 31u);
        if (atomicOr(&results[regions.x + (site >> 5u)], bit) & bit) == 0u {
            values = append(RECORD_AREA, site, count);
        }
    }
    return values;
}

fn begin_line(site: u32, count: u32) -> u32 {
    var values = 0u;
    if slot().x != 0u {
        values = append(PRINTF_AREA, site, count);
    }
    return values;
}
