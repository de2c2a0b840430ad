//! `shared-race` on well-known kernels: right, and with each barrier removed in turn.

use spv_instrument_tests::Build;

use crate::{Dispatch, expect_silence, line_of};

/// Each barrier's comment gives the lines of two accesses that only it keeps apart.
const REDUCTION: &str = "#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint data[]; };
    shared uint sums[64];
    void main() {
        uint i = gl_LocalInvocationIndex;
        sums[i] = data[gl_GlobalInvocationID.x];
        barrier(); // 7 11
        for (uint step = 32; step > 0; step /= 2) {
            if (i < step)
                sums[i] += sums[i + step];
            barrier(); // 11 11
        }
        data[gl_GlobalInvocationID.x] = sums[0];
    }";

const PREFIX_SUM: &str = "#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint data[]; };
    shared uint sums[64];
    void scan(uint i, uint step) {
        uint left = i >= step ? sums[i - step] : 0;
        barrier(); // 6 8
        sums[i] += left;
        barrier(); // 6 8
    }
    void main() {
        uint i = gl_LocalInvocationIndex;
        sums[i] = data[gl_GlobalInvocationID.x];
        barrier(); // 6 13
        for (uint step = 1; step < 64; step *= 2) scan(i, step);
        data[gl_GlobalInvocationID.x] = sums[i];
    }";

/// An 8 by 16 matrix times a 16 by 8 one, both read from the start of `data`.
const MATRIX_PRODUCT: &str = "#version 450
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0) buffer Data { uint data[128], product[]; };
    shared uint a[8][8], b[8][8];
    void main() {
        uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y, sum = 0;
        for (uint tile = 0; tile < 16; tile += 8) {
            a[y][x] = data[16 * y + tile + x]; b[y][x] = data[8 * (tile + y) + x];
            barrier(); // 8 10
            for (uint k = 0; k < 8; k++) sum += a[y][k] * b[k][x];
            barrier(); // 8 10
        }
        product[8 * y + x] = sum;
    }";

fn check(source: &str, offset: usize, results: &[u32]) {
    let data = [&*format!("u32 = {:?}, size = 1024", Vec::from_iter(0..128))];
    let dispatch = Dispatch::new("default,shared-race", &data).step("dispatch = [2]");
    let step = format!(
        "dispatch = [2]\nexpect = {{ buffer = 'b0', offset = {offset}, u32 = {results:?} }}"
    );
    for build in [Build::Lines, Build::Optimised] {
        expect_silence(&dispatch.step(&step).build(build).glsl(source));
    }
    let barriers: Vec<_> = source.match_indices("barrier(); // ").collect();
    assert!(barriers.len() >= 2);
    for (start, barrier) in barriers {
        let (before, after) = (&source[..start], &source[start + barrier.len()..]);
        let racing: Vec<u64> = after
            .split_whitespace()
            .take(2)
            .map(|line| line.parse().unwrap())
            .collect();
        let outcome = dispatch.glsl(&format!("{before}// {after}"));
        let is_expected = |finding: &serde_json::Value| {
            let mut lines = [line_of(finding), line_of(&finding["related"][0])];
            lines.sort_unstable();
            finding["check"] == "shared-race" && lines == racing[..]
        };
        assert!(
            outcome.expect_status(1).findings().iter().any(is_expected),
            "{racing:?}: {outcome}"
        );
    }
}

#[test]
fn reduction() {
    check(
        REDUCTION,
        0,
        &[[(0..64).sum(); 64], [(64..128).sum(); 64]].concat(),
    );
}

#[test]
fn prefix_sum() {
    let sums: Vec<u32> = (0..128).map(|i| (i / 64 * 64..=i).sum()).collect();
    check(PREFIX_SUM, 0, &sums);
}

#[test]
fn tiled_matrix_product() {
    let element = |i: u32| (0..16).map(|k| (16 * (i / 8) + k) * (8 * k + i % 8)).sum();
    check(MATRIX_PRODUCT, 512, &Vec::from_iter((0..64).map(element)));
}
