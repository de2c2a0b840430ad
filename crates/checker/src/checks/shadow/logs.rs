//! The device's two access logs. Executions share one, and move to the other whenever that is idle,
//! so each is emptied again although the device may never be.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use parking_lot::{Mutex, RwLock};
use spv_instrument_report::{
    Memory,
    trace::{CAPACITY, RECORD_WORDS, RECORDS, Record, USED},
};
use spv_instrument_runtime::{Runtime, Scratch};

/// A log that cannot be had at this size is not tried smaller.
const LEAST_WORDS: usize = RECORDS.next_power_of_two();

struct Log {
    memory: RwLock<Scratch>,
    capacity: u32,
}

pub struct Logs {
    words: usize,
    /// The one in use comes last.
    logs: Mutex<Vec<Arc<Log>>>,
}

/// One recording's share of a log.
pub struct Loan {
    log: Arc<Log>,
    /// What its records add to their numbers.
    pub tag: u32,
    numbers: u32,
    first: u32,
}

impl Logs {
    pub fn new(bytes: usize) -> Self {
        Self {
            words: 1 << (bytes / 4).max(LEAST_WORDS).ilog2(),
            logs: Mutex::default(),
        }
    }

    /// `None` if there is no memory for a log.
    pub fn borrow(&self, runtime: &Runtime, numbers: u32) -> Option<Loan> {
        // Records are never cleared, and memory can pass from one device to another.
        static NEXT_TAG: AtomicU32 = AtomicU32::new(0x5a00_0000);
        let mut logs = self.logs.lock();
        let is_idle = |log: &Arc<Log>| Arc::strong_count(log) == 1;
        let has_room = logs
            .last()
            .is_some_and(|log| is_idle(log) || log.used() < log.capacity / 16);
        if !has_room && logs.len() < 2 {
            logs.extend(self.create(runtime));
        } else if !has_room && is_idle(&logs[0]) {
            logs.reverse();
        }
        let log = logs.last()?;
        if is_idle(log) {
            log.memory.write().store(USED, &[0]);
        }
        Some(Loan {
            log: Arc::clone(log),
            tag: NEXT_TAG.fetch_add(numbers, Relaxed),
            numbers,
            first: log.used(),
        })
    }

    fn create(&self, runtime: &Runtime) -> Option<Arc<Log>> {
        let mut sizes = std::iter::successors(Some(self.words), |words| Some(words / 2))
            .take_while(|&words| words >= LEAST_WORDS);
        let (words, mut memory) =
            sizes.find_map(|words| Some((words, runtime.large_scratch(words, RECORDS).ok()?)))?;
        let capacity = ((words - RECORDS) / RECORD_WORDS) as u32;
        memory.store(CAPACITY, &[capacity]);
        Some(Arc::new(Log {
            memory: RwLock::new(memory),
            capacity,
        }))
    }
}

impl Log {
    fn used(&self) -> u32 {
        self.memory
            .read()
            .word(USED)
            .unwrap_or(0)
            .min(self.capacity)
    }
}

impl Loan {
    pub fn address(&self) -> u64 {
        self.log.memory.read().address()
    }

    /// Gives `visit` its records, each with its index into the script as its tag. Says whether all fitted.
    pub fn read(&self, mut visit: impl FnMut(Record)) -> bool {
        let (used, memory, mut words) =
            (self.log.used(), self.log.memory.read(), [0; RECORD_WORDS]);
        for start in (self.first..used).map(|number| RECORDS + number as usize * RECORD_WORDS) {
            let index = memory
                .word(start)
                .map(|tag| tag.wrapping_sub(self.tag).wrapping_sub(1));
            if let Some(tag) = index
                .filter(|&index| index < self.numbers && memory.load(start, &mut words).is_some())
            {
                visit(Record {
                    tag,
                    ..Record::from_words(words)
                });
            }
        }
        used < self.log.capacity
    }
}
