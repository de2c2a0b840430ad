//! A checked view of a results buffer, none of which is trusted.

use super::DecodeError;
use crate::{
    CommandKind, ModuleId, ModuleRef, SiteId, Slot, Stage,
    layout::{VERSION, area, block, header, record, slot},
};

#[derive(Clone, Copy)]
pub(super) struct Buffer<'a> {
    words: &'a [u32],
    header: &'a [u32; header::WORDS],
}

/// Marks the point past which a list cannot be read.
pub(super) struct Damaged;

impl<'a> Buffer<'a> {
    pub fn new(words: &'a [u32]) -> Result<Self, DecodeError> {
        let header = words
            .first_chunk()
            .filter(|header| header[header::MAGIC] == header::MAGIC_VALUE);
        let header = header.ok_or(DecodeError::NotResults)?;
        if header[header::VERSION] != VERSION {
            return Err(DecodeError::Format(header[header::VERSION]));
        }
        let expected = header[header::LENGTH] as usize;
        let words = words.get(..expected).ok_or(DecodeError::Cut {
            expected,
            found: words.len(),
        })?;
        Ok(Self { words, header })
    }

    /// `count` words at `offset`, or `None` where `offset` is 0 (off) or they leave the buffer.
    pub fn region(self, offset: u32, count: usize) -> Option<&'a [u32]> {
        self.words
            .get(offset as usize..)
            .filter(|_| offset != 0)?
            .get(..count)
    }

    pub fn blocks(self) -> impl Iterator<Item = Result<Block<'a>, Damaged>> {
        let (start, end) = (
            self.header[header::BLOCKS_START],
            self.header[header::BLOCKS_END],
        );
        let list = self.words.get(start as usize..end as usize);
        let mut offset = start;
        entries(list, block::LENGTH, block::WORDS).map(move |words| {
            let block = Block {
                offset,
                words: words?,
            };
            offset += block.words.len() as u32;
            Ok(block)
        })
    }

    /// The records of the area whose header words are at `at`.
    pub fn records(self, at: usize) -> impl Iterator<Item = Result<Record<'a>, Damaged>> {
        let used = self.header[at + area::USED].min(self.header[at + area::CAPACITY]);
        let list = self.words.get(self.header[at + area::START] as usize..);
        let list = list.and_then(|rest| rest.get(..used as usize));
        entries(list, record::LENGTH, record::WORDS).map(|words| words.map(Record))
    }

    pub fn lost(self, at: usize) -> u32 {
        self.header[at + area::LOST]
    }
}

/// Splits a list of length-prefixed entries. A length of 0 ends it: that entry did not fit.
fn entries(
    list: Option<&[u32]>,
    length_at: usize,
    least: usize,
) -> impl Iterator<Item = Result<&[u32], Damaged>> {
    let mut rest = list.unwrap_or_default();
    list.is_none()
        .then_some(Err(Damaged))
        .into_iter()
        .chain(std::iter::from_fn(move || {
            let length = *rest.get(length_at).filter(|&&length| length != 0)? as usize;
            let split = rest.split_at_checked(length).filter(|_| length >= least);
            rest = split.map(|(_, tail)| tail).unwrap_or_default();
            Some(split.map(|(entry, _)| entry).ok_or(Damaged))
        }))
}

/// A draw block, at least `block::WORDS` long.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub offset: u32,
    pub words: &'a [u32],
}

/// A row of a block that is in use.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub module: ModuleRef,
    pub bits: u32,
    pub hits: u32,
    /// The block from the module's first input on, or nothing.
    pub inputs: &'a [u32],
}

impl<'a> Block<'a> {
    pub fn kind(self) -> Option<CommandKind> {
        CommandKind::from_number(self.words[block::COMMAND_KIND])
    }

    /// The host's tag for the set that was bound as `set`.
    pub fn set_tag(self, set: u64) -> Option<u32> {
        let rows = self.words.get(block::ADDRESS_ROUTE_WORDS..)?;
        let mut rows = rows
            .chunks_exact(block::SET_WORDS)
            .take(self.words[block::SET_COUNT] as usize);
        rows.nth(set.try_into().ok()?)?.last().copied()
    }

    pub fn rows(self) -> impl Iterator<Item = Row<'a>> {
        let table = self
            .words
            .get(self.words[block::SLOTS] as usize..)
            .unwrap_or_default();
        let rows = table
            .chunks_exact(slot::WORDS)
            .take(self.words[block::SLOT_COUNT] as usize);
        rows.zip(0..=Slot::MAX.0)
            .filter(|(row, _)| row[slot::BITS] != 0)
            .map(move |(row, number)| Row {
                module: ModuleRef {
                    block: self.offset.wrapping_mul(4),
                    command: self.words[block::COMMAND_INDEX],
                    slot: Slot(number),
                    id: ModuleId(row[slot::MODULE]),
                },
                bits: row[slot::BITS],
                hits: row[slot::HITS],
                inputs: match row[slot::INPUTS] {
                    0 => &[],
                    start => self.words.get(start as usize..).unwrap_or_default(),
                },
            })
    }
}

/// A record, at least `record::WORDS` long.
#[derive(Clone, Copy)]
pub(super) struct Record<'a>(&'a [u32]);

impl<'a> Record<'a> {
    /// The word offset of its block, and its slot there.
    pub fn row(self) -> (u32, Slot) {
        (
            self.0[record::BLOCK],
            Slot(self.0[record::SLOT_AND_STAGE] as u16),
        )
    }

    pub fn site(self) -> SiteId {
        SiteId(self.0[record::SITE])
    }

    pub fn stage(self) -> Option<Stage> {
        Stage::from_number(self.0[record::SLOT_AND_STAGE] >> 16)
    }

    pub fn invocation(self) -> &'a [u32] {
        &self.0[record::INVOCATION..][..self.stage().map_or(3, Stage::coordinates)]
    }

    pub fn values(self) -> &'a [u32] {
        &self.0[record::WORDS..]
    }
}
