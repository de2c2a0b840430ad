//! The table of live buffers that `device-address` searches, in the form of each route.

mod buffers;
mod snapshots;
mod tree;

use std::{collections::VecDeque, ops::Range, sync::Arc};

use ash::vk;
use buffers::Buffers;
use parking_lot::Mutex;
use snapshots::Snapshots;
use spv_instrument_report::{Check, Finding, Memory, address_snapshot};
use tree::{Cells, Tree};

use crate::{Error, Setup, mapped::Mapped, memory::Arena};

/// The address ranges of a device's buffers.
pub struct AddressTable {
    table: Mutex<Table>,
    cells: Arc<Cells>,
    /// What stands for a tree with no buffer, since the address 0 would switch the check off.
    empty: Tree,
}

/// Keeps alive the forms of the table that some running work may read. Drop it once that work is done.
#[derive(Debug)]
#[must_use]
pub struct AddressPin {
    /// The set route's snapshot, and the address route's tree.
    versions: [Option<Arc<()>>; 2],
}

impl AddressPin {
    pub(crate) fn with_snapshot(mut self, other: Self) -> Self {
        [self.versions[0], _] = other.versions;
        self
    }
}

struct Table {
    buffers: Buffers,
    /// Whether they differ from the current snapshot.
    changed: bool,
    /// The set route's table. Word 0 holds the offset of the current snapshot, or 0 for none.
    memory: Option<Mapped>,
    snapshots: Snapshots,
}

impl AddressTable {
    pub(crate) fn new(arena: &Arc<Arena>, setup: &Setup) -> Result<Self, Error> {
        let words = (setup.sizes.address_bytes / 4).max(4) as usize;
        let mut memory = setup
            .routes
            .has_set()
            .then(|| arena.allocate(words))
            .transpose()?;
        memory.as_mut().and_then(|memory| memory.publish(0, 0));
        let table = Table {
            buffers: Buffers::default(),
            changed: true,
            memory,
            snapshots: Snapshots::new(words),
        };
        Ok(Self {
            table: Mutex::new(table),
            cells: Cells::new(arena),
            empty: Tree::default().with(0..0),
        })
    }

    /// The range of the set route's table.
    pub(crate) fn descriptor(&self) -> Option<vk::DescriptorBufferInfo> {
        let table = self.table.lock();
        let memory = table.memory.as_ref()?;
        Some(vk::DescriptorBufferInfo {
            buffer: memory.buffer,
            offset: memory.offset,
            range: 4 * memory.len() as u64,
        })
    }

    /// Says that `buffer` is live at these addresses.
    pub fn insert(&self, buffer: vk::Buffer, range: Range<u64>, name: Option<&str>) {
        let mut table = self.table.lock();
        table.changed |= table.buffers.insert(buffer, range, name);
    }

    /// Gives a live buffer the name that findings call it by.
    pub fn rename(&self, buffer: vk::Buffer, name: Option<&str>) {
        self.table.lock().buffers.rename(buffer, name);
    }

    /// Says that `buffer` was destroyed, or its memory freed.
    pub fn remove(&self, buffer: vk::Buffer) {
        let mut table = self.table.lock();
        table.changed |= table.buffers.remove(buffer);
    }

    /// The name of the live buffer that holds `address`.
    pub fn name_at(&self, address: u64) -> Option<String> {
        self.table.lock().buffers.name_at(address)
    }

    /// The live buffers that hold `address`, with their ranges.
    #[doc(hidden)]
    pub fn holders(&self, address: u64) -> Vec<(Range<u64>, vk::Buffer)> {
        self.table.lock().buffers.holders(address).collect()
    }

    /// On the set route, publishes any change for work that is about to be submitted. The work
    /// needs the pin even after an error, as it may still see a later snapshot.
    pub fn pin(&self) -> (AddressPin, Result<(), Error>) {
        let mut table = self.table.lock();
        let published = table.publish_snapshot();
        (
            AddressPin {
                versions: [Some(table.snapshots.pin()), None],
            },
            published,
        )
    }

    /// On the set route, publishes any change if pinned work is pending. Call it before whatever can
    /// let that work start, since it may use buffers that were made after it was submitted.
    pub fn refresh(&self) -> Result<(), Error> {
        let mut table = self.table.lock();
        if table.changed && table.snapshots.is_pinned() {
            table.publish_snapshot()?;
        }
        Ok(())
    }

    /// Adds to each `device-address` finding which buffer it concerns.
    pub(crate) fn explain(&self, findings: &mut [Finding]) {
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.check == Check::DeviceAddress)
        {
            if let Some(address) = finding.number("address") {
                let notes = self
                    .table
                    .lock()
                    .buffers
                    .notes(address, finding.number("base"));
                finding.notes.extend(notes);
            }
        }
    }
}

impl Table {
    fn publish_snapshot(&mut self) -> Result<(), Error> {
        let Some(memory) = self.memory.as_mut().filter(|_| self.changed) else {
            return Ok(());
        };
        let snapshot = address_snapshot(self.buffers.ranges());
        let start = self.snapshots.place(snapshot.len());
        start.and_then(|start| memory.store(start, &snapshot));
        // A stale snapshot would raise false alarms, so with no room the check goes off. The first
        // snapshot starts at word 1, which is written back as it is.
        let second = u64::from(memory.word(1).unwrap_or(0));
        memory.publish(0, second << 32 | start.unwrap_or(0) as u64);
        self.changed = start.is_none();
        start.map(drop).ok_or(Error::AddressTableFull)
    }
}

/// The trees that the pending executions of one recording may read, oldest first. An execution
/// reads the one that it pinned or, if the recording is submitted again meanwhile, a later one.
#[derive(Default)]
pub(crate) struct Versions(VecDeque<(Arc<()>, Tree)>);

impl Versions {
    /// Adds the table as it stands, and gives its device address.
    pub fn advance(&mut self, table: &AddressTable) -> Result<u64, Error> {
        while self
            .0
            .front()
            .is_some_and(|(pins, _)| Arc::strong_count(pins) == 1)
        {
            self.0.pop_front();
        }
        let live = Some(table.table.lock().buffers.merged.clone()).filter(|tree| !tree.is_empty());
        let tree = live.unwrap_or_else(|| table.empty.clone());
        let root = tree.publish(&table.cells);
        if !self.0.back().is_some_and(|(_, last)| last.is_same(&tree)) {
            self.0.push_back((Arc::default(), tree));
        }
        root
    }

    pub fn pin(&self) -> AddressPin {
        AddressPin {
            versions: [None, self.0.back().map(|(pins, _)| Arc::clone(pins))],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
