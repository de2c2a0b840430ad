//! Vertex input, padded so that a fetch past a buffer cannot fault. No shader can prevent the fetch.

use ash::vk::{self, DrawIndexedIndirectCommand as Parameters};
use spv_instrument_report::{InputRate, Notice, VertexAttribute};

use super::memory::Reader;
use super::{Resources, Scope};
use crate::error::Result;
use crate::plan::StepPlan;
use crate::scenario::{Action, Draw, Indirect, Step, VertexBuffer, Vertices};

const MAX_PADDING: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct VertexState {
    pub bindings: Vec<vk::VertexInputBindingDescription>,
    /// The buffer, offset and size of each binding.
    pub ranges: Vec<(vk::Buffer, u64, u64)>,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    pub divisors: Vec<vk::VertexInputBindingDivisorDescriptionKHR>,
    /// The bindings whose stride is 0 to spare the driver, with the scenario's own.
    pub zeroed_strides: Vec<(u32, u32)>,
    pub notices: Vec<Notice>,
}

impl VertexState {
    pub fn new(
        scope: &Scope<'_>,
        resources: &Resources<'_>,
        step: &Step,
        planned: &StepPlan,
    ) -> Result<Self> {
        let mut state = Self::default();
        let Action::Draw(draw) = &step.action else {
            return Ok(state);
        };
        for buffer in &step.vertex_buffers {
            let mut description = buffer.description();
            let (binding, range) = (description.binding, buffer.range);
            let end = planned
                .fetched(buffer)
                .filter_map(VertexAttribute::end)
                .max()
                .unwrap_or(0);
            let last = last_of_draws(draw, buffer, resources).filter(|_| end > 0);
            let mut reach = last.map_or(0, |last| {
                u64::from(last) * u64::from(description.stride) + end
            });
            if reach > range.size + MAX_PADDING {
                reach = end;
                state
                    .zeroed_strides
                    .push((binding, std::mem::take(&mut description.stride)));
                state.notices.push(Notice::new(format!(
"the draw reaches too far past vertex binding {binding} to be padded, so each fetch reads its first element"
)));
            }
            state.ranges.push(if reach > range.size {
                let mut copy = scope.buffer(
                    range.size.max(1),
                    reach - range.size,
                    vk::BufferUsageFlags::VERTEX_BUFFER,
                    Reader::Device,
                )?;
                copy.bytes_mut()[..range.size as usize].copy_from_slice(resources.bytes(range));
                scope
                    .device
                    .name(copy.handle(), resources.names[range.buffer.0])?;
                (copy.handle(), 0, range.size)
            } else {
                (resources.handle(range.buffer), range.offset, range.size)
            });
            state.bindings.push(description);
            state.attributes.extend(
                planned
                    .fetched(buffer)
                    .map(|attribute| buffer.describe(attribute)),
            );
            if let divisor @ (0 | 2..) = buffer.divisor() {
                state
                    .divisors
                    .push(vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor });
            }
        }
        Ok(state)
    }
}

/// The highest element that the command fetches from `buffer`.
fn last_of_draws(draw: &Draw, buffer: &VertexBuffer, resources: &Resources<'_>) -> Option<u32> {
    let indices = draw
        .indices
        .map(|indices| (resources.bytes(indices.range), indices.width as usize));
    parameters(draw, resources)
        .into_iter()
        .filter_map(|each| last_element(each, buffer.binding.rate, indices, draw.primitive_restart))
        .max()
}

/// Earlier steps are done, so the host can read what they wrote for an indirect draw.
fn parameters(draw: &Draw, resources: &Resources<'_>) -> Vec<Parameters> {
    let Indirect {
        range,
        draw_count,
        stride,
        count_buffer,
    } = match draw.vertices {
        Vertices::Direct(parameters) => return vec![parameters],
        Vertices::Indirect(indirect) => indirect,
    };
    let count = count_buffer.map_or(draw_count, |count| {
        number(resources.bytes(count)).min(draw_count)
    });
    let read = |bytes: &[u8]| {
        let word = |index: usize| number(&bytes[4 * index..][..4]);
        let (vertex_offset, first_instance) = if draw.indices.is_some() {
            (word(3) as i32, word(4))
        } else {
            (0, word(3))
        };
        Parameters {
            index_count: word(0),
            instance_count: word(1),
            first_index: word(2),
            vertex_offset,
            first_instance,
        }
    };
    resources
        .bytes(range)
        .chunks(stride as usize)
        .take(count as usize)
        .map(read)
        .collect()
}

fn number(bytes: &[u8]) -> u32 {
    crate::scalar::little_endian(bytes) as u32
}

/// The highest element that one draw fetches, given the bytes and width of its indices.
fn last_element(
    draw: Parameters,
    rate: InputRate,
    indices: Option<(&[u8], usize)>,
    restart: bool,
) -> Option<u32> {
    let (last_vertex, last_instance) = (
        draw.index_count.checked_sub(1)?,
        draw.instance_count.checked_sub(1)?,
    );
    match (rate, indices) {
        (InputRate::Instance { divisor }, _) => Some(
            draw.first_instance
                .saturating_add(last_instance.checked_div(divisor).unwrap_or(0)),
        ),
        (InputRate::Vertex, None) => Some(draw.first_index.saturating_add(last_vertex)),
        (InputRate::Vertex, Some((bytes, width))) => (bytes.chunks_exact(width))
            .skip(draw.first_index as usize)
            .take(draw.index_count as usize)
            .filter(|index| !(restart && index.iter().all(|&byte| byte == 0xff)))
            .map(|index| number(index).wrapping_add_signed(draw.vertex_offset))
            .max(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_last_element_at_each_rate() {
        let draw = Parameters {
            index_count: 3,
            instance_count: 3,
            first_index: 1,
            vertex_offset: 2,
            first_instance: 3,
        };
        let indices = Some((&[9, 4, 0xff, 1, 8][..], 1));
        assert_eq!(last_element(draw, InputRate::Vertex, None, false), Some(3));
        assert_eq!(
            last_element(draw, InputRate::Vertex, indices, true),
            Some(6)
        );
        assert_eq!(
            last_element(draw, InputRate::Vertex, indices, false),
            Some(257)
        );
        assert_eq!(
            last_element(draw.vertex_offset(-2), InputRate::Vertex, indices, true),
            Some(u32::MAX)
        );
        assert_eq!(
            last_element(draw, InputRate::Instance { divisor: 2 }, None, false),
            Some(4)
        );
        assert_eq!(
            last_element(draw, InputRate::Instance { divisor: 0 }, None, false),
            Some(3)
        );
        assert_eq!(
            last_element(draw.instance_count(0), InputRate::Vertex, None, false),
            None
        );
    }
}
