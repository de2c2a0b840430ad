//! The bits of a record in shadow memory.

/// The widths of a record's fields. From the top they are:
///
/// | View | Fields |
/// |---|---|
/// | [`View::SameTime`] | epoch, phase, is a write, invocation, access |
/// | [`View::OtherSubgroup`] | epoch, is a write, subgroup, invocation, access |
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Also the subgroup's width, and 0 in a shader without subgroup barriers.
    pub phase: u32,
    pub invocation: u32,
    pub access: u32,
}

/// Each way in which two accesses can be unordered has pairs of words of its own.
#[derive(Clone, Copy)]
pub(super) enum View {
    /// No barrier of either kind came between.
    SameTime,
    /// No workgroup barrier came between, and subgroup barriers do not concern them.
    OtherSubgroup,
}

/// Where a view keeps what, as masks.
pub(super) struct Fields {
    pub time: u32,
    pub write: u32,
    /// What must differ for a race.
    pub who: u32,
}

impl Format {
    /// Gives `None` if too few bits are left for the time.
    pub fn new(invocations: u32, accesses: u32, has_subgroups: bool) -> Option<Self> {
        const MIN_EPOCH: u32 = 3;
        /// Epochs that run out only cost a clearing, but phases that do hide races.
        const AMPLE_EPOCH: u32 = 6;
        const MIN_PHASE: u32 = 8;
        let width = |count: u32| Some(count.checked_next_power_of_two()?.ilog2());
        let (invocation, access) = (width(invocations)?, width(accesses)?);
        let time = 31u32.checked_sub(invocation + access)?;
        let phase = if has_subgroups {
            time.saturating_sub(AMPLE_EPOCH).max(MIN_PHASE)
        } else {
            0
        };
        (time >= phase + MIN_EPOCH).then_some(Self {
            phase,
            invocation,
            access,
        })
    }

    /// The times in one epoch.
    pub fn phases(self) -> u32 {
        1 << self.phase
    }

    /// The first time that does not fit.
    pub fn times(self) -> u32 {
        1 << (31 - self.invocation - self.access)
    }

    pub fn views(self) -> &'static [View] {
        match self.phase {
            0 => &[View::SameTime],
            _ => &[View::SameTime, View::OtherSubgroup],
        }
    }

    pub fn fields(self, view: View) -> Fields {
        let (start, width) = match view {
            View::SameTime => (self.access, self.invocation),
            View::OtherSubgroup => (self.access + self.invocation, self.phase),
        };
        let write = 1 << (start + width);
        Fields {
            time: !(write - 1) << 1,
            write,
            who: write - (1 << start),
        }
    }
}
