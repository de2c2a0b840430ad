// What the host knows of the bound descriptors. Only the address route has this.

const BLOCK_SET_COUNT = 14u;
const BLOCK_SET_ROWS = 16u;

// The instrumenter writes its body, as it does for the loads in address_route.wgsl.
fn load_pair_by_address(memory: vec2<u32>, index: u32) -> vec2<u32> {
    return vec2(0u);
}

// The address of a set's table and the index of its last entry, or zeros if the block has no such set.
fn set_row(number: u32) -> vec3<u32> {
    let exists = number < word(BLOCK_SET_COUNT);
    return select(vec3(0u), quad(select(0u, BLOCK_SET_ROWS + 4u * number, exists)).xyz, exists);
}

// A set without a table has all traits or none, as its row says.
fn descriptor_entry(row: vec3<u32>, index: u32) -> vec2<u32> {
    let has_table = !is_null(row.xy);
    let entry = load_pair_by_address(select(block_address, row.xy, has_table), min(index, select(0u, row.z, has_table)));
    return select(vec2(~row.z), entry, has_table);
}

// The word at `offset` from an address that the application pushed, or 0 if that is null.
fn word_at(low: u32, high: u32, offset: u32) -> u32 {
    let is_known = !is_null(vec2(low, high));
    return select(0u, load_word_by_address(select(block_address, vec2(low, high), is_known), select(0u, offset >> 2u, is_known)), is_known);
}
