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

// Whether a fetch at this rate may be past its buffer. No divisor makes the element greater than the
// instance index.
fn may_overfetch(per_instance: u32) -> bool {
    return select(invocation.x >= ~word(BLOCK_NOT_VERTEX_LIMIT), invocation.y >= ~word(BLOCK_NOT_INSTANCE_LIMIT), per_instance == 1u);
}

// The site of a fetch at this rate that is past its buffer, or else all ones, then its element and its
// entry. Per vertex it is the binding that runs out first, and per instance the first that has.
fn find_overfetch(per_instance: u32, first_site: u32, mask_low: u32, mask_high: u32, first_instance: u32) -> vec3<u32> {
    var found = vec2(0u);
    for (var n = min(word(BLOCK_FETCH_COUNT), 256u); n > 0u; n--) {
        let entry = word(BLOCK_FETCHES) + (n - 1u) * FETCH_WORDS;
        let head = quad(entry);
        let limit = head.y;
        let divisor = head.z;
        let steps = select((invocation.y - first_instance) / max(divisor, 1u), 0u, divisor == 0u);
        let element = select(invocation.x, first_instance + steps, per_instance == 1u);
        let fails = select(limit == ~word(BLOCK_NOT_VERTEX_LIMIT), element >= limit, per_instance == 1u);
        found = select(found, vec2(select(0u, element, per_instance == 1u), entry), ((head.x & 1u) == per_instance) & fails);
    }
    let site = fetch_site(first_site, vec2(mask_low, mask_high), word(found.y + FETCH_LOCATION), per_instance);
    return vec3(select(site, ~0u, found.y == 0u), select(invocation.x, found.x, per_instance == 1u), found.y);
}
