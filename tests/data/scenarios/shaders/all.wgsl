@group(0) @binding(0) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(2)
fn add(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] += 1;
}

@compute @workgroup_size(2)
fn triple(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] *= 3;
}

// The upper half of the viewport.
@vertex
fn upper(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4, 0, 1);
}

@fragment
fn white() -> @location(0) vec4f {
    return vec4f(1);
}
