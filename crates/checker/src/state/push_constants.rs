//! The push constants or push data that the application means each bind point to have.
//!
//! With one range for all stages the driver keeps a single copy of them, in which a push for one bind
//! point replaces another's bytes, and the address replaces 8.

use std::ops::Range;

use super::bind_point::Point;

/// No device has more, so a push past this is an error that must not cost memory.
const MOST_BYTES: usize = 1 << 16;

/// The two kinds of descriptor state. Setting any of one invalidates all of the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Descriptor sets, descriptor buffers and push constants.
    #[default]
    Sets,
    /// Descriptor heaps and push data.
    Heaps,
}

impl Mode {
    pub const fn other(self) -> Self {
        match self {
            Self::Sets => Self::Heaps,
            Self::Heaps => Self::Sets,
        }
    }
}

#[derive(Default)]
struct Intended {
    bytes: Vec<u8>,
    /// A bit for each of the first 64 words, set once it is pushed.
    pushed: u64,
    /// Where the driver may have others.
    stale: Range<usize>,
}

#[derive(Default)]
pub struct PushConstants {
    points: [Intended; Point::ALL.len()],
    /// Where the last byte of any of them ends.
    end: usize,
    /// Whether every byte of push data up to the address has been set.
    is_filled: bool,
}

impl PushConstants {
    pub fn clear(&mut self) {
        for point in &mut self.points {
            point.bytes.clear();
            (point.stale, point.pushed) = (0..0, 0);
        }
        (self.end, self.is_filled) = (0, false);
    }

    /// Notes that the application pushed `bytes` for `points`.
    #[inline]
    pub fn push(&mut self, points: impl Iterator<Item = Point>, offset: u32, bytes: &[u8]) {
        let range = offset as usize..(offset as usize).saturating_add(bytes.len());
        if range.end > MOST_BYTES {
            return;
        }
        let mut is_meant = [false; Point::ALL.len()];
        points.for_each(|point| is_meant[point as usize] = true);
        for (point, is_meant) in self.points.iter_mut().zip(is_meant) {
            if is_meant {
                point.write(range.clone(), bytes);
            } else {
                point.overwrite(range.clone());
            }
        }
        self.end = self.end.max(range.end);
    }

    /// Notes that something else has written these bytes of the driver's.
    #[inline]
    pub fn overwrite(&mut self, range: Range<usize>) {
        if range.start < self.end {
            self.points
                .iter_mut()
                .for_each(|point| point.overwrite(range.clone()));
        }
    }

    /// The `N` bytes at `offset`, with zeros for those that were never pushed.
    #[inline]
    pub fn read<const N: usize>(&self, point: Point, offset: u32) -> [u8; N] {
        let mut found = [0; N];
        let pushed = self.points[point as usize]
            .bytes
            .get(offset as usize..)
            .unwrap_or_default();
        found
            .iter_mut()
            .zip(pushed)
            .for_each(|(found, &byte)| *found = byte);
        found
    }

    pub const fn pushed_words(&self, point: Point) -> u64 {
        self.points[point as usize].pushed
    }

    /// Call it before an address is pushed at `offset`. A push block that reaches the address covers
    /// every byte before it, and push data must be set wherever a block lies. So the first time, this
    /// gives `push` those bytes.
    #[inline]
    pub fn fill(&mut self, point: Point, mode: Mode, offset: u32, push: impl FnOnce(&[u8])) {
        if !std::mem::replace(&mut self.is_filled, mode == Mode::Heaps)
            && self.is_filled
            && offset > 0
        {
            let mut bytes = self.points[point as usize].bytes.clone();
            bytes.resize(offset as usize, 0);
            push(&bytes);
        }
    }

    /// Gives `push` the offset and the bytes that a command at `point` needs pushed again, if any
    /// lie outside `spared`.
    #[inline]
    pub fn restore(&mut self, point: Point, spared: Range<usize>, push: impl FnOnce(u32, &[u8])) {
        let stale = self.points[point as usize].stale.clone();
        if !stale.is_empty() && (stale.start < spared.start || spared.end < stale.end) {
            self.overwrite(stale.clone());
            let own = &mut self.points[point as usize];
            own.stale = 0..0;
            push(stale.start as u32, &own.bytes[stale]);
        }
    }
}

impl Intended {
    #[inline]
    fn write(&mut self, range: Range<usize>, bytes: &[u8]) {
        if self.bytes.len() < range.end {
            self.bytes.resize(range.end, 0);
        }
        self.bytes[range.clone()].copy_from_slice(bytes);
        let below = |byte: usize| {
            1_u64
                .checked_shl(byte as u32 / 4)
                .unwrap_or(0)
                .wrapping_sub(1)
        };
        self.pushed |= below(range.end) & !below(range.start);
        if range.start <= self.stale.start && self.stale.end <= range.end {
            self.stale = 0..0;
        }
    }

    #[inline]
    fn overwrite(&mut self, range: Range<usize>) {
        let own = range.start..range.end.min(self.bytes.len());
        if self.stale.is_empty() && !own.is_empty() {
            self.stale = own;
        } else if !own.is_empty() {
            self.stale = self.stale.start.min(own.start)..self.stale.end.max(own.end);
        }
    }
}
