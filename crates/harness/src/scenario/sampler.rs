//! The `[samplers]` table.

use ash::vk;

use super::node::{COMPARISONS, Node};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sampler {
    pub filter: vk::Filter,
    pub address: vk::SamplerAddressMode,
    pub compare: Option<vk::CompareOp>,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            filter: vk::Filter::NEAREST,
            address: vk::SamplerAddressMode::CLAMP_TO_EDGE,
            compare: None,
        }
    }
}

impl Sampler {
    pub(super) const FILTERS: &[(&str, vk::Filter)] = &[
        ("nearest", vk::Filter::NEAREST),
        ("linear", vk::Filter::LINEAR),
    ];

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        const ADDRESSES: &[(&str, vk::SamplerAddressMode)] = &[
            ("repeat", vk::SamplerAddressMode::REPEAT),
            ("mirrored-repeat", vk::SamplerAddressMode::MIRRORED_REPEAT),
            ("clamp-to-edge", vk::SamplerAddressMode::CLAMP_TO_EDGE),
            ("clamp-to-border", vk::SamplerAddressMode::CLAMP_TO_BORDER),
        ];
        let (table, default) = (
            node.table(&["filter address_mode compare"])?,
            Self::default(),
        );
        Ok(Self {
            filter: table.or("filter", default.filter, |node| node.choice(Self::FILTERS))?,
            address: table.or("address_mode", default.address, |node| {
                node.choice(ADDRESSES)
            })?,
            compare: table.optional("compare", |node| node.choice(COMPARISONS))?,
        })
    }
}
