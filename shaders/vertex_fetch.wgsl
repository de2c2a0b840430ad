const BLOCK_FIRST_INSTANCE = 5u;
const BLOCK_NOT_VERTEX_LIMIT = 6u;
const BLOCK_NOT_INSTANCE_LIMIT = 7u;
const BLOCK_FETCHES = 10u;
const BLOCK_FETCH_COUNT = 11u;
const FETCH_LOCATION = 5u;
const FETCH_WORDS = 12u;

fn recorded_first_instance() -> u32 {
    return word(BLOCK_FIRST_INSTANCE);
}

// Each input has a per-vertex and a per-instance site, in the order of their locations, and the
// mask has a bit at each input's first location.
fn fetch_site(first_site: u32, mask: vec2<u32>, location: u32, per_instance: u32) -> u32 {
    let up_to = (2u << (min(location, 63u) & 31u)) - 1u;
    let started = countOneBits(mask & select(vec2(~0u, up_to), vec2(up_to, 0u), location < 32u));
    return first_site + 2u * (max(started.x + started.y, 1u) - 1u) + per_instance;
}

fn check_vertex_fetch(first_site: u32, mask_low: u32, mask_high: u32, first_instance: u32) {
    let vertex = invocation.x;
    let instance = invocation.y;
    let vertex_limit = ~word(BLOCK_NOT_VERTEX_LIMIT);
    // No divisor makes the element greater than the instance index.
    if (vertex >= vertex_limit) | (instance >= ~word(BLOCK_NOT_INSTANCE_LIMIT)) {
        var reported_rates = 0u;
        for (var n = 0u; n < min(word(BLOCK_FETCH_COUNT), 256u); n++) {
            let entry = word(BLOCK_FETCHES) + n * FETCH_WORDS;
            let head = quad(entry);
            let per_instance = head.x & 1u;
            let limit = head.y;
            let divisor = head.z;
            let steps = select((instance - first_instance) / max(divisor, 1u), 0u, divisor == 0u);
            let element = select(vertex, first_instance + steps, per_instance == 1u);
            // One binding is named per rate, and per vertex it is the one that runs out first.
            let rate = 1u << per_instance;
            let named = ((reported_rates & rate) == 0u) & ((per_instance == 1u) | (limit == vertex_limit));
            if named & (element >= limit) {
                reported_rates |= rate;
                let site = fetch_site(first_site, vec2(mask_low, mask_high), word(entry + FETCH_LOCATION), per_instance);
                _ = record(site, 2u, vec4(element, entry, 0u, 0u), vec4(0u));
            }
        }
    }
}
