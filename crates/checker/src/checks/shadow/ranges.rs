//! Sets of bytes or texels.

use std::{collections::BTreeMap, ops::Range};

use spv_instrument_report::merge_ranges;

/// The end of each range by its start. No two overlap or touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    pub fn insert(&mut self, mut range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        while let Some((&start, &end)) = self
            .0
            .range(..=range.end)
            .next_back()
            .filter(|(_, end)| **end >= range.start)
        {
            if start <= range.start && range.end <= end {
                return;
            }
            self.0.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.0.insert(range.start, range.end);
    }

    /// Its parts that lie in `range`, in order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self
            .0
            .range(..=range.start)
            .next_back()
            .map_or(range.start, |(&start, _)| start);
        let parts = self.0.range(first..range.end.max(first));
        parts
            .map(move |(&start, &end)| start.max(range.start)..end.min(range.end))
            .filter(|part| !part.is_empty())
    }

    pub fn overlaps(&self, range: Range<u64>) -> bool {
        self.0
            .range(..range.end)
            .next_back()
            .is_some_and(|(_, &end)| end > range.start && !range.is_empty())
    }

    pub fn covers(&self, range: &Range<u64>) -> bool {
        self.0
            .range(..=range.start)
            .next_back()
            .is_some_and(|(_, &end)| end >= range.end)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (few, many) = if self.len() < other.len() {
            (self, other)
        } else {
            (other, self)
        };
        few.iter().flat_map(|range| many.within(range)).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for mut range in self.iter() {
            for hole in other.within(range.clone()) {
                left.push(range.start..hole.start);
                range.start = hole.end;
            }
            left.push(range);
        }
        left.into_iter().collect()
    }
}

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut merged = merge_ranges(ranges);
        merged.dedup_by(|next, last| {
            let touches = next.start == last.end;
            last.end = if touches { next.end } else { last.end };
            touches
        });
        Self(
            merged
                .into_iter()
                .map(|range| (range.start, range.end))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(ranges: impl Iterator<Item = Range<u64>>) -> u64 {
        ranges.flatten().fold(0, |bits, bit| bits | 1 << bit)
    }

    fn of_bits(bits: u64) -> Ranges {
        (0..7)
            .filter(|bit| bits >> bit & 1 != 0)
            .map(|bit| bit..bit + 1)
            .collect()
    }

    #[test]
    fn every_pair_of_small_sets_agrees_with_bit_masks() {
        for (a, b) in (0..128).flat_map(|a| (0..128).map(move |b| (a, b))) {
            let (first, second, mut union) = (of_bits(a), of_bits(b), of_bits(a));
            second.iter().for_each(|range| union.insert(range));
            assert_eq!(union, of_bits(a | b));
            assert_eq!(first.intersection(&second), of_bits(a & b));
            assert_eq!(first.without(&second), of_bits(a & !b));
            for range in second.iter() {
                let mask = bits([range.clone()].into_iter());
                assert_eq!(
                    (first.covers(&range), first.overlaps(range.clone())),
                    (a & mask == mask, a & mask != 0)
                );
                assert_eq!(bits(first.within(range)), a & mask);
            }
        }
    }
}
