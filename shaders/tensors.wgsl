// How many blocks along one dimension of a tensor layout an access reaches, or 0 if it touches none.
// A clamped layout touches nothing outside its dimension that it does not also touch inside.
fn tensor_blocks(block_size: u32, dimension: u32, offset: u32, span: u32, clamped: bool) -> u32 {
    let end = min(i32(offset + span), select(0x7fffffff, i32(dimension), clamped));
    return select(0u, u32(end - 1) / max(block_size, 1u) + 1u, end > max(i32(offset), 0));
}

// The stride that setting a layout's dimensions gives the dimension before this one.
fn tensor_outer_stride(block_size: u32, dimension: u32, stride: u32) -> u32 {
    return stride * ((dimension + block_size - 1u) / max(block_size, 1u));
}
