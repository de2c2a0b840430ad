//! The table of live buffers that `device-address` searches.
//!
//! Word 0 holds the word offset of the current snapshot, or 0 for none. A change writes a new
//! snapshot elsewhere and then that one word, so a running shader always sees a whole snapshot.

mod buffers;
mod snapshots;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{Ordering, fence},
    },
};

use ash::vk;
use buffers::Buffers;
use parking_lot::Mutex;
use snapshots::Snapshots;
use spv_instrument_report::{Check, Finding, address_snapshot};

use crate::{Error, memory::MappedBuffer};

/// The address ranges of a device's buffers.
pub struct AddressTable(Mutex<Table>);

/// Keeps alive the snapshots that some running work may read. Drop it once that work is done.
#[derive(Debug)]
#[must_use]
pub struct AddressPin {
    _snapshot: Arc<()>,
}

struct Table {
    memory: MappedBuffer,
    buffers: Buffers,
    snapshots: Snapshots,
    changed: bool,
}

impl AddressTable {
    pub(crate) fn new(mut memory: MappedBuffer) -> Self {
        memory.words()[0] = 0;
        Self(Mutex::new(Table {
            snapshots: Snapshots::new(memory.words().len()),
            memory,
            buffers: Buffers::default(),
            changed: true,
        }))
    }

    /// Says that `buffer` is live at these addresses.
    pub fn insert(&self, buffer: vk::Buffer, range: Range<u64>, name: Option<&str>) {
        let mut table = self.0.lock();
        table.changed |= table.buffers.insert(buffer, range, name);
    }

    /// Gives a live buffer the name that findings call it by.
    pub fn rename(&self, buffer: vk::Buffer, name: Option<&str>) {
        self.0.lock().buffers.rename(buffer, name);
    }

    /// Says that `buffer` was destroyed, or its memory freed.
    pub fn remove(&self, buffer: vk::Buffer) {
        let mut table = self.0.lock();
        table.changed |= table.buffers.remove(buffer);
    }

    /// Publishes any change, for work that is about to be submitted. The work needs the pin
    /// even after an error, as it may still see a later snapshot.
    pub fn pin(&self) -> (AddressPin, Result<(), Error>) {
        let mut table = self.0.lock();
        let published = table.publish();
        let pin = AddressPin {
            _snapshot: table.snapshots.pin(),
        };
        (pin, published)
    }

    /// Publishes any change if pinned work is pending. Call it before whatever can let that work
    /// start, since it may use buffers that were made after it was submitted.
    pub fn refresh(&self) -> Result<(), Error> {
        let mut table = self.0.lock();
        if table.changed && table.snapshots.is_pinned() {
            table.publish()?;
        }
        Ok(())
    }

    /// Adds to each `device-address` finding which buffer it concerns.
    pub(crate) fn explain(&self, findings: &mut [Finding]) {
        let findings = findings.iter_mut();
        for finding in findings.filter(|finding| finding.check == Check::DeviceAddress) {
            let value = |name| {
                let digits = finding.values.get(name)?.as_str()?.strip_prefix("0x")?;
                u64::from_str_radix(digits, 16).ok()
            };
            if let Some(address) = value("address") {
                let notes = self.0.lock().buffers.notes(address, value("base"));
                finding.notes.extend(notes);
            }
        }
    }
}

impl Table {
    fn publish(&mut self) -> Result<(), Error> {
        if !self.changed {
            return Ok(());
        }
        let snapshot = address_snapshot(self.buffers.ranges());
        let start = self.snapshots.place(snapshot.len());
        let words = self.memory.words();
        if let Some(start) = start {
            words[start..][..snapshot.len()].copy_from_slice(&snapshot);
        }
        fence(Ordering::SeqCst);
        // A stale snapshot would raise false alarms, so with no room the check goes off.
        words[0] = start.unwrap_or(0) as u32;
        self.changed = start.is_none();
        start.map(drop).ok_or(Error::AddressTableFull)
    }
}
