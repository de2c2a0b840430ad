//! The footprints of earlier commands that a later one could still race with.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use spv_instrument_report::trace::Operation;

use super::{
    findings::Actor,
    footprint::Footprint,
    order::{Clock, Moment},
    races::Races,
    ranges::Ranges,
    region::Space,
};

/// Of the overlapping footprints that are ordered before a new one, so many are kept for other stages and queues.
const MOST_ORDERED: usize = 64;
/// A new footprint is compared with at most so many that are not.
const MOST_UNORDERED: usize = 1024;
/// Accesses that never conflict with each other are kept apart, so that they are never compared.
const KINDS: [Operation; 4] = [
    Operation::Read,
    Operation::Write,
    Operation::AtomicRead,
    Operation::AtomicWrite,
];

pub struct Entry {
    pub footprint: Arc<Footprint>,
    pub actor: Arc<Actor>,
    pub moment: Moment,
    /// What barriers on single buffers and images have made visible of it.
    visible: Ranges,
}

/// The kind, the logarithm of the hull's length, the hull's start, and a number that tells entries apart.
type Key = (u8, u8, u64, u64);

#[derive(Default)]
struct Index {
    entries: BTreeMap<Key, Entry>,
    /// For each kind, a bit for each logarithm that has occurred.
    lengths: [u64; KINDS.len()],
}

#[derive(Default)]
pub struct History {
    spaces: FxHashMap<Space, Index>,
    /// The writes that some dependency on all memory has made visible.
    pub visible: Clock,
    added: u64,
    weight: usize,
    last_weight: usize,
}

impl Index {
    fn overlapping(&self, is_wanted: impl Fn(Operation) -> bool, range: &Range<u64>) -> Vec<Key> {
        let mut keys = Vec::new();
        for (kind, lengths) in (0..)
            .zip(self.lengths)
            .filter(|&(kind, _)| is_wanted(KINDS[usize::from(kind)]))
        {
            for length in (0..64).filter(|length| lengths >> length & 1 != 0) {
                let earliest = range.start.saturating_sub(u64::MAX >> (63 - length));
                let near = self
                    .entries
                    .range((kind, length, earliest, 0)..(kind, length, range.end.max(earliest), 0));
                keys.extend(
                    near.filter(|(_, entry)| entry.footprint.hull.end > range.start)
                        .map(|(&key, _)| key),
                );
            }
        }
        keys
    }
}

impl History {
    pub fn add(&mut self, footprint: Arc<Footprint>, actor: Arc<Actor>, moment: Moment) {
        let Some(length) = (footprint.hull.end - footprint.hull.start).checked_ilog2() else {
            return;
        };
        let kind =
            2 * u8::from(footprint.operation.is_atomic()) + u8::from(footprint.operation.writes());
        let index = self.spaces.entry(footprint.region.space).or_default();
        index.lengths[usize::from(kind)] |= 1 << length;
        (self.added, self.weight) = (self.added + 1, self.weight + footprint.weight());
        let key = (kind, length as u8, footprint.hull.start, self.added);
        index.entries.insert(
            key,
            Entry {
                footprint,
                actor,
                moment,
                visible: Ranges::default(),
            },
        );
    }

    /// Notes that the writes of `scope` to this range have been made visible.
    pub fn make_visible(&mut self, space: Space, range: &Range<u64>, scope: &Clock) {
        let Some(index) = self.spaces.get_mut(&space) else {
            return;
        };
        for key in index.overlapping(Operation::writes, range) {
            if let Some(entry) = index
                .entries
                .get_mut(&key)
                .filter(|entry| scope.has_passed(entry.moment))
            {
                entry.visible.insert(range.clone());
            }
        }
    }

    /// Gives `report` the latest entry that `later` races with, preferring any that is not harmless.
    /// `before` is what its stage has waited for. Says whether there was a race, or is none for sure.
    pub fn compare(
        &mut self,
        later: &Footprint,
        before: &Clock,
        most: usize,
        report: impl FnOnce(&Entry, super::races::Race<'_>),
    ) -> bool {
        let Some(index) = self.spaces.get_mut(&later.region.space) else {
            return true;
        };
        let mut keys = index.overlapping(|kind| kind.conflicts_with(later.operation), &later.hull);
        keys.sort_unstable_by_key(|key| std::cmp::Reverse(key.3));
        let (ordered, unordered): (Vec<Key>, Vec<Key>) = keys.into_iter().partition(|key| {
            let Entry {
                footprint,
                moment,
                visible,
                ..
            } = &index.entries[key];
            before.has_passed(*moment)
                && (!footprint.operation.writes()
                    || self.visible.has_passed(*moment)
                    || visible.covers(&footprint.hull))
        });
        for key in ordered
            .iter()
            .skip(MOST_ORDERED)
            .chain(unordered.iter().skip(MOST_UNORDERED))
        {
            index.entries.remove(key);
        }
        let (mut is_sure, mut worst) = (unordered.len() <= MOST_UNORDERED, None);
        for entry in unordered
            .iter()
            .filter_map(|key| index.entries.get(key))
            .filter(|entry| !are_interlocked(&entry.footprint, later))
        {
            let earlier = &*entry.footprint;
            let exposed = |shared: Ranges| {
                if before.has_passed(entry.moment) {
                    shared.without(&entry.visible)
                } else {
                    shared
                }
            };
            let both = earlier.coverage(most).zip(later.coverage(most));
            let shared = both
                .map(|(earlier, later)| exposed(earlier.intersection(later)))
                .unwrap_or_default();
            if shared.is_empty() {
                let may_touch = |footprint: &Footprint| Ranges::from_iter(footprint.at_most(most));
                let is_exact =
                    both.is_some() && earlier.doubts.is_empty() && later.doubts.is_empty();
                is_sure &= is_exact
                    || exposed(may_touch(earlier).intersection(&may_touch(later))).is_empty();
                continue;
            }
            let races = Races::between(earlier, later, &shared, most);
            is_sure &= !races.is_in_doubt;
            match races.found.into_values().next() {
                Some(race) if !race.is_harmless => {
                    report(entry, race);
                    return true;
                }
                race => worst = worst.or(race.map(|race| (entry, race))),
            }
        }
        worst.inspect(|&(entry, race)| report(entry, race));
        is_sure
    }

    /// Drops what is `over`, once enough has gathered. Past `most` bytes the oldest entries keep only
    /// their hulls. Says whether that was enough.
    pub fn tidy(&mut self, over: &Clock, most: usize) -> bool {
        if self.weight <= most.min(2 * self.last_weight) {
            return true;
        }
        self.retain(|entry| !over.has_passed(entry.moment));
        let mut entries = Vec::from_iter(
            self.spaces
                .values_mut()
                .flat_map(|index| index.entries.values_mut()),
        );
        let (mut weight, mut cut) = (
            entries
                .iter()
                .map(|entry| entry.footprint.weight())
                .sum::<usize>(),
            None,
        );
        if weight > most {
            entries.sort_unstable_by_key(|entry| entry.moment.position);
            for entry in entries
                .iter_mut()
                .filter(|entry| entry.footprint.spans.len() > 1)
            {
                if weight > most / 2 {
                    let blurred = Arc::new(entry.footprint.blurred());
                    let whole = std::mem::replace(&mut entry.footprint, blurred);
                    weight = (weight + entry.footprint.weight()).saturating_sub(whole.weight());
                }
            }
            cut = entries
                .get(entries.len() / 2)
                .map(|middle| middle.moment.position)
                .filter(|_| weight > most / 4 * 3);
        }
        if let Some(cut) = cut {
            self.retain(|entry| entry.moment.position > cut);
            weight /= 2;
        }
        (self.weight, self.last_weight) = (weight, weight);
        cut.is_none()
    }

    fn retain(&mut self, keeps: impl Fn(&Entry) -> bool) {
        self.spaces.retain(|_, index| {
            index.entries.retain(|_, entry| keeps(entry));
            !index.entries.is_empty()
        });
    }
}

/// An interlock also orders the fragments of different draws.
fn are_interlocked(a: &Footprint, b: &Footprint) -> bool {
    [a, b].iter().all(|footprint| {
        footprint
            .site
            .as_ref()
            .is_some_and(|site| site.module.manifest().trace.has_interlock)
    })
}
