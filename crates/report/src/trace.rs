//! The access log, in which shaders tell the host which memory they touched.
//! shaders/trace.wgsl holds the GPU's side.
#![allow(missing_docs)]

use serde_json::{Map, Value as Json};

use crate::{SiteId, message::fill};

/// A log's header holds the count of records that were asked for, and the count that fits.
pub const USED: usize = 0;
pub const CAPACITY: usize = 1;
/// The records follow a table of fingerprints, by which shaders leave out repeated reads.
pub const RECORDS: usize = 4 + (1 << 16);
pub const RECORD_WORDS: usize = 12;

/// A sampled record stands for any other read in the pages of this size that it spans.
pub const PAGE_BYTES: u64 = 1 << 16;
/// The descriptor of an access that does not happen.
pub const NOWHERE: u32 = u32::MAX;
/// A descriptor's word has its set above this many bits of its place in the set.
pub const SET_SHIFT: u32 = 27;

/// A record's second word: the number of the access above its [`Filter`] and the subgroup.
pub const ACCESS_SHIFT: u32 = 12;
/// Its third: the barriers passed, the stores made and the run's length. The first two stop at their last value.
pub const EPOCH_SHIFT: u32 = 20;
pub const TIME_SHIFT: u32 = 10;
pub const LAST_EPOCH: u16 = (1 << 12) - 1;
pub const LAST_TIME: u16 = (1 << 10) - 1;

/// Which of an access's runs may be left out of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    None = 0,
    /// Once the log is a quarter full, all but the first in each page.
    Sample = 1 << 10,
    /// Those too, and always any that another invocation has logged.
    Repeats = 3 << 10,
}

/// Accesses that one invocation made at one instruction, at evenly spaced places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub tag: u32,
    /// An index into [`Trace::accesses`].
    pub access: u32,
    pub descriptor: u32,
    /// The last place: a byte offset, an address, an index, or a texel's x and y below its layer and level.
    pub low: u32,
    pub high: u32,
    pub stride: i32,
    pub count: u16,
    pub is_sampled: bool,
    pub who: Who,
    /// A store's hash of its value, or a load's mask of the scalars that were used.
    pub value: u32,
}

/// An invocation, and how far it had come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who {
    /// Its workgroup or patch, or a fragment's depth.
    pub group: u32,
    pub epoch: u16,
    pub subgroup: u16,
    pub invocation: [u32; 3],
    pub time: u16,
}

impl Record {
    pub const fn from_words(words: [u32; RECORD_WORDS]) -> Self {
        let [
            tag,
            access,
            clock,
            group,
            x,
            y,
            z,
            value,
            descriptor,
            low,
            high,
            stride,
        ] = words;
        let who = Who {
            group,
            epoch: (clock >> EPOCH_SHIFT) as u16,
            subgroup: (access % Filter::Sample as u32) as u16,
            invocation: [x, y, z],
            time: (clock >> TIME_SHIFT) as u16 & LAST_TIME,
        };
        Self {
            tag,
            access: access >> ACCESS_SHIFT,
            descriptor,
            low,
            high,
            stride: stride as i32,
            count: (clock % (1 << TIME_SHIFT)) as u16,
            is_sampled: access & Filter::Sample as u32 != 0,
            who,
            value,
        }
    }
}

/// What a module logs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    pub accesses: Vec<Access>,
    /// Whether it has subgroup barriers, so that only different subgroups of a workgroup can race.
    pub by_subgroup: bool,
    /// Whether it has a fragment interlock, which orders the invocations at each pixel.
    pub has_interlock: bool,
    /// Whether it writes to buffers in ways that it does not log.
    pub has_unseen_writes: bool,
}

/// An instruction that logs the memory which it touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub target: Target,
    pub operation: Operation,
    pub filter: Filter,
    /// The offset and bytes of each part that it touches, in order and without padding.
    pub pieces: Vec<(u32, u32)>,
    /// The same for each bit of a load's mask.
    pub scalars: Vec<(u32, u32)>,
    /// Its sites under `buffer-race` and `uninitialized`, where those judge it.
    pub race_site: Option<SiteId>,
    pub unwritten_site: Option<SiteId>,
    /// Whether an atomic can hand it on to another invocation, and whether one can come before it.
    pub may_release: bool,
    pub may_acquire: bool,
    pub element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Buffer,
    Address,
    TexelBuffer,
    Image,
    /// The attributes of the bindings at vertex rate, or at instance rate.
    Vertices,
    Instances,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// An atomic whose outcome depends on what was there.
    AtomicUpdate,
}

impl Operation {
    pub const fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub const fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }

    pub const fn conflicts_with(self, other: Self) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }

    pub const fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
            Self::AtomicUpdate => "atomic update",
        }
    }
}

/// The user's name for what an access touches. Its indices are worked back from the offset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    /// In the form of a [`Message`](crate::Message).
    pub template: String,
    /// The offset when every index that varies is 0.
    pub fixed: u32,
    /// The stride of each such index, largest first, with its name in the template.
    pub indices: Vec<(u32, Option<&'static str>)>,
    /// The index into a descriptor array: its name, and the first descriptor's word and the step to the next.
    pub descriptor: Option<(&'static str, u32, u32)>,
}

impl Element {
    /// The name of the element at `offset` behind `descriptor`, and the indices in it.
    pub fn name(&self, descriptor: u32, offset: u32) -> (String, Map<String, Json>) {
        let (mut values, mut rest) = (Map::new(), offset.wrapping_sub(self.fixed));
        if let Some((name, first, step)) = self.descriptor {
            values.insert(
                name.to_owned(),
                (descriptor.wrapping_sub(first) / step.max(1)).into(),
            );
        }
        for &(stride, name) in &self.indices {
            values.extend(name.map(|name| (name.to_owned(), (rest / stride.max(1)).into())));
            rest %= stride.max(1);
        }
        (fill(&self.template, &values, |_| None).text, values)
    }
}
