//! The `[samplers]` table.

use ash::vk::{self, BorderColor, SamplerAddressMode as Address};

use super::node::{COMPARISONS, Node};
use crate::error::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sampler {
    pub filter: vk::Filter,
    pub min_filter: vk::Filter,
    pub mipmap: vk::Filter,
    pub address: [Address; 3],
    pub border: BorderColor,
    pub compare: Option<vk::CompareOp>,
    pub unnormalized: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::filtering(vk::Filter::NEAREST)
    }
}

impl Sampler {
    pub(super) const FILTERS: &[(&str, vk::Filter)] = &[
        ("nearest", vk::Filter::NEAREST),
        ("linear", vk::Filter::LINEAR),
    ];

    pub(super) const fn filtering(filter: vk::Filter) -> Self {
        let (address, border) = (
            [Address::CLAMP_TO_EDGE; 3],
            BorderColor::FLOAT_TRANSPARENT_BLACK,
        );
        Self {
            filter,
            min_filter: filter,
            mipmap: filter,
            address,
            border,
            compare: None,
            unnormalized: false,
        }
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        const ADDRESSES: &[(&str, Address)] = &[
            ("repeat", Address::REPEAT),
            ("mirrored-repeat", Address::MIRRORED_REPEAT),
            ("clamp-to-edge", Address::CLAMP_TO_EDGE),
            ("clamp-to-border", Address::CLAMP_TO_BORDER),
            ("mirror-clamp-to-edge", Address::MIRROR_CLAMP_TO_EDGE),
        ];
        const BORDERS: &[(&str, BorderColor)] = &[
            (
                "float-transparent-black",
                BorderColor::FLOAT_TRANSPARENT_BLACK,
            ),
            ("int-transparent-black", BorderColor::INT_TRANSPARENT_BLACK),
            ("float-opaque-black", BorderColor::FLOAT_OPAQUE_BLACK),
            ("int-opaque-black", BorderColor::INT_OPAQUE_BLACK),
            ("float-opaque-white", BorderColor::FLOAT_OPAQUE_WHITE),
            ("int-opaque-white", BorderColor::INT_OPAQUE_WHITE),
        ];
        let table =
            node.table(&["filter min_filter mipmap address_mode border compare unnormalized"])?;
        let filter = |key, default| table.or(key, default, |node| node.choice(Self::FILTERS));
        let (plain, unnormalized) = (
            Self::filtering(filter("filter", vk::Filter::NEAREST)?),
            table.or("unnormalized", false, Node::boolean)?,
        );
        let modes = table.list("address_mode", |node| node.choice(ADDRESSES))?;
        ensure!(
            modes.len() <= 3,
            node.place,
            "expected one address mode, or one for each of three axes"
        );
        if unnormalized {
            table.forbid("min_filter mipmap compare", "with `unnormalized`")?;
            let clamps = modes
                .iter()
                .take(2)
                .all(|&mode| mode == Address::CLAMP_TO_EDGE || mode == Address::CLAMP_TO_BORDER);
            ensure!(
                clamps,
                node.place,
                "`unnormalized` needs an address mode that clamps"
            );
        }
        Ok(Self {
            min_filter: filter("min_filter", plain.filter)?,
            mipmap: filter(
                "mipmap",
                if unnormalized {
                    vk::Filter::NEAREST
                } else {
                    plain.filter
                },
            )?,
            address: std::array::from_fn(|axis| {
                modes
                    .get(axis)
                    .or(modes.last())
                    .copied()
                    .unwrap_or(Address::CLAMP_TO_EDGE)
            }),
            border: table.or("border", plain.border, |node| node.choice(BORDERS))?,
            compare: table.optional("compare", |node| node.choice(COMPARISONS))?,
            unnormalized,
            ..plain
        })
    }
}
