//! One of a recording's results buffers.

use ash::vk;
use spv_instrument_report::{Request, ResultsBuffer};

use crate::mapped::Mapped;

/// Where one command's draw block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub(crate) set: vk::DescriptorSet,
    pub(crate) offset: u32,
    address: u64,
}

impl Binding {
    /// What to push for the command on the address route.
    pub const fn address(self) -> vk::DeviceAddress {
        self.address
    }
}

pub(crate) struct Chunk {
    pub results: ResultsBuffer<Mapped>,
    /// Null without the set route.
    pub set: vk::DescriptorSet,
    /// In a chunk with a small record area: the words that its commands could not use up.
    pub spare_records: Option<u32>,
    /// What its printf records in a shared log add to their block's offset.
    pub log_tag: u32,
}

impl Chunk {
    /// Gives `None` where the command needs another chunk.
    #[inline(always)]
    pub fn push(&mut self, request: &Request<'_>) -> Option<Binding> {
        if let Some(spare) = &mut self.spare_records {
            let mut needs = request
                .modules
                .iter()
                .map(|module| module.demands.record_words);
            *spare = needs.try_fold(*spare, u32::checked_sub)?;
        }
        let offset = self.results.push(request)?;
        Some(Binding {
            set: self.set,
            offset,
            address: self.results.memory.address + u64::from(offset),
        })
    }
}
