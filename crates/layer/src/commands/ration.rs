//! Keeps the binds of one submitted command buffer within what lavapipe survives. Late in a long
//! recording, neighbouring commands share a draw block, and with it a bind.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use spv_instrument_runtime::Binding;

/// Up to this many binds, each command has its own block.
const EXACT: u32 = 24_000;
/// Up to this many, only a few commands with the same arguments share one.
const SIMILAR: u32 = 44_000;
const MOST: u32 = 56_000;
/// Binds are added to the shared count this many at a time.
const BATCH: u32 = 32;

/// The binds of all live secondaries of a device, which may end up in one primary.
pub type SharedCount = Arc<AtomicU32>;

/// What a command may have.
pub enum Grant {
    OwnBlock,
    SharedBlock(Binding),
    Nothing,
}

pub struct Ration {
    shared: SharedCount,
    is_secondary: bool,
    spent: u32,
    /// How many of those the shared count includes.
    declared: u32,
    /// The last block, with the hash of its first command's arguments and that command's index,
    /// while it fits the bound state.
    last: Option<(Binding, u64, u32)>,
    /// The commands of each block that serves several.
    groups: Vec<RangeInclusive<u32>>,
}

impl Ration {
    pub fn new(shared: &SharedCount, is_secondary: bool) -> Self {
        Self {
            shared: Arc::clone(shared),
            is_secondary,
            spent: 0,
            declared: 0,
            last: None,
            groups: Vec::new(),
        }
    }

    /// The next command needs a block of its own.
    pub fn end_group(&mut self) {
        self.last = None;
    }

    pub fn grant(&mut self, command: u32, arguments: u64) -> Grant {
        let spent = self.shared.load(Relaxed) + if self.is_secondary { 0 } else { self.spent };
        let Some((binding, known, first)) = self.last.filter(|_| spent >= EXACT) else {
            return if spent < MOST {
                Grant::OwnBlock
            } else {
                Grant::Nothing
            };
        };
        let length = command - first;
        let shares = match spent {
            ..SIMILAR => known == arguments && length < 8,
            SIMILAR..MOST => length < 64,
            _ => true,
        };
        if !shares {
            return Grant::OwnBlock;
        }

        self.groups.pop_if(|group| *group.start() == first);
        self.groups.push(first..=command);
        Grant::SharedBlock(binding)
    }

    pub fn spend(&mut self, command: u32, arguments: u64, binding: Binding) {
        self.spent += 1;
        if self.spent - self.declared == BATCH {
            self.declare();
        }
        self.last = Some((binding, arguments, command));
    }

    /// Brings the shared count up to date.
    pub fn declare(&mut self) {
        if self.is_secondary {
            self.shared.fetch_add(self.spent - self.declared, Relaxed);
            self.declared = self.spent;
        }
    }

    /// Says which other commands a finding at `command` may belong to.
    pub fn note(&self, command: u32) -> Option<String> {
        let index = self
            .groups
            .binary_search_by_key(&command, |group| *group.start());
        let last = self.groups.get(index.ok()?)?.end();
        Some(format!(
            "it may be any command from #{command} to #{last}, which lavapipe's limits made share a record"
        ))
    }
}

impl Drop for Ration {
    fn drop(&mut self) {
        self.shared.fetch_sub(self.declared, Relaxed);
    }
}
