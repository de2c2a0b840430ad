//! Finds the pairs of accesses that race, among those that meet.

use std::collections::BTreeMap;

use spv_instrument_report::trace::{LAST_EPOCH, Operation};

use super::{
    footprint::Footprint,
    ranges::Ranges,
    sweep::{Touch, sweep},
};

/// Two accesses to `place`. A finding is about the first.
#[derive(Clone, Copy)]
pub struct Race<'a> {
    pub place: u64,
    pub touches: [Touch<'a>; 2],
    /// Whether both store the same value.
    pub is_harmless: bool,
}

/// The worst race of each footprint, at its lowest place.
#[derive(Default)]
pub struct Races<'a> {
    pub found: BTreeMap<usize, Race<'a>>,
    /// Whether accesses that were not kept could race.
    pub is_in_doubt: bool,
}

impl<'a> Races<'a> {
    /// Among the footprints that the shaders of one stage left in one space.
    pub fn within(footprints: &[&'a Footprint], most: usize) -> Self {
        let mut races = Self::default();
        let is_rival = |a: &Footprint, b: &Footprint| {
            a.operation.conflicts_with(b.operation)
                && a.hull.start < b.hull.end
                && b.hull.start < a.hull.end
        };
        let plain = Ranges::from_iter(
            footprints
                .iter()
                .filter(|each| !each.operation.is_atomic())
                .map(|each| each.hull.clone()),
        );
        let writers = footprints
            .iter()
            .filter(|each| each.operation.writes() && plain.overlaps(each.hull.clone()));
        let written = Ranges::from_iter(writers.clone().flat_map(|writer| writer.at_most(most)));
        let doubtful = footprints
            .iter()
            .filter(|each| !each.doubts.intersection(&written).is_empty());
        races.is_in_doubt = doubtful
            .into_iter()
            .any(|reader| writers.clone().any(|writer| is_rival(reader, writer)));
        let mut samples = Vec::new();
        races.is_in_doubt |= !sweep(footprints, &written, most, |range, touches| {
            if touches.iter().all(|touch| {
                (touch.span.who.group, touch.span.who.invocation)
                    == (touches[0].span.who.group, touches[0].span.who.invocation)
            }) {
                return;
            }
            touches.sort_unstable_by_key(|touch| (touch.span.who, touch.number));
            let phases = touches.chunk_by(|a, b| {
                (a.span.who.group, a.span.who.epoch) == (b.span.who.group, b.span.who.epoch)
            });
            for meeting in phases
                .filter(|phase| (2..touches.len()).contains(&phase.len()))
                .chain([&*touches])
            {
                races.judge(range.start, meeting, &mut samples, are_concurrent);
            }
        });
        races
    }

    /// Between two commands that nothing orders in `shared`, which both touch.
    pub fn between(
        earlier: &'a Footprint,
        later: &'a Footprint,
        shared: &Ranges,
        most: usize,
    ) -> Self {
        let (mut races, mut samples) = (Self::default(), Vec::new());
        // Only stores can be harmless, so for any other pair the first place settles it.
        let are_stores = earlier.operation.writes() && later.operation.writes();
        let first = Ranges::from_iter(
            shared
                .iter()
                .take(1)
                .map(|range| range.start..range.start + 1),
        );
        races.is_in_doubt = !sweep(
            &[earlier, later],
            if are_stores { shared } else { &first },
            most,
            |range, touches| {
                touches.sort_unstable_by_key(|touch| (touch.number, touch.span.who));
                races.judge(range.start, touches, &mut samples, |a, b| {
                    (a.number, b.number) == (1, 0)
                });
            },
        );
        races
    }

    /// `touches` are in order. If any pair of two footprints races, then so does one among each's first,
    /// its last, and the first whose value differs from its first's.
    fn judge(
        &mut self,
        place: u64,
        touches: &[Touch<'a>],
        samples: &mut Vec<[Touch<'a>; 3]>,
        races: impl Fn(Touch<'a>, Touch<'a>) -> bool,
    ) {
        samples.clear();
        for &touch in touches {
            match samples
                .iter_mut()
                .find(|[first, ..]| first.number == touch.number)
            {
                Some([first, last, other]) => {
                    *last = touch;
                    if other.span.value == first.span.value {
                        *other = touch;
                    }
                }
                None => samples.push([touch; 3]),
            }
        }
        for &a in samples.as_flattened() {
            for &b in samples.as_flattened() {
                let known = self.found.get(&a.number);
                if known.is_some_and(|race| !race.is_harmless) {
                    break;
                } else if races(a, b) && (known.is_none() || !store_alike(a, b, place)) {
                    self.found.insert(
                        a.number,
                        Race {
                            place,
                            touches: [a, b],
                            is_harmless: store_alike(a, b, place),
                        },
                    );
                }
            }
        }
    }
}

/// Whether two accesses of one command race, where a finding would be about `a`.
fn are_concurrent(a: Touch<'_>, b: Touch<'_>) -> bool {
    let Some(((first, second), site)) = a
        .footprint
        .access()
        .zip(b.footprint.access())
        .zip(a.footprint.site.as_ref())
    else {
        return false;
    };
    let blame = |touch: Touch<'_>| {
        (
            touch.footprint.operation == Operation::Write,
            touch.footprint.operation == Operation::Read,
            touch.number,
        )
    };
    let (one, other, trace) = (a.span.who, b.span.who, &site.module.manifest().trace);
    let is_apart = match one.group == other.group {
        false => !(trace.has_interlock && one.invocation == other.invocation),
        true if one.epoch != other.epoch || one.epoch == LAST_EPOCH => false,
        true if trace.by_subgroup => one.subgroup != other.subgroup,
        true => one.invocation != other.invocation,
    };
    let is_handed_over =
        first.may_release && second.may_acquire || second.may_release && first.may_acquire;
    is_apart
        && blame(a) >= blame(b)
        && first.operation.conflicts_with(second.operation)
        && !is_handed_over
}

fn store_alike(a: Touch<'_>, b: Touch<'_>, place: u64) -> bool {
    let is_store = |touch: Touch<'_>| {
        touch.footprint.operation == Operation::Write && touch.footprint.site.is_some()
    };
    is_store(a)
        && is_store(b)
        && a.span.value == b.span.value
        && a.footprint.pieces == b.footprint.pieces
        && Footprint::element_at(a.span, place) == Footprint::element_at(b.span, place)
}
