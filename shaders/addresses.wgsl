// `device-address`. An address is two words, low first, since a device may lack 64-bit integers.
//
// A window is the buffer that a root pointer lies in, or else the gap up to the next buffer: its
// start, then its length, whose high word also holds the fields below. An access inside its root's
// buffer needs no search. Any other is searched for, and judged by where it lands.

const LENGTH_BITS = 0xffffu;
const IS_GAP = 0x10000u;
const IS_OPEN = 0x20000u;
const ROOT_IS_NULL = 0x40000u;
const ROOT_IS_START = 0x80000u;

// The high word of the furthest that a gap is followed from a root.
const GAP_REACH = 0x4000u;
// No system maps its first pages, so an address in them is a null pointer plus an offset.
const NULL_PAGES = 0x10000u;
const MAGIC = 0x49565053u;

// In the order of an access's sites.
const OUTSIDE_OWN_BUFFER = 0u;
const STRADDLES_END = 1u;
const IN_NO_BUFFER = 2u;
const THROUGH_NULL = 3u;
const MISALIGNED = 4u;
const IN_ANOTHER_BUFFER = 5u;
const NO_FAULT = 6u;

fn precedes(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn difference(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn is_null(address: vec2<u32>) -> bool {
    return (address.x | address.y) == 0u;
}

fn window_length(window: vec4<u32>) -> vec2<u32> {
    return vec2(window.z, window.w & LENGTH_BITS);
}

fn holds(window: vec4<u32>, address: vec2<u32>) -> bool {
    return precedes(difference(address, window.xy), window_length(window));
}

// Lets every access pass.
fn open_window() -> vec4<u32> {
    return vec4(0u, 0u, 0u, IS_GAP | IS_OPEN);
}

fn find_window(root: vec2<u32>) -> vec4<u32> {
    let next = next_buffer(root);
    let buffer = vec4(next.xy, difference(next.zw, next.xy));
    let room = difference(next.xy, root);
    let gap = vec4(root, room.x, min(room.y, GAP_REACH) | IS_GAP);
    return select(open_window(), select(gap, buffer, holds(buffer, root)), has_address_table());
}

// The bytes from `address` to the end of its buffer, as far as a word counts. An address of 0 is not known.
fn bytes_after(address: vec2<u32>) -> u32 {
    let next = next_buffer(address);
    let room = difference(next.zw, address);
    let is_live = !is_null(next.zw) & !precedes(address, next.xy);
    let bytes = select(0u, select(room.x, ~0u, room.y != 0u), is_live);
    return select(~0u, bytes, has_address_table() & !is_null(address));
}

// Like `find_window`, but without a search if `root` is in the window `last`.
fn move_window(last: vec4<u32>, root: vec2<u32>) -> vec4<u32> {
    var window = last;
    if !holds(last, root) {
        window = find_window(root);
    }
    return window;
}

// Adds what the window must remember of its root.
fn rooted_window(window: vec4<u32>, root: vec2<u32>) -> vec4<u32> {
    let null_flag = select(0u, ROOT_IS_NULL, is_null(root));
    return vec4(window.xyz, window.w | null_flag | select(0u, ROOT_IS_START, all(root == window.xy)));
}

// How many offsets in the first 4 GiB of a buffer's window have `size` bytes after them.
fn starts_in_window(window: vec4<u32>, size: u32) -> u32 {
    let length = select(window.z, ~0u, (window.w & LENGTH_BITS) != 0u);
    return select(max(length, size - 1u) - (size - 1u), 0u, (window.w & IS_GAP) != 0u);
}

// Whether an access needs a closer look. `low_bits` are those that its alignment forbids.
fn leaves_window(window: vec4<u32>, address: vec2<u32>, size: u32, low_bits: u32) -> bool {
    let offset = difference(address, window.xy);
    return ((offset.y | (address.x & low_bits)) != 0u) | (offset.x >= starts_in_window(window, size));
}

// How many elements of an array that starts `start` bytes after `pointer` need no closer look. With
// this an access compares only its index, and the rest is the same each time round a loop.
fn elements_in_window(window: vec4<u32>, pointer: vec2<u32>, size: u32, low_bits: u32, start: u32, stride: u32) -> u32 {
    let first = vec2(pointer.x + start, pointer.y + u32(pointer.x + start < start));
    let spare = min(starts_in_window(window, size) - 1u - (first.x - window.x), 0x7fffffffu);
    return select(spare / stride + 1u, 0u, leaves_window(window, first, size, low_bits));
}

// The closer look. A root in a gap may be biased or just past an end, so it has no buffer to leave.
// A root at which one buffer ends and the next starts can belong to either.
fn address_fault(window: vec4<u32>, address: vec2<u32>, size: u32, low_bits: u32) -> u32 {
    let next = next_buffer(address);
    let end = next.zw;
    let is_live = !is_null(end) & !precedes(address, next.xy);
    let room = difference(end, address);

    let has_buffer = ((window.w & IS_GAP) == 0u) & any(window_length(window) != vec2(0u));
    let is_own = holds(window, address) | (((window.w & ROOT_IS_START) != 0u) & all(end == window.xy));
    let is_near_null = (address.y == 0u) & ((address.x < NULL_PAGES) | ((window.w & ROOT_IS_NULL) != 0u));

    let placed = select(NO_FAULT, IN_ANOTHER_BUFFER, has_buffer & !is_own);
    let aligned = select(placed, MISALIGNED, (address.x & low_bits) != 0u);
    let live = select(aligned, STRADDLES_END, (room.y == 0u) & (room.x < size));
    let dead = select(select(IN_NO_BUFFER, THROUGH_NULL, is_near_null), OUTSIDE_OWN_BUFFER, has_buffer);
    return select(select(dead, live, is_live), NO_FAULT, !has_address_table() | ((window.w & IS_OPEN) != 0u));
}

// The start of the buffer that an access belongs to, or 0.
fn window_base(window: vec4<u32>) -> vec2<u32> {
    return select(window.xy, vec2(0u), (window.w & IS_GAP) != 0u);
}

// Does nothing, in a way that no compiler can see. lavapipe runs a short branch even when no
// invocation takes it, and then loads through any uniform address. It does skip one that holds another.
fn keep_branch() {
    if invocation.x == MAGIC {
        put(0u, MAGIC);
    }
}
