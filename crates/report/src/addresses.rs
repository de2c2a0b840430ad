//! The table of live buffers that `device-address` searches.

use std::ops::Range;

/// The words of one snapshot of the address table, from the address ranges of the live buffers.
///
/// Buffers that overlap share memory, so they count as one. Buffers that only touch stay apart,
/// so that an overrun into a neighbour is seen.
pub fn address_snapshot(buffers: impl IntoIterator<Item = Range<u64>>) -> Vec<u32> {
    let ranges = merge_ranges(buffers);
    let addresses = ranges.iter().flat_map(|range| [range.start, range.end]);
    std::iter::once(ranges.len() as u32)
        .chain(addresses.flat_map(halves))
        .collect()
}

/// The words of an address tree, the address route's form of that table, for a host to put at the
/// device address `address`. That is a multiple of 16, and is the address of the tree's root.
pub fn address_tree(buffers: impl IntoIterator<Item = Range<u64>>, address: u64) -> Vec<u32> {
    fn append(words: &mut Vec<u32>, ranges: &[Range<u64>], root: u64) {
        let (lower, [middle, higher @ ..]) = ranges.split_at(ranges.len() / 2) else {
            return;
        };
        let link = |nodes: &[Range<u64>], skipped: usize| match nodes {
            [] => 0,
            _ => root.wrapping_add(4 * (words.len() + (1 + skipped) * NODE_WORDS) as u64),
        };
        let node = address_node(middle, [link(lower, 0), link(higher, lower.len())]);
        words.extend(node);
        append(words, lower, root);
        append(words, higher, root);
    }
    let mut words = Vec::new();
    append(&mut words, &merge_ranges(buffers), address);
    // With no buffer the root holds an empty range.
    words.resize(words.len().max(NODE_WORDS), 0);
    words
}

/// The words of one node of an address tree.
pub const NODE_WORDS: usize = 8;

/// A node of an address tree, with the addresses of its lower and its higher child.
pub fn address_node(range: &Range<u64>, [lower, higher]: [u64; 2]) -> [u32; NODE_WORDS] {
    bytemuck::cast([range.start, range.end, lower, higher].map(halves))
}

/// The low and the high word.
pub const fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// The ranges in order, with those that overlap made one.
pub fn merge_ranges(buffers: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut ranges: Vec<_> = buffers
        .into_iter()
        .filter(|range| !range.is_empty())
        .collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    #[test]
    fn merges_overlaps_and_keeps_neighbours_apart() {
        let words = super::address_snapshot([32..40, 8..32, 12..16, 5..5, 36..1 << 32]);
        assert_eq!(words, [2, 8, 0, 32, 0, 32, 0, 0, 1]);
    }

    #[test]
    fn a_tree_starts_with_its_root() {
        let words = super::address_tree([1..2, 3..4, 5..6], 64);
        let nodes = [
            [3, 0, 4, 0, 96, 0, 128, 0],
            [1, 0, 2, 0, 0, 0, 0, 0],
            [5, 0, 6, 0, 0, 0, 0, 0],
        ];
        assert_eq!(words, nodes.concat());
        assert_eq!(super::address_tree([], 64), [0; 8]);
    }
}
