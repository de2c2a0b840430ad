//! A step's `vertex_buffers`.

use ash::vk;
use spv_instrument_report::{InputRate, VertexAttribute, VertexBinding};

use super::node::{Node, Table};
use super::{BufferRange, Context};
use crate::error::{Result, ensure};

#[derive(Debug)]
pub(crate) struct VertexBuffer {
    pub range: BufferRange,
    pub binding: VertexBinding,
    pub attributes: Vec<VertexAttribute>,
}

impl VertexBuffer {
    pub fn description(&self) -> vk::VertexInputBindingDescription {
        let VertexBinding {
            binding,
            stride,
            rate,
            ..
        } = self.binding;
        let input_rate = if rate == InputRate::Vertex {
            vk::VertexInputRate::VERTEX
        } else {
            vk::VertexInputRate::INSTANCE
        };
        vk::VertexInputBindingDescription {
            binding,
            stride,
            input_rate,
        }
    }

    pub fn describe(&self, attribute: &VertexAttribute) -> vk::VertexInputAttributeDescription {
        let VertexAttribute {
            location,
            format,
            offset,
        } = *attribute;
        let (binding, format) = (self.binding.binding, vk::Format::from_raw(format.0 as i32));
        vk::VertexInputAttributeDescription {
            location,
            binding,
            format,
            offset,
        }
    }

    pub const fn divisor(&self) -> u32 {
        match self.binding.rate {
            InputRate::Instance { divisor } => divisor,
            InputRate::Vertex => 1,
        }
    }

    pub(super) fn read_all(step: &Table<'_>, context: &Context<'_>) -> Result<Vec<Self>> {
        let mut buffers = Vec::<Self>::new();
        let mut locations = Vec::new();
        for node in step.list("vertex_buffers", Ok)? {
            let next = buffers
                .last()
                .map_or(0, |last| last.binding.binding.saturating_add(1));
            let buffer = Self::read(node, next, context)?;
            let number = buffer.binding.binding;
            ensure!(
                buffers.iter().all(|other| other.binding.binding != number),
                node.place,
                "vertex binding {number} is given twice"
            );
            for &VertexAttribute { location, .. } in &buffer.attributes {
                ensure!(
                    !locations.contains(&location),
                    node.place,
                    "location {location} is given twice"
                );
                locations.push(location);
            }
            buffers.push(buffer);
        }
        Ok(buffers)
    }

    fn read(node: Node<'_>, next_binding: u32, context: &Context<'_>) -> Result<Self> {
        let table = node.table(&["buffer binding offset size stride rate divisor attributes"])?;
        let (offset, size) = (
            table.or("offset", 0, Node::integer)?,
            table.optional("size", Node::integer)?,
        );
        let range = context.range(table.required("buffer")?, offset, size)?;
        let attributes = table.required("attributes")?.list(attribute)?;
        let packed = attributes
            .iter()
            .filter_map(VertexAttribute::end)
            .max()
            .unwrap_or(0);
        let divisor = table.optional("divisor", Node::integer)?;
        let rates = [("vertex", false), ("instance", true)];
        let rate = if table.or("rate", divisor.is_some(), |node| node.choice(&rates))? {
            InputRate::Instance {
                divisor: divisor.unwrap_or(1),
            }
        } else {
            table.forbid("divisor", "at vertex rate")?;
            InputRate::Vertex
        };
        let binding = VertexBinding {
            binding: table.or("binding", next_binding, Node::integer)?,
            rate,
            stride: table.or(
                "stride",
                u32::try_from(packed).unwrap_or(u32::MAX),
                Node::integer,
            )?,
            size: range.size,
        };
        Ok(Self {
            range,
            binding,
            attributes,
        })
    }
}

fn attribute(node: Node<'_>) -> Result<VertexAttribute> {
    let table = node.table(&["location format offset"])?;
    Ok(VertexAttribute {
        location: table.required("location")?.integer()?,
        format: table.required("format")?.format()?,
        offset: table.or("offset", 0, Node::integer)?,
    })
}
