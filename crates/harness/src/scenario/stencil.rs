//! A step's `stencil`.

use ash::vk::{self, StencilOp as Op};

use super::node::{COMPARISONS, Node, Table};
use crate::error::Result;

const KEYS: &str = "compare reference pass fail depth_fail compare_mask write_mask";
const OPS: &[(&str, Op)] = &[
    ("keep", Op::KEEP),
    ("zero", Op::ZERO),
    ("replace", Op::REPLACE),
    ("increment-and-clamp", Op::INCREMENT_AND_CLAMP),
    ("decrement-and-clamp", Op::DECREMENT_AND_CLAMP),
    ("invert", Op::INVERT),
    ("increment-and-wrap", Op::INCREMENT_AND_WRAP),
    ("decrement-and-wrap", Op::DECREMENT_AND_WRAP),
];

/// The state for front faces and for back faces.
pub(super) fn read(node: Node<'_>) -> Result<[vk::StencilOpState; 2]> {
    let table = node.table(&[KEYS, "back"])?;
    let front = face(
        &table,
        vk::StencilOpState::default()
            .compare_op(vk::CompareOp::ALWAYS)
            .compare_mask(0xff)
            .write_mask(0xff),
    )?;
    Ok([
        front,
        table.or("back", front, |back| face(&back.table(&[KEYS])?, front))?,
    ])
}

fn face(table: &Table<'_>, default: vk::StencilOpState) -> Result<vk::StencilOpState> {
    let op = |key, default| table.or(key, default, |node| node.choice(OPS));
    Ok(vk::StencilOpState {
        fail_op: op("fail", default.fail_op)?,
        pass_op: op("pass", default.pass_op)?,
        depth_fail_op: op("depth_fail", default.depth_fail_op)?,
        compare_op: table.or("compare", default.compare_op, |node| {
            node.choice(COMPARISONS)
        })?,
        compare_mask: table.or("compare_mask", default.compare_mask, Node::integer)?,
        write_mask: table.or("write_mask", default.write_mask, Node::integer)?,
        reference: table.or("reference", default.reference, Node::integer)?,
    })
}
