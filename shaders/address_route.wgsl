// How helpers reach the draw block, the results and the address table from the pushed address.
// `NAME_by_address` takes the place of `NAME` in set_route.wgsl.
//
// Every address that is loaded from is valid, also where the result is dropped: lavapipe runs loads
// that no invocation reaches.

var<private> block_address: vec2<u32>;

const HEADER_ADDRESS_TABLE = 16u;
const HEADER_PRINTF_LOG = 20u;
const BLOCK_DISPLACED = 12u;

// WGSL has no physical pointers, so the instrumenter writes the bodies of these five.

fn load_quad_by_address(memory: vec2<u32>, index: u32) -> vec4<u32> {
    return vec4(0u);
}

fn load_word_by_address(memory: vec2<u32>, offset: u32) -> u32 {
    return 0u;
}

fn store_word_by_address(memory: vec2<u32>, offset: u32, value: u32) {}

fn add_to_word_by_address(memory: vec2<u32>, offset: u32, value: u32) -> u32 {
    return 0u;
}

fn or_into_word_by_address(memory: vec2<u32>, offset: u32, value: u32) -> u32 {
    return 0u;
}

fn quad_by_address(offset: u32) -> vec4<u32> {
    return load_quad_by_address(block_address, offset >> 2u);
}

fn results_memory_by_address() -> vec2<u32> {
    return difference(block_address, vec2(4u * word(BLOCK_OWN_OFFSET), 0u));
}

fn header_quad(offset: u32) -> vec4<u32> {
    return load_quad_by_address(results_memory_by_address(), offset >> 2u);
}

fn area_extent_by_address(memory: vec2<u32>, area: u32) -> vec2<u32> {
    let words = load_quad_by_address(memory, area >> 2u);
    return vec2(words[AREA_START], words[AREA_CAPACITY]);
}

fn printf_memory_by_address() -> vec3<u32> {
    let log = header_quad(HEADER_PRINTF_LOG);
    return select(log.xyz, vec3(results_memory_by_address(), 0u), is_null(log.xy));
}

fn has_address_table_by_address() -> bool {
    return !is_null(header_quad(HEADER_ADDRESS_TABLE).xy);
}

// The loop ends at its foot, so that no load follows the last link.
fn next_buffer_by_address(address: vec2<u32>) -> vec4<u32> {
    var found = vec4(0u);
    let root = header_quad(HEADER_ADDRESS_TABLE).xy;
    var node = select(root, block_address, is_null(root));
    loop {
        let range = load_quad_by_address(node, 0u);
        let children = load_quad_by_address(node, 1u);
        let ends_above = precedes(address, range.zw);
        found = select(found, range, ends_above);
        node = select(children.zw, children.xy, ends_above);
        continuing {
            break if is_null(node) | is_null(root);
        }
    }
    return found;
}

// A pointer that reaches the draw block at this byte offset.
fn before_block(offset: u32) -> vec2<u32> {
    return difference(block_address, vec2(offset, 0u));
}

// The word that the host meant to push, given the `pushed` one and its distance past the address's first.
fn intended_word(pushed: u32, distance: u32) -> u32 {
    let displaced = quad_by_address(BLOCK_DISPLACED);
    return select(select(pushed, displaced.y, distance == 1u), displaced.x, distance == 0u);
}

// The address that lies at `place`, for a heap mapping that finds a buffer's address in memory.
fn address_at(place: vec2<u32>) -> vec2<u32> {
    let is_known = !is_null(place);
    let valid = select(block_address, place, is_known);
    return select(vec2(0u), vec2(load_word_by_address(valid, 0u), load_word_by_address(valid, 1u)), is_known);
}
