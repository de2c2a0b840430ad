// How helpers reach the draw block, the results and the address table through the reserved set.
// On the address route each function here gives way to its namesake in address_route.wgsl.

@group(0) @binding(0) var<storage, read_write> results: array<atomic<u32>>;
@group(0) @binding(1) var<uniform> block: array<vec4<u32>, 1024>;
@group(0) @binding(2) var<storage, read> address_table: array<u32>;

const BUFFER_WORDS = 4u;

// The four words of the draw block that hold the word at `offset`.
fn quad(offset: u32) -> vec4<u32> {
    return block[(offset >> 2u) & 1023u];
}

// The `memory` that the functions below take: the results buffer, or what holds its printf area.
fn results_memory() -> vec2<u32> {
    return vec2(0u);
}

// With the number that is added to the block's offset in each printf record.
fn printf_memory() -> vec3<u32> {
    return vec3(0u);
}

// The start and capacity of a record area.
fn area_extent(memory: vec2<u32>, area: u32) -> vec2<u32> {
    return vec2(load_word(memory, area + AREA_START), load_word(memory, area + AREA_CAPACITY));
}

fn load_word(memory: vec2<u32>, offset: u32) -> u32 {
    return atomicLoad(&results[offset]);
}

fn store_word(memory: vec2<u32>, offset: u32, value: u32) {
    atomicStore(&results[offset], value);
}

fn add_to_word(memory: vec2<u32>, offset: u32, value: u32) -> u32 {
    return atomicAdd(&results[offset], value);
}

fn or_into_word(memory: vec2<u32>, offset: u32, value: u32) -> u32 {
    return atomicOr(&results[offset], value);
}

fn has_address_table() -> bool {
    return address_table[0] != 0u;
}

fn table_address(offset: u32) -> vec2<u32> {
    return vec2(address_table[offset], address_table[offset + 1u]);
}

// The start and end of the first buffer that ends above `address`, or zeros.
fn next_buffer(address: vec2<u32>) -> vec4<u32> {
    let snapshot = address_table[0];
    let count = select(address_table[snapshot], 0u, snapshot == 0u);
    var ended = 0u;
    // It takes as many steps for any address.
    for (var choices = count + 1u; choices > 1u; choices -= choices >> 1u) {
        let more = ended + (choices >> 1u);
        ended = select(more, ended, precedes(address, table_address(snapshot + more * BUFFER_WORDS - 1u)));
    }
    let entry = select(snapshot + 1u + BUFFER_WORDS * ended, 0u, ended == count);
    return select(vec4(table_address(entry), table_address(entry + 2u)), vec4(0u), ended == count);
}
