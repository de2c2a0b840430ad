//! A target's `blend`.

use ash::vk;

use super::node::Node;
use crate::error::Result;

pub(super) const UNBLENDED: vk::PipelineColorBlendAttachmentState =
    vk::PipelineColorBlendAttachmentState {
        blend_enable: vk::FALSE,
        src_color_blend_factor: vk::BlendFactor::ONE,
        dst_color_blend_factor: vk::BlendFactor::ZERO,
        color_blend_op: vk::BlendOp::ADD,
        src_alpha_blend_factor: vk::BlendFactor::ONE,
        dst_alpha_blend_factor: vk::BlendFactor::ZERO,
        alpha_blend_op: vk::BlendOp::ADD,
        color_write_mask: vk::ColorComponentFlags::RGBA,
    };

pub(super) fn blend(node: Node<'_>) -> Result<vk::PipelineColorBlendAttachmentState> {
    use vk::BlendFactor as Factor;
    const FACTORS: &[(&str, Factor)] = &[
        ("zero", Factor::ZERO),
        ("one", Factor::ONE),
        ("src-color", Factor::SRC_COLOR),
        ("one-minus-src-color", Factor::ONE_MINUS_SRC_COLOR),
        ("dst-color", Factor::DST_COLOR),
        ("one-minus-dst-color", Factor::ONE_MINUS_DST_COLOR),
        ("src-alpha", Factor::SRC_ALPHA),
        ("one-minus-src-alpha", Factor::ONE_MINUS_SRC_ALPHA),
        ("dst-alpha", Factor::DST_ALPHA),
        ("one-minus-dst-alpha", Factor::ONE_MINUS_DST_ALPHA),
    ];
    const OPS: &[(&str, vk::BlendOp)] = &[
        ("add", vk::BlendOp::ADD),
        ("subtract", vk::BlendOp::SUBTRACT),
        ("reverse-subtract", vk::BlendOp::REVERSE_SUBTRACT),
        ("min", vk::BlendOp::MIN),
        ("max", vk::BlendOp::MAX),
    ];
    let blended = |source, destination| {
        (UNBLENDED.blend_enable(true))
            .src_color_blend_factor(source)
            .dst_color_blend_factor(destination)
            .dst_alpha_blend_factor(destination)
    };
    if !node.value.is_table() {
        return node.choice(&[
            ("none", UNBLENDED),
            (
                "alpha",
                blended(Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA),
            ),
            (
                "premultiplied",
                blended(Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA),
            ),
            ("add", blended(Factor::ONE, Factor::ONE)),
        ]);
    }
    let table = node.table(&["src dst op src_alpha dst_alpha"])?;
    let factor = |key, default| table.or(key, default, |node| node.choice(FACTORS));
    let (source, destination) = (factor("src", Factor::ONE)?, factor("dst", Factor::ZERO)?);
    let op = table.or("op", vk::BlendOp::ADD, |node| node.choice(OPS))?;
    Ok(blended(source, destination)
        .src_alpha_blend_factor(factor("src_alpha", source)?)
        .dst_alpha_blend_factor(factor("dst_alpha", destination)?)
        .color_blend_op(op)
        .alpha_blend_op(op))
}
