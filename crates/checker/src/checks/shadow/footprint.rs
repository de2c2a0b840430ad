//! What one instruction, or one part of a transfer, touched in one region during one command.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use rustc_hash::FxHashSet;
use spv_instrument_report::{
    Module,
    trace::{Access, Operation, Who},
};

use super::{order::Stage, ranges::Ranges, region::Region};
use crate::names::Name;

/// One invocation's accesses to evenly spaced elements.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u64,
    pub stride: u32,
    pub count: u32,
    pub who: Who,
    /// As in the record.
    pub value: u32,
}

/// The instruction behind a shader's footprint.
#[derive(Clone)]
pub struct Site {
    pub module: Arc<Module>,
    /// The application's name for its code.
    pub name: Arc<Name>,
    pub access: usize,
    pub descriptor: u32,
}

pub struct Footprint {
    pub region: Region,
    pub operation: Operation,
    pub stage: Stage,
    pub site: Option<Site>,
    /// The offset and length of each part of an element that is touched, in order.
    pub pieces: Vec<(u64, u64)>,
    pub spans: Vec<Span>,
    /// What it may also have touched, where not every access was kept.
    pub doubts: Ranges,
    /// From the first place of its spans and doubts to the last.
    pub hull: Range<u64>,
    coverage: OnceLock<Option<Ranges>>,
}

impl Footprint {
    pub fn new(
        region: Region,
        (operation, stage): (Operation, Stage),
        site: Option<Site>,
        pieces: Vec<(u64, u64)>,
    ) -> Self {
        Self {
            region,
            operation,
            stage,
            site,
            pieces,
            spans: Vec::new(),
            doubts: Ranges::default(),
            hull: 0..0,
            coverage: OnceLock::new(),
        }
    }

    /// A command's own access to `count` elements of this `length` and `stride`, from the region's start.
    pub fn of_command(
        region: Region,
        kind: (Operation, Stage),
        length: u64,
        [stride, count]: [u32; 2],
    ) -> Self {
        let start = region.range.start;
        let mut footprint = Self::new(region, kind, None, vec![(0, length)]);
        footprint.add(Span {
            start,
            stride,
            count,
            ..Span::default()
        });
        footprint
    }

    pub fn access(&self) -> Option<&Access> {
        let site = self.site.as_ref()?;
        site.module.manifest().trace.accesses.get(site.access)
    }

    /// The length of one element.
    pub fn extent(&self) -> u64 {
        self.pieces
            .last()
            .map_or(0, |&(offset, length)| offset.saturating_add(length))
    }

    /// Elements that leave the region touch nothing.
    pub fn add(&mut self, mut span: Span) {
        let first_end = span
            .start
            .checked_add(self.extent())
            .filter(|&end| span.start >= self.region.range.start && end > span.start);
        let Some(room) = first_end.and_then(|end| self.region.range.end.checked_sub(end)) else {
            return;
        };
        span.count =
            u64::from(span.count).min(room.checked_div(span.stride.into()).unwrap_or(0) + 1) as u32;
        if span.count > 0 {
            self.widen(self.reach(&span));
            self.spans.push(span);
        }
    }

    pub fn add_doubt(&mut self, range: Range<u64>) {
        let range = range.start.max(self.region.range.start)..range.end.min(self.region.range.end);
        if !range.is_empty() {
            self.widen(range.clone());
            self.doubts.insert(range);
        }
    }

    fn widen(&mut self, range: Range<u64>) {
        self.hull = match self.hull.is_empty() {
            true => range,
            false => self.hull.start.min(range.start)..self.hull.end.max(range.end),
        };
    }

    /// The same with only its hull, in little memory.
    pub fn blurred(&self) -> Self {
        let mut blurred = Self::new(
            self.region.clone(),
            (self.operation, self.stage),
            self.site.clone(),
            Vec::new(),
        );
        blurred.add_doubt(self.hull.clone());
        blurred
    }

    /// About how much memory it holds, with its coverage.
    pub fn weight(&self) -> usize {
        let ranges = self.doubts.len()
            + self
                .coverage
                .get()
                .and_then(Option::as_ref)
                .map_or(0, Ranges::len);
        2 * size_of::<Self>() + size_of_val(&self.spans[..]) + 32 * ranges
    }

    pub fn reach(&self, span: &Span) -> Range<u64> {
        span.start..span.start + u64::from(span.stride) * u64::from(span.count - 1) + self.extent()
    }

    /// The start of an element of `span` that can hold `place`.
    pub fn element_at(span: &Span, place: u64) -> u64 {
        let index = place
            .saturating_sub(span.start)
            .checked_div(span.stride.into())
            .unwrap_or(0);
        span.start + index.min(u64::from(span.count - 1)) * u64::from(span.stride)
    }

    /// The ranges that `span` touches.
    pub fn cells(&self, span: &Span) -> impl Iterator<Item = Range<u64>> {
        let is_dense = matches!(self.pieces[..], [(_, length)] if length >= span.stride.into());
        let (count, extra) = match is_dense {
            true => (1, u64::from(span.stride) * u64::from(span.count - 1)),
            false => (span.count, 0),
        };
        let starts =
            (0..u64::from(count)).map(move |index| span.start + index * u64::from(span.stride));
        starts.flat_map(move |start| {
            self.pieces
                .iter()
                .map(move |&(offset, length)| start + offset..start + offset + length + extra)
        })
    }

    /// All that its spans touch, unless that takes more than `most` cells.
    pub fn coverage(&self, most: usize) -> Option<&Ranges> {
        let gather = || {
            let (mut seen, mut cells) = (FxHashSet::default(), Vec::<Range<u64>>::new());
            let distinct = self.spans.iter().filter(|span| {
                span.count < 4 || seen.insert((span.start, span.stride, span.count))
            });
            for cell in distinct.flat_map(|span| self.cells(span)) {
                match cells.last_mut() {
                    Some(last) if (last.start..=last.end).contains(&cell.start) => {
                        last.end = last.end.max(cell.end)
                    }
                    _ => cells.push(cell),
                }
                (cells.len() <= most).then_some(())?;
            }
            Some(cells.into_iter().collect())
        };
        self.coverage.get_or_init(gather).as_ref()
    }

    /// Its coverage, or else its hull, with its doubts.
    pub fn at_most(&self, most: usize) -> impl Iterator<Item = Range<u64>> {
        let coverage = self.coverage(most);
        let whole = coverage.is_none().then(|| self.hull.clone());
        coverage
            .into_iter()
            .flat_map(Ranges::iter)
            .chain(whole)
            .chain(self.doubts.iter())
    }
}
