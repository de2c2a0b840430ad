//! Copies the arguments that commands read to where the host can read them too.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};
use spv_instrument_report::Memory;
use spv_instrument_runtime::{Error, Runtime, Scratch};

/// Whole words of one of the application's buffers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub buffer: vk::Buffer,
    pub start: u64,
    pub end: u64,
}

/// The copy of some spans, all made at one place in a command buffer.
pub(super) struct Snapshot {
    /// In order and apart, each with its first word in `memory`.
    spans: Vec<(Span, usize)>,
    memory: Scratch,
    words: usize,
}

/// What makes a [`Snapshot`] of one buffer, once it is recorded.
#[derive(Clone)]
pub struct Transfer {
    from: vk::Buffer,
    to: vk::Buffer,
    regions: Vec<vk::BufferCopy>,
    /// The stages for which the application made the bytes ready.
    readers: Stages,
}

/// Sorts `spans`, and joins those that touch. Gives their bytes.
pub(super) fn merge(spans: &mut Vec<Span>) -> u64 {
    spans.sort_unstable();
    spans.dedup_by(|next, last| {
        let touches = next.buffer == last.buffer && next.start <= last.end;
        last.end = if touches {
            last.end.max(next.end)
        } else {
            last.end
        };
        touches
    });
    spans
        .iter()
        .map(|span| span.end - span.start)
        .fold(0, u64::saturating_add)
}

impl Snapshot {
    /// `spans` are merged.
    pub fn new(runtime: &Runtime, spans: &[Span]) -> Result<Self, Error> {
        let mut words = 0;
        let place = |&span: &Span| {
            let first = words;
            words += (span.end - span.start).div_ceil(4) as usize;
            (span, first)
        };
        let spans = spans.iter().map(place).collect();
        Ok(Self {
            spans,
            memory: runtime.scratch(words)?,
            words,
        })
    }

    pub fn transfers(&self, readers: Stages) -> impl Iterator<Item = Transfer> {
        let (to, base) = self.memory.place();
        self.spans
            .chunk_by(|a, b| a.0.buffer == b.0.buffer)
            .map(move |spans| {
                let region = |&(span, word): &(Span, usize)| vk::BufferCopy {
                    src_offset: span.start,
                    dst_offset: base + 4 * word as u64,
                    size: span.end - span.start,
                };
                Transfer {
                    from: spans[0].0.buffer,
                    to,
                    regions: spans.iter().map(region).collect(),
                    readers,
                }
            })
    }

    /// Reads the words at `offset` of `buffer`, if they were copied. Until then they are zeros.
    pub fn read(&self, buffer: vk::Buffer, offset: u64, out: &mut [u32]) -> Option<()> {
        let after = self
            .spans
            .partition_point(|(span, _)| (span.buffer, span.start) <= (buffer, offset));
        let &(span, word) = self.spans[..after].last()?;
        let fits =
            span.buffer == buffer && offset.checked_add(size_of_val(out) as u64)? <= span.end;
        self.memory.load(
            word + fits.then(|| (offset - span.start) / 4)? as usize,
            out,
        )
    }

    pub fn clear(&mut self) {
        self.memory.zero(0..self.words);
    }
}

/// Records `transfers`. The first barrier only continues the application's own to the stages that
/// read arguments, and the second only waits for the copy, so neither hides a missing one.
///
/// # Safety
/// `commands` is recording, outside any render pass, and the buffers outlive its executions.
pub unsafe fn record(device: &ash::Device, commands: vk::CommandBuffer, transfers: &[Transfer]) {
    let Some(readers) = transfers
        .iter()
        .map(|transfer| transfer.readers)
        .reduce(|a, b| a | b)
    else {
        return;
    };
    let before = vk::MemoryBarrier::default().dst_access_mask(Access::TRANSFER_READ);
    let after = vk::MemoryBarrier::default()
        .src_access_mask(Access::TRANSFER_WRITE)
        .dst_access_mask(Access::TRANSFER_WRITE | Access::HOST_READ | Access::HOST_WRITE);
    // SAFETY: a queue that reads arguments has these stages, each source was made for transfers,
    // and each region lies within both of its buffers.
    unsafe {
        device.cmd_pipeline_barrier(
            commands,
            readers,
            Stages::TRANSFER,
            Default::default(),
            &[before],
            &[],
            &[],
        );
        for transfer in transfers {
            device.cmd_copy_buffer(commands, transfer.from, transfer.to, &transfer.regions);
        }
        device.cmd_pipeline_barrier(
            commands,
            Stages::TRANSFER,
            Stages::ALL_COMMANDS | Stages::HOST,
            Default::default(),
            &[after],
            &[],
            &[],
        );
    }
}
