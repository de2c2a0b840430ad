//! Fetch limits against the specification's address formula.

use proptest::{collection::vec, prelude::*, sample::select};
use spv_instrument_report::{FetchLimit, Format, InputRate, VertexAttribute, VertexBinding};

/// Sizes from the specification, so that the generated table is checked too.
const FORMATS: &[(&str, u32)] = &[
    ("R8_UNORM", 1),
    ("R8G8B8_SINT", 3),
    ("A2B10G10R10_UNORM_PACK32", 4),
    ("R16G16B16_SFLOAT", 6),
    ("R32G32B32_SFLOAT", 12),
    ("R64G64B64_SFLOAT", 24),
    ("R64G64B64A64_SFLOAT", 32),
];

type Attribute = (u32, (&'static str, u32));

fn limit(size: u64, stride: u32, attributes: &[Attribute]) -> Option<u32> {
    let binding = VertexBinding {
        binding: 0,
        rate: InputRate::Vertex,
        stride,
        size,
    };
    let attributes = (0..)
        .zip(attributes)
        .map(|(location, &(offset, (name, _)))| VertexAttribute {
            location,
            format: Format::from_name(name).unwrap(),
            offset,
        });
    FetchLimit::new(binding, attributes).map(|limit| limit.elements())
}

fn fits(element: u32, size: u64, stride: u32, attributes: &[Attribute]) -> bool {
    attributes.iter().all(|&(offset, (_, bytes))| {
        let address = u128::from(element) * u128::from(stride) + u128::from(offset);
        address + u128::from(bytes) <= u128::from(size)
    })
}

proptest! {
    #![proptest_config(super::seeded(5000))]

    #[test]
    fn an_element_is_under_the_limit_exactly_when_its_bytes_are_in_range(
        size in prop_oneof![0..200u64, 0..1u64 << 44, u64::MAX - 2..=u64::MAX],
        stride in prop_oneof![0..3u32, 0..70u32, any::<u32>()],
        attributes in vec((prop_oneof![4 => 0..40u32, 1 => any::<u32>()], select(FORMATS)), 1..4),
        anywhere: u32,
    ) {
        let limit = limit(size, stride, &attributes);
        let edge = limit.unwrap_or(u32::MAX);
        for element in [0, edge.saturating_sub(1), edge, anywhere, u32::MAX] {
            let allowed = limit.is_none_or(|limit| element < limit);
            prop_assert_eq!(allowed, fits(element, size, stride, &attributes), "element {}", element);
        }
    }
}

#[test]
fn a_binding_that_nothing_reads_has_no_limit() {
    assert_eq!(limit(0, 4, &[]), None);
}

#[test]
fn a_range_over_4_gib_does_not_wrap() {
    assert_eq!(
        limit((1 << 32) + 12, 16, &[(0, FORMATS[4])]),
        Some((1 << 28) + 1)
    );
}
