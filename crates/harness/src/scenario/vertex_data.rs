//! A step's `vertex_data` and `instance_data`: values by the names of the vertex shader's inputs.

use spv_instrument_ir::StageVariable;
use spv_instrument_report::{Format, InputRate, VertexAttribute, VertexBinding};

use super::node::{Entry, Node, Table, one_of};
use super::{Buffer, BufferId, BufferRange, Context, Data, VertexBuffer};
use crate::error::{Result, ensure};
use crate::scalar::{Class, Scalar, class_of};

/// Adds a buffer for each input that is given, after those in `buffers`. Gives the number of vertices.
pub(super) fn read(
    step: &Table<'_>,
    context: &mut Context<'_>,
    buffers: &mut Vec<VertexBuffer>,
) -> Result<Option<u32>> {
    let mut vertices = None::<u32>;
    for (key, rate) in [
        ("vertex_data", InputRate::Vertex),
        ("instance_data", InputRate::Instance { divisor: 1 }),
    ] {
        for entry in step.or(key, Vec::new(), Node::entries)? {
            context.uses_names.set(true);
            let count = match context.layouts {
                Some(layouts) => add(
                    entry,
                    find(entry, &layouts.steps[context.step].inputs)?,
                    rate,
                    context,
                    buffers,
                )?,
                None => 0,
            };
            vertices = vertices.max(Some(count).filter(|_| rate == InputRate::Vertex));
        }
    }
    Ok(vertices)
}

/// Slang and DXC put the name of a parameter, or `in.var`, before an input's own.
fn find<'i>(entry: Entry<'_>, inputs: &'i [StageVariable]) -> Result<&'i StageVariable> {
    let names = Vec::from_iter(inputs.iter().map(|input| {
        input
            .name
            .clone()
            .unwrap_or_else(|| input.locations.start.to_string())
    }));
    let exact = inputs
        .iter()
        .zip(&names)
        .find(|(input, name)| *name == entry.key || entry.key.parse() == Ok(input.locations.start));
    let mut short = inputs
        .iter()
        .zip(&names)
        .filter(|(_, name)| name.rsplit('.').next() == Some(entry.key));
    let found = exact.or_else(|| short.next().filter(|_| short.next().is_none()));
    let known = if names.is_empty() {
        "it has none".to_owned()
    } else {
        format!("expected {}", one_of(names.iter().map(String::as_str)))
    };
    Ok(found
        .ok_or_else(|| {
            entry.place.mistake(format!(
                "the vertex shader has no one input `{}`; {known}",
                entry.key
            ))
        })?
        .0)
}

fn add(
    entry: Entry<'_>,
    input: &StageVariable,
    rate: InputRate,
    context: &mut Context<'_>,
    buffers: &mut Vec<VertexBuffer>,
) -> Result<u32> {
    let Entry { key, place, node } = entry;
    let (scalar, most) = input.components.ok_or_else(|| {
        place.mistake(format!(
            "`{key}` is a struct; give it through `vertex_buffers`"
        ))
    })?;
    let scalar = Scalar {
        class: class_of(scalar),
        bits: scalar.width(),
    };
    let locations = Vec::from_iter(
        input
            .locations
            .clone()
            .step_by(if scalar.bits == 64 && most > 2 { 2 } else { 1 })
            .take(64),
    );
    let items = node.items();
    // A vector may be given in part, as the device fills in the rest. A flat list gives whole ones.
    let width = match items
        .first()
        .filter(|first| first.value.is_array() && locations.len() == 1)
    {
        Some(first) => first.flat_items().len(),
        None => most as usize,
    };
    ensure!(
        (1..=most as usize).contains(&width),
        node.place,
        "`{key}` has {most} component(s), not {width}"
    );
    for item in items.iter().filter(|item| item.value.is_array()) {
        if item.flat_items().len() != width * locations.len() {
            return Err(item.expected(&format!(
                "{} numbers for each `{key}`",
                width * locations.len()
            )));
        }
    }
    let encoding = match scalar.class {
        Class::Float => "SFLOAT",
        Class::Signed => "SINT",
        Class::Unsigned => "UINT",
    };
    let channels: String = "RGBA"
        .chars()
        .take(width)
        .map(|channel| format!("{channel}{}", scalar.bits))
        .collect();
    let format = Format::from_name(&format!("{channels}_{encoding}"))
        .ok_or_else(|| place.mistake(format!("no vertex format suits `{key}`")))?;
    let (data, bytes) = (Data::of_values(scalar, node)?, width * scalar.bytes());
    let (size, stride) = (data.size, bytes * locations.len());
    ensure!(
        size > 0 && stride > 0 && size % stride == 0,
        node.place,
        "expected {} numbers for each `{key}`",
        width * locations.len()
    );
    let is_taken = buffers
        .iter()
        .flat_map(|buffer| &buffer.attributes)
        .any(|attribute| locations.contains(&attribute.location));
    ensure!(!is_taken, place, "`{key}` is given twice");

    let range = BufferRange {
        buffer: BufferId(context.objects.buffers.len()),
        offset: 0,
        size: size as u64,
    };
    context.objects.buffers.push(Buffer {
        name: key.to_owned(),
        data,
        is_uninitialized: false,
        old_address: None,
    });
    let binding = buffers
        .iter()
        .map(|buffer| buffer.binding.binding.saturating_add(1))
        .max()
        .unwrap_or(0);
    let attributes = locations
        .into_iter()
        .zip(0..)
        .map(|(location, column)| VertexAttribute {
            location,
            format,
            offset: column * bytes as u32,
        });
    buffers.push(VertexBuffer {
        range,
        binding: VertexBinding {
            binding,
            rate,
            stride: stride as u32,
            size: range.size,
        },
        attributes: attributes.collect(),
    });
    Ok((size / stride) as u32)
}
