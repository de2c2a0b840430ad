//! What a host asks of its runtime.

/// How much memory results may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// The bytes for records of findings in each results buffer. With `None` they grow with the
    /// number of commands that the buffer serves, from 32 KiB or, if that is less, from all that its commands can write.
    pub record_bytes: Option<u32>,
    /// The bytes of each printf area.
    pub printf_bytes: u32,
    /// The bytes of the set route's address table, of which each live buffer takes 16 in each snapshot.
    pub address_bytes: u32,
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            record_bytes: None,
            printf_bytes: 16 << 20,
            address_bytes: 16 << 20,
        }
    }
}

/// The [routes](spv_instrument_report::Route) that a runtime serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Routes {
    /// The set route.
    #[default]
    Set,
    /// The address route, which needs the feature `bufferDeviceAddress`.
    Address,
    /// Both, also within one command.
    Both,
}

impl Routes {
    pub(crate) fn has_set(self) -> bool {
        self != Self::Address
    }

    pub(crate) fn has_address(self) -> bool {
        self != Self::Set
    }
}

/// What a host asks of its runtime. Start from `Setup::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Setup {
    /// How much memory results may take.
    pub sizes: Sizes,
    /// The routes of the host's shaders.
    pub routes: Routes,
    /// The queue families that run them, if there are several.
    pub queue_families: Vec<u32>,
}
