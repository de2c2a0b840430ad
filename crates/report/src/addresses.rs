//! The table of live buffers that `device-address` searches.

use std::ops::Range;

/// The words of one snapshot of the address table, from the address ranges of the live buffers.
///
/// Buffers that overlap share memory, so they count as one. Buffers that only touch stay apart,
/// so that an overrun into a neighbour is seen.
pub fn address_snapshot(buffers: impl IntoIterator<Item = Range<u64>>) -> Vec<u32> {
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
    let addresses = ranges.iter().flat_map(|range| [range.start, range.end]);
    let halves = addresses.flat_map(|address| [address as u32, (address >> 32) as u32]);
    std::iter::once(ranges.len() as u32).chain(halves).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn merges_overlaps_and_keeps_neighbours_apart() {
        let words = super::address_snapshot([32..40, 8..32, 12..16, 5..5, 36..1 << 32]);
        assert_eq!(words, [2, 8, 0, 32, 0, 32, 0, 0, 1]);
    }
}
