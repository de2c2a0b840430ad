//! The sets that a command buffer binds, pushes or points at in descriptor buffers.

use std::{ops::Range, sync::Arc};

use ash::vk::{self, Handle};
use rustc_hash::FxHashMap;
use spv_instrument_report::descriptor::SetRow;

use super::{bind_point::Point, set::Set, set_layout::SetLayout, sets::Sets};
use crate::{context::Context, limits::saturate};

/// A higher set number is an error that must not cost memory.
const MOST_SETS: usize = 1 << 10;

/// A set as it was bound.
pub enum BoundSet {
    /// With where its dynamic offsets are in the log.
    Table(Arc<Set>, Range<u32>),
    Buffer {
        buffer: DescriptorBuffer,
        offset: u64,
    },
}

/// A bound descriptor buffer.
#[derive(Clone, Copy)]
pub struct DescriptorBuffer {
    pub address: u64,
    /// The bytes from there to its buffer's end, if that is known.
    pub bytes: Option<u64>,
}

/// What a recording has bound, by the tags in its draw blocks. It keeps their tables alive.
#[derive(Default)]
pub struct SetLog {
    sets: Vec<BoundSet>,
    dynamic_offsets: Vec<u32>,
}

impl SetLog {
    pub fn clear(&mut self) {
        self.sets.clear();
        self.dynamic_offsets.clear();
    }

    /// Tag 0 stands for no set.
    pub fn get(&self, tag: u32) -> Option<&BoundSet> {
        self.sets.get(tag.checked_sub(1)? as usize)
    }

    pub fn table(&self, tag: u32) -> Option<(&Arc<Set>, &[u32])> {
        match self.get(tag)? {
            BoundSet::Table(set, offsets) => Some((
                set,
                self.dynamic_offsets
                    .get(offsets.start as usize..offsets.end as usize)?,
            )),
            BoundSet::Buffer { .. } => None,
        }
    }

    fn add_table(&mut self, set: Arc<Set>, offsets: &[u32]) -> SetRow {
        let (row, start) = (
            set.row(self.sets.len() as u32 + 1),
            self.dynamic_offsets.len() as u32,
        );
        self.dynamic_offsets.extend_from_slice(offsets);
        self.sets.push(BoundSet::Table(
            set,
            start..self.dynamic_offsets.len() as u32,
        ));
        row
    }
}

#[derive(Default)]
pub struct BoundSets {
    /// By bind point and set number.
    rows: [Vec<SetRow>; Point::ALL.len()],
    /// The sets bound so far, with how many dynamic offsets each takes, so that binding one again
    /// takes no lock. They cannot be freed while the recording is valid.
    known: FxHashMap<vk::DescriptorSet, (SetRow, u32)>,
    /// The tag of the last pushed set, with the index of the first command that could use it.
    pushed: Option<(u32, u32)>,
    pub buffers: Vec<DescriptorBuffer>,
}

impl BoundSets {
    pub fn clear(&mut self) {
        self.rows.iter_mut().for_each(Vec::clear);
        self.known.clear();
        self.buffers.clear();
        self.pushed = None;
    }

    #[inline]
    pub fn rows(&self, point: Point) -> &[SetRow] {
        &self.rows[point as usize]
    }

    /// Gives `point` at least so many rows.
    #[inline]
    pub fn reserve(&mut self, context: &Context, point: Point, count: usize) {
        let rows = &mut self.rows[point as usize];
        if rows.len() < count && count <= MOST_SETS {
            rows.resize(
                count,
                if context.enabled.inherits_bindings {
                    SetRow::UNKNOWN
                } else {
                    SetRow::UNBOUND
                },
            );
        }
    }

    #[inline]
    pub fn bind(
        &mut self,
        (context, sets): (&Context, &Sets),
        log: &mut SetLog,
        (point, first): (Point, u32),
        handles: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) {
        for (number, &handle) in (first as usize..).zip(handles) {
            let (mut row, dynamic_count) = self
                .known
                .get(&handle)
                .copied()
                .unwrap_or_else(|| self.look_up(sets, log, handle));
            if dynamic_count > 0 {
                let own;
                (own, offsets) = offsets
                    .split_at_checked(dynamic_count as usize)
                    .unwrap_or_default();
                row = with_offsets(context, log, row, own);
            }
            self.set_row(context, point, number, row);
        }
    }

    /// The set into which to push. Commands that were recorded keep the contents that they had.
    pub fn push(
        &mut self,
        context: &Context,
        log: &mut SetLog,
        (point, number): (Point, u32),
        layout: &Arc<SetLayout>,
        next_command: u32,
    ) -> Arc<Set> {
        let tag = self
            .rows(point)
            .get(number as usize)
            .map_or(0, |row| row.tag());
        let earlier = log
            .table(tag)
            .map(|(set, _)| set)
            .filter(|set| set.layout.is_pushed() && set.layout.is_like(layout));
        let set = match earlier {
            Some(unused) if self.pushed == Some((tag, next_command)) => return Arc::clone(unused),
            Some(used) => used.duplicate(context, Arc::clone(layout)),
            None => Set::new(context, Arc::clone(layout), 0),
        };
        let row = log.add_table(Arc::clone(&set), &[]);
        self.pushed = Some((row.tag(), next_command));
        self.set_row(context, point, number as usize, row);
        set
    }

    /// Points sets at `offsets` in the descriptor buffers of these `indices`. A set that is misaligned has no bytes.
    pub fn point_into_buffers(
        &mut self,
        context: &Context,
        log: &mut SetLog,
        (point, first): (Point, u32),
        indices: &[u32],
        offsets: &[u64],
    ) {
        for (number, (&index, &offset)) in (first as usize..).zip(indices.iter().zip(offsets)) {
            let row = self
                .buffers
                .get(index as usize)
                .map_or(SetRow::UNKNOWN, |&buffer| {
                    let is_aligned =
                        offset.is_multiple_of(context.limits.descriptor_buffer_alignment.max(1));
                    let bytes = buffer
                        .bytes
                        .map_or(u32::MAX, |bytes| saturate(bytes.saturating_sub(offset)));
                    log.sets.push(BoundSet::Buffer { buffer, offset });
                    SetRow::of_bytes(if is_aligned { bytes } else { 0 }, log.sets.len() as u32)
                });
            self.set_row(context, point, number, row);
        }
    }

    #[inline]
    pub fn set_row(&mut self, context: &Context, point: Point, number: usize, row: SetRow) {
        self.reserve(context, point, number.saturating_add(1));
        if let Some(place) = self.rows[point as usize].get_mut(number) {
            *place = row;
        }
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        sets: &Sets,
        log: &mut SetLog,
        handle: vk::DescriptorSet,
    ) -> (SetRow, u32) {
        let Some(set) = sets.get(handle) else {
            return (
                if handle.is_null() {
                    SetRow::UNBOUND
                } else {
                    SetRow::UNKNOWN
                },
                0,
            );
        };
        let dynamic_count = set.layout.dynamic_count;
        *self
            .known
            .entry(handle)
            .or_insert((log.add_table(set, &[]), dynamic_count))
    }
}

/// The row for the set of `row`, bound with these dynamic offsets.
#[inline(never)]
fn with_offsets(context: &Context, log: &mut SetLog, row: SetRow, offsets: &[u32]) -> SetRow {
    match log
        .table(row.tag())
        .filter(|_| offsets.iter().any(|&offset| offset != 0))
    {
        Some((set, _)) => {
            let set = set
                .shortened(context, offsets)
                .unwrap_or_else(|| Arc::clone(set));
            log.add_table(set, offsets)
        }
        None => row,
    }
}
