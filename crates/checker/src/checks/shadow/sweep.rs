//! Goes through memory in order, and shows which accesses meet at each place.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    footprint::{Footprint, Span},
    ranges::Ranges,
};

/// One invocation's access, or a command's own.
#[derive(Clone, Copy)]
pub struct Touch<'a> {
    /// The index of its footprint among those that are swept.
    pub number: usize,
    pub footprint: &'a Footprint,
    pub span: &'a Span,
}

struct Cell {
    range: Range<u64>,
    footprint: u32,
    span: u32,
}

pub const CELL_BYTES: usize = size_of::<Cell>();

/// Calls `visit` for each part of `wanted` in which the same touches meet. Says whether all were
/// shown, which they are not where they take more than `most` cells.
pub fn sweep<'a>(
    footprints: &[&'a Footprint],
    wanted: &Ranges,
    most: usize,
    mut visit: impl FnMut(Range<u64>, &mut [Touch<'a>]),
) -> bool {
    let mut cells = Vec::new();
    let is_whole = (0..)
        .zip(footprints)
        .all(|(number, footprint)| gather(footprint, number, wanted, most, &mut cells));
    cells.sort_unstable_by_key(|cell| cell.range.start);
    let (mut ahead, mut open, mut touches) =
        (cells.iter().peekable(), Vec::<&Cell>::new(), Vec::new());
    let (mut place, mut steps) = (0, most.saturating_mul(16));
    loop {
        open.retain(|cell| cell.range.end > place);
        match ahead.peek() {
            Some(next) if open.is_empty() => place = next.range.start,
            None if open.is_empty() => return is_whole,
            _ => {}
        }
        open.extend(std::iter::from_fn(|| {
            ahead.next_if(|cell| cell.range.start == place)
        }));
        let Some(left) = steps.checked_sub(open.len()) else {
            return false;
        };
        let ends = open.iter().map(|cell| cell.range.end);
        let end = ends
            .chain(ahead.peek().map(|next| next.range.start))
            .min()
            .unwrap_or(place);
        touches.clear();
        touches.extend(open.iter().map(|cell| {
            let footprint = footprints[cell.footprint as usize];
            Touch {
                number: cell.footprint as usize,
                footprint,
                span: &footprint.spans[cell.span as usize],
            }
        }));
        visit(place..end, &mut touches);
        (place, steps) = (end, left);
    }
}

fn gather(
    footprint: &Footprint,
    number: u32,
    wanted: &Ranges,
    most: usize,
    cells: &mut Vec<Cell>,
) -> bool {
    // Once two groups have read the same run, further readers show nothing new.
    let mut readers = FxHashMap::<_, Option<u32>>::default();
    let spans = (0..)
        .zip(&footprint.spans)
        .filter(|(_, span)| wanted.overlaps(footprint.reach(span)));
    for (index, span) in spans {
        if span.count >= 4 && !footprint.operation.writes() {
            let only = readers
                .entry((span.start, span.stride, span.count, span.value))
                .or_insert(Some(span.who.group));
            match *only {
                Some(group) => *only = only.filter(|_| group == span.who.group),
                None => continue,
            }
        }
        for range in footprint.cells(span).flat_map(|cell| wanted.within(cell)) {
            if cells.len() == most {
                return false;
            }
            cells.push(Cell {
                range,
                footprint: number,
                span: index,
            });
        }
    }
    true
}
