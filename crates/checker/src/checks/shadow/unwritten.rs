//! `uninitialized` for buffers: which bytes of each allocation have been written, and who uses others.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use spv_instrument_report::trace::{LAST_TIME, Operation, Target};

use super::{
    footprint::Footprint,
    ranges::Ranges,
    region::Space,
    sweep::{Touch, sweep},
};

/// An allocation that is missing here counts as written.
#[derive(Default)]
pub struct Written(FxHashMap<Space, (u64, Ranges)>);

/// The first unwritten byte that each footprint uses.
#[derive(Default)]
pub struct Uses<'a> {
    pub found: BTreeMap<usize, (u64, Touch<'a>)>,
    pub is_in_doubt: bool,
}

impl Written {
    pub fn allocate(&mut self, space: Space, bytes: u64) {
        self.0.insert(space, (bytes, Ranges::default()));
    }

    pub fn write(&mut self, space: Space, ranges: impl IntoIterator<Item = Range<u64>>) {
        if let Some((bytes, written)) = self.0.get_mut(&space) {
            ranges.into_iter().for_each(|range| written.insert(range));
            if written.covers(&(0..*bytes)) {
                self.0.remove(&space);
            }
        }
    }

    /// Takes all memory for written, and says whether any was not.
    pub fn write_everything(&mut self) -> bool {
        !std::mem::take(&mut self.0).is_empty()
    }

    /// Judges what one command touched in one space, and then notes its writes.
    pub fn run<'a>(&mut self, space: Space, footprints: &[&'a Footprint], most: usize) -> Uses<'a> {
        let mut uses = Uses::default();
        let Some((_, written)) = self.0.get(&space) else {
            return uses;
        };
        let is_suspect = |footprint: &&&Footprint| !written.covers(&footprint.hull);
        let is_consumer = |footprint: &&&Footprint| {
            footprint
                .access()
                .is_some_and(|access| access.unwritten_site.is_some())
        };
        let consumers = footprints.iter().filter(is_suspect).filter(is_consumer);
        uses.is_in_doubt = consumers
            .clone()
            .any(|consumer| !consumer.doubts.without(written).is_empty());
        let unwritten = Ranges::from_iter(consumers.flat_map(|consumer| consumer.at_most(most)))
            .without(written);
        if !unwritten.is_empty() {
            uses.find(footprints, &unwritten, most);
        }
        let writers = Vec::from_iter(
            footprints
                .iter()
                .filter(is_suspect)
                .filter(|footprint| footprint.operation.writes()),
        );
        let is_shredded = written.len() > most / 4;
        uses.is_in_doubt |=
            is_shredded || writers.iter().any(|writer| writer.coverage(most).is_none());
        self.write(
            space,
            writers
                .iter()
                .flat_map(|writer| writer.at_most(most))
                .chain(is_shredded.then_some(0..u64::MAX)),
        );
        uses
    }
}

impl<'a> Uses<'a> {
    fn find(&mut self, footprints: &[&'a Footprint], unwritten: &Ranges, most: usize) {
        // A load in a loop logs some runs before their values are used, and its last one at the exit.
        let mut masks = FxHashMap::<usize, FxHashMap<_, u32>>::default();
        let mut mask_of = |touch: Touch<'_>| {
            let all = masks.entry(touch.number).or_insert_with(|| {
                let mut all = FxHashMap::<_, u32>::default();
                touch.footprint.spans.iter().for_each(|span| {
                    *all.entry((span.who.group, span.who.invocation))
                        .or_default() |= span.value
                });
                all
            });
            all.get(&(touch.span.who.group, touch.span.who.invocation))
                .copied()
                .unwrap_or(0)
        };
        let is_whole = sweep(footprints, unwritten, most, |range, touches| {
            touches.sort_unstable_by_key(|touch| (!initializes(*touch), touch.span.who));
            let (writers, readers) =
                touches.split_at(touches.partition_point(|&touch| initializes(touch)));
            for &reader in readers.iter().filter(|reader| {
                reader
                    .footprint
                    .access()
                    .is_some_and(|access| access.unwritten_site.is_some())
            }) {
                if !self.found.contains_key(&reader.number)
                    && !writers.iter().any(|&writer| may_precede(writer, reader))
                {
                    let mask = if reader.footprint.operation.writes() {
                        u32::MAX
                    } else {
                        mask_of(reader)
                    };
                    self.found.extend(
                        first_used(reader, mask, &range)
                            .map(|place| (reader.number, (place, reader))),
                    );
                }
            }
        });
        // The write that would have excused a use may be among what was not shown.
        if !is_whole {
            (self.found, self.is_in_doubt) = (BTreeMap::new(), true);
        }
    }
}

fn initializes(touch: Touch<'_>) -> bool {
    matches!(
        touch.footprint.operation,
        Operation::Write | Operation::AtomicWrite
    )
}

/// A write that races with the read is `buffer-race`'s to report.
fn may_precede(writer: Touch<'_>, reader: Touch<'_>) -> bool {
    let (write, read) = (writer.span.who, reader.span.who);
    let sites = writer
        .footprint
        .site
        .as_ref()
        .zip(reader.footprint.site.as_ref());
    if write.group != read.group || sites.is_none_or(|(a, b)| !Arc::ptr_eq(&a.module, &b.module)) {
        true
    } else if write.invocation == read.invocation {
        write.time < read.time || read.time == LAST_TIME
    } else {
        write.epoch <= read.epoch
    }
}

/// The first byte of `range` that lies in a scalar which `mask` has.
fn first_used(reader: Touch<'_>, mask: u32, range: &Range<u64>) -> Option<u64> {
    let (access, span) = (reader.footprint.access()?, reader.span);
    if access.target == Target::TexelBuffer {
        return (mask != 0).then_some(range.start);
    }
    let first = Footprint::element_at(span, range.start);
    let elements = [
        first,
        Footprint::element_at(span, first + u64::from(span.stride)),
    ];
    let used = (0..)
        .zip(&access.scalars)
        .filter(|(bit, _)| mask >> bit & 1 != 0);
    let places = used.flat_map(|(_, &(offset, bytes))| {
        elements
            .map(|start| start + u64::from(offset))
            .map(|start| start..start + u64::from(bytes))
    });
    places
        .filter(|scalar| scalar.start < range.end && range.start < scalar.end)
        .map(|scalar| scalar.start.max(range.start))
        .min()
}
