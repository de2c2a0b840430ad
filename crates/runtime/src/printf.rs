//! Printf areas that executions borrow while they are pending, so that a printf which never fires
//! costs no memory for each command buffer.
//!
//! The first few executions get a log each, and further ones share those. A record's block offset
//! has a tag added, which tells whose it is.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use parking_lot::Mutex;
use spv_instrument_report::{
    Memory,
    layout::{area, header, record},
};

use crate::{Error, mapped::Mapped, memory::Arena};

/// How many logs with room there are at first. Each loss of lines in a shared one doubles it.
const OPEN_LOGS: usize = 4;
/// Unlike any length, index or small number that a record may hold.
const TAGS: Range<u32> = 0xa5a5_0000..0xf000_0000;

pub(crate) struct Logs {
    arena: Arc<Arena>,
    /// The words of records in each.
    capacity: u32,
    state: Mutex<State>,
}

struct State {
    logs: Vec<Arc<Mutex<Log>>>,
    most_open: usize,
}

struct Log {
    memory: Mapped,
    capacity: u32,
    borrowers: usize,
    /// How many it has had since it was last empty.
    loans: usize,
    next_tag: u32,
    /// The offsets of the records before `indexed`, by tagged block offset.
    index: BTreeMap<u32, Vec<u32>>,
    indexed: u32,
}

/// A recording's right to write to a log.
pub(crate) struct Loan {
    log: Arc<Mutex<Log>>,
    /// The log's device address.
    pub address: u64,
}

impl Logs {
    pub fn new(arena: Arc<Arena>, capacity: u32) -> Self {
        let state = Mutex::new(State {
            logs: Vec::new(),
            most_open: OPEN_LOGS,
        });
        Self {
            arena,
            capacity,
            state,
        }
    }

    pub fn borrow(&self) -> Result<Loan, Error> {
        let mut state = self.state.lock();
        let open = state.logs.iter().filter(|log| log.lock().has_room());
        let open = Vec::from_iter(open.map(|log| (log.lock().borrowers, Arc::clone(log))));
        let can_add = open.len() < state.most_open;
        let log = match open.into_iter().min_by_key(|&(borrowers, _)| borrowers) {
            Some((borrowers, log)) if borrowers == 0 || !can_add => log,
            shared => match self.create() {
                Ok(log) => {
                    state.logs.push(Arc::clone(&log));
                    log
                }
                Err(error) => shared.ok_or(error)?.1,
            },
        };
        let address = {
            let mut log = log.lock();
            log.borrowers += 1;
            log.loans += 1;
            log.memory.address
        };
        Ok(Loan { log, address })
    }

    /// No execution that has the loan may be pending.
    pub fn give_back(&self, loan: Loan) {
        let mut state = self.state.lock();
        let mut log = loan.log.lock();
        log.borrowers -= 1;
        if log.borrowers == 0 {
            if log.loans > 1 && log.used() == log.capacity {
                state.most_open = state.most_open.saturating_mul(2);
            }
            log.clear();
        }
    }

    fn create(&self) -> Result<Arc<Mutex<Log>>, Error> {
        let mut memory = self
            .arena
            .allocate(header::WORDS + self.capacity as usize)?;
        memory.zero(0..memory.len());
        let mut log = Log {
            memory,
            capacity: self.capacity,
            borrowers: 0,
            loans: 0,
            next_tag: 0,
            index: BTreeMap::new(),
            indexed: 0,
        };
        log.clear();
        Ok(Arc::new(Mutex::new(log)))
    }
}

impl Loan {
    /// A tag for a results buffer whose blocks lie in its first `words`.
    pub fn tag(&self, words: u32) -> u32 {
        let mut log = self.log.lock();
        let next = log.next_tag.saturating_add(words);
        std::mem::replace(&mut log.next_tag, next)
    }

    /// The records with a block offset in `tags`, less their tag. Other executions may be writing.
    pub fn lines(&self, tags: Range<u32>) -> Vec<u32> {
        let mut log = self.log.lock();
        let unindexed = log.scan();
        let indexed = log
            .index
            .range(tags.clone())
            .flat_map(|(_, offsets)| offsets.iter().copied());
        let later = unindexed
            .iter()
            .filter(|(block, _)| tags.contains(block))
            .map(|&(_, offset)| offset);
        let mut words = Vec::new();
        for offset in indexed.chain(later) {
            if let Some((length, _)) = log.record_at(offset) {
                let start = words.len();
                words.resize(start + length as usize, 0);
                log.memory
                    .load(header::WORDS + offset as usize, &mut words[start..]);
                words[start + record::BLOCK] =
                    words[start + record::BLOCK].wrapping_sub(tags.start);
            }
        }
        words
    }
}

impl Log {
    fn used(&self) -> u32 {
        self.memory
            .word(header::PRINTF + area::USED)
            .unwrap_or(0)
            .min(self.capacity)
    }

    /// One that is filling up gets no further borrowers, so that it comes to be cleared.
    fn has_room(&self) -> bool {
        self.used() <= self.capacity / 8 && self.next_tag < TAGS.end
    }

    fn clear(&mut self) {
        self.memory.zero(0..header::WORDS + self.used() as usize);
        self.memory.store(
            header::PRINTF + area::START,
            &[header::WORDS as u32, self.capacity],
        );
        self.index.clear();
        (self.loans, self.next_tag, self.indexed) = (0, TAGS.start, 0);
    }

    /// Indexes the records up to the first that is still being written, and gives the block and
    /// offset of those that it finds past that, word by word.
    fn scan(&mut self) -> Vec<(u32, u32)> {
        let (mut offset, used, mut later) = (self.indexed, self.used(), Vec::new());
        while offset < used {
            let Some((length, block)) = self.record_at(offset) else {
                offset += 1;
                continue;
            };
            if offset == self.indexed {
                self.index.entry(block).or_default().push(offset);
                self.indexed += length;
            } else {
                later.push((block, offset));
            }
            offset += length;
        }
        later
    }

    /// The length and the tagged block offset of the record that starts here, if one does.
    fn record_at(&self, offset: u32) -> Option<(u32, u32)> {
        let mut head = [0; 2];
        self.memory
            .load(header::WORDS + offset as usize, &mut head)?;
        let (length, block) = (head[record::LENGTH], head[record::BLOCK]);
        let fits = (record::WORDS as u32..=self.capacity - offset).contains(&length);
        (fits && (TAGS.start..self.next_tag).contains(&block)).then_some((length, block))
    }
}
