//! The `[acceleration_structures]` table.

use super::node::Node;
use crate::error::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Primitive {
    Triangle,
    Box,
}

impl Primitive {
    /// Three corners, or the least and the greatest corner.
    pub const fn floats(self) -> usize {
        match self {
            Self::Triangle => 9,
            Self::Box => 6,
        }
    }
}

/// One geometry, as the only instance of a top-level structure.
#[derive(Debug)]
pub(crate) struct Structure {
    pub primitive: Primitive,
    pub coordinates: Vec<f32>,
    pub opaque: bool,
}

impl Structure {
    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        let table = node.table(&["triangles aabbs opaque"])?;
        let (key, list) = table.exactly_one("triangles aabbs")?;
        let primitive = if key == "triangles" {
            Primitive::Triangle
        } else {
            Primitive::Box
        };
        let coordinates = list
            .flat_items()
            .into_iter()
            .map(|item| Ok(item.float()? as f32));
        let coordinates: Vec<_> = coordinates.collect::<Result<_>>()?;
        let (each, found) = (primitive.floats(), coordinates.len());
        ensure!(
            found > 0 && found % each == 0,
            list.place,
            "expected {each} numbers for each of the {key}, found {found}"
        );
        Ok(Self {
            primitive,
            coordinates,
            opaque: table.or("opaque", true, Node::boolean)?,
        })
    }
}
