// `device-address`. An address is two words, low first, since a device may lack 64-bit integers.
//
// A window is what is known of a root pointer: its address, the bytes of its buffer below it, and
// those bytes plus the ones above it. Each distance stops at MAX_REACH. A root in no buffer has an
// empty window, and one just past a buffer's end has nothing above it.

@group(0) @binding(2) var<storage, read> address_table: array<u32>;

const MAX_REACH = 0x7fffffffu;
const MAGIC = 0x49565053u;
const BUFFER_WORDS = 4u;
// No system maps its first pages, so an address in them is a null pointer plus an offset.
const NULL_PAGES = 0x10000u;

// In the order of an access's sites.
const OUTSIDE_OWN_BUFFER = 0u;
const STRADDLES_END = 1u;
const IN_NO_BUFFER = 2u;
const THROUGH_NULL = 3u;
const MISALIGNED = 4u;
const NO_FAULT = 5u;

fn precedes(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn difference(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn reach(lower: vec2<u32>, upper: vec2<u32>) -> u32 {
    let bytes = difference(upper, lower);
    return select(MAX_REACH, min(bytes.x, MAX_REACH), bytes.y == 0u);
}

fn table_address(offset: u32) -> vec2<u32> {
    return vec2(address_table[offset], address_table[offset + 1u]);
}

// The start and end of the last buffer that starts at or below `address`. With none they are those
// of the first buffer, or zeros. Every invocation takes the same number of steps.
fn nearest_buffer(snapshot: u32, address: vec2<u32>) -> vec4<u32> {
    var count = select(address_table[snapshot], 0u, snapshot == 0u);
    var entry = snapshot + 1u;
    var found = vec4(0u);
    if count != 0u {
        while count > 1u {
            let half = count >> 1u;
            let middle = entry + half * BUFFER_WORDS;
            entry = select(middle, entry, precedes(address, table_address(middle)));
            count -= half;
        }
        found = vec4(table_address(entry), table_address(entry + 2u));
    }
    return found;
}

// Whether `address` is in `buffer` or just past its end.
fn touches(buffer: vec4<u32>, address: vec2<u32>) -> bool {
    return !(precedes(address, buffer.xy) | precedes(buffer.zw, address));
}

fn find_window(root: vec2<u32>) -> vec4<u32> {
    let buffer = nearest_buffer(address_table[0], root);
    let below = reach(buffer.xy, root);
    let distances = vec2(below, below + reach(root, buffer.zw));
    return vec4(root, select(vec2(0u), distances, touches(buffer, root)));
}

fn window_offset(window: vec4<u32>, address: vec2<u32>) -> vec2<u32> {
    return difference(address, difference(window.xy, vec2(window.z, 0u)));
}

// Like `find_window`, but without a search if `root` is in the buffer of the window `last`.
fn move_window(last: vec4<u32>, root: vec2<u32>) -> vec4<u32> {
    var window = last;
    if any(root != last.xy) {
        let offset = window_offset(last, root);
        window = vec4(root, offset.x, last.w);
        if (offset.y != 0u) | (offset.x >= last.w) {
            window = find_window(root);
        }
    }
    return window;
}

// Whether an access needs a closer look. `low_bits` are those that its alignment forbids.
fn leaves_window(window: vec4<u32>, address: vec2<u32>, size: u32, low_bits: u32) -> bool {
    let offset = window_offset(window, address);
    let starts = max(window.w, size - 1u) - (size - 1u);
    return ((offset.y | (address.x & low_bits)) != 0u) | (offset.x >= starts);
}

// Judges an access that left its window. Only a root inside a buffer says where the access belongs,
// and a root at which one buffer ends and the next starts can belong to either.
fn address_fault(window: vec4<u32>, address: vec2<u32>, size: u32, low_bits: u32) -> u32 {
    let snapshot = address_table[0];
    let buffer = nearest_buffer(snapshot, address);
    let is_live = !precedes(address, buffer.xy) & precedes(address, buffer.zw);
    let is_null = (address.y == 0u) & ((address.x < NULL_PAGES) | all(window.xy == vec2(0u)));
    let has_left = (window.z < window.w) & !(is_live & touches(buffer, window.xy));

    var fault = select(NO_FAULT, MISALIGNED, (address.x & low_bits) != 0u);
    fault = select(fault, STRADDLES_END, reach(address, buffer.zw) < size);
    fault = select(select(IN_NO_BUFFER, THROUGH_NULL, is_null), fault, is_live);
    fault = select(fault, OUTSIDE_OWN_BUFFER, has_left);
    return select(fault, NO_FAULT, snapshot == 0u);
}

// Does nothing, in a way that no compiler can see. lavapipe runs a short branch even when no
// invocation takes it, and then loads through any uniform address. It does skip one that holds another.
fn keep_branch() {
    if word(0u) == 0u {
        put(0u, MAGIC);
    }
}
