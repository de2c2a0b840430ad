// The access log of `buffer-race` and `uninitialized`, as crates/report/src/trace.rs reads it.
//
// Each access keeps a run: its last place, the stride and the count. Places that go on evenly under the
// same key (descriptor, high word, value and clock) only lengthen it, so a plain loop writes one record.

// The log's address, this command's tag, and the records that fit. The last is 0 where there is no log.
var<private> trace_log: vec4<u32>;
// The invocation's group and subgroup.
var<private> trace_group: vec2<u32>;
var<private> trace_clock: u32;

const HEADER_ACCESS_LOG = 18u;
const HEADER_ACCESS_TAG = 23u;
const LOG_USED = 0u;
const LOG_FINGERPRINTS = 4u;
const LOG_RECORD_QUADS = 16385u;
const NOWHERE = 0xffffffffu;
const MAY_SAMPLE = 0x400u;
const DROPS_REPEATS = 0x800u;
const LONGEST_RUN = 0x3ffu;
const ONE_STORE = 0x400u;
const ALL_STORES = 0xffc00u;
const ONE_BARRIER = 0x100000u;
const ALL_BARRIERS = 0xfff00000u;

// The instrumenter writes its body, as it does for the loads in address_route.wgsl.
fn store_quad_by_address(memory: vec2<u32>, index: u32, value: vec4<u32>) {}

fn start_trace(number: u32, group: u32, subgroup: u32) {
    let given = header_quad(HEADER_ACCESS_LOG - 2u).zw;
    let is_on = !is_null(given) & (number != 0u);
    let memory = select(block_address, given, is_on);
    let capacity = select(0u, load_quad_by_address(memory, 0u).y, is_on);
    trace_log = vec4(memory, header_quad(HEADER_ACCESS_TAG - 3u).w + number, capacity);
    trace_group = vec2(group, subgroup & (MAY_SAMPLE - 1u));
}

fn count_barrier() {
    trace_clock += select(ONE_BARRIER, 0u, (trace_clock & ALL_BARRIERS) == ALL_BARRIERS);
}

fn count_store() {
    trace_clock += select(ONE_STORE, 0u, (trace_clock & ALL_STORES) == ALL_STORES);
}

// Adds a word to a hash. With the hash fixed, no two words give the same result.
fn stir(hash: u32, more: u32) -> u32 {
    let product = (hash ^ more) * 0x9e3779b1u;
    return product ^ (product >> 15u);
}

fn stir_pair(hash: vec2<u32>, more: u32) -> vec2<u32> {
    let product = (hash ^ vec2(more)) * vec2(0x9e3779b1u, 0x85ebca6bu);
    return product ^ (product >> vec2(15u, 13u));
}

// Whether this is new to the table. A fingerprint that another has replaced only costs a further record.
fn is_first_read(access: u32, key: vec4<u32>, run: vec3<u32>, is_sampled: bool) -> bool {
    let dropped_bits = select(0u, 16u, is_sampled);
    let first = run.x - run.y * (run.z - 1u);
    var hash = stir_pair(stir_pair(vec2(1u, 2u), trace_log.z), access);
    hash = stir_pair(stir_pair(stir_pair(hash, key.x), key.y), key.z);
    hash = stir_pair(stir_pair(hash, first >> dropped_bits), run.x >> dropped_bits);
    hash = stir_pair(hash, select(run.z, 0u, is_sampled));
    let place = LOG_FINGERPRINTS + (hash.x >> 16u);
    let is_first = load_word_by_address(trace_log.xy, place) != hash.y;
    if is_first {
        store_word_by_address(trace_log.xy, place, hash.y);
    }
    return is_first;
}

fn log_run(access: u32, key: vec4<u32>, run: vec3<u32>) {
    let memory = trace_log.xy;
    let used = load_word_by_address(memory, LOG_USED);
    let is_sampled = ((access & MAY_SAMPLE) != 0u) & (used > trace_log.w / 4u);
    // Once the log is full `used` stops growing, so it cannot wrap.
    var is_wanted = (used < trace_log.w) & (key.x != NOWHERE);
    if is_wanted & (is_sampled | ((access & DROPS_REPEATS) != 0u)) {
        is_wanted = is_first_read(access, key, run, is_sampled);
    }
    if is_wanted {
        let number = add_to_word_by_address(memory, LOG_USED, 1u);
        let marked = (access & ~MAY_SAMPLE) | select(0u, MAY_SAMPLE, is_sampled) | trace_group.y;
        let head = vec4(trace_log.z, marked, key.w | run.z, trace_group.x);
        // One store in a loop compiles much faster than three.
        for (var part = 0u; part < select(0u, 3u, number < trace_log.w); part++) {
            let rest = select(vec4(key.x, run.x, key.y, run.y), vec4(invocation, key.z), part == 1u);
            store_quad_by_address(memory, LOG_RECORD_QUADS + 3u * number + part, select(rest, head, part == 0u));
        }
    }
}

// Gives the run with the place `low` added. `used` is the mask of a load's scalars that were used so far.
fn extend_run(access: u32, old_key: vec4<u32>, key: vec4<u32>, run: vec3<u32>, low: u32, used: u32) -> vec3<u32> {
    let stride = low - run.x;
    let goes_on = all(old_key == key) & ((stride == run.y) | (run.z == 1u)) & (run.z != LONGEST_RUN);
    if !goes_on & (run.z != 0u) {
        log_run(access, vec4(old_key.xy, old_key.z | used, old_key.w), run);
    }
    return vec3(low, stride, select(1u, run.z + 1u, goes_on));
}
