//! The results of one command buffer, in as many chunks as it needs.

use std::{ops::Range, sync::Arc};

use spv_instrument_report::{Capacity, CommandKind, Draw, Input};

use crate::{
    Binding, Error, Module, Readback, Runtime,
    chunk::{Chunk, Request},
    readback::Reader,
};

/// The command words of a recording's first, second and later chunks. Most command buffers are
/// short, and an application can hold thousands.
const COMMAND_WORDS: [u32; 3] = [2 << 10, 16 << 10, 64 << 10];
const LEAST_RECORD_WORDS: u32 = 8 << 10;
/// Draws stop counting hits once they have taken this many counters.
const DRAW_HIT_WORDS: usize = 256 << 10;

/// The draw blocks and results of one command buffer.
pub struct Recording {
    chunks: Vec<Chunk>,
    draw_hit_words: usize,
    follows_addresses: bool,
    reader: Reader,
    runtime: Arc<Runtime>,
}

impl Recording {
    /// A recording with no command, which holds no memory yet.
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self {
            chunks: Vec::new(),
            draw_hit_words: 0,
            follows_addresses: false,
            reader: Reader::default(),
            runtime: Arc::clone(runtime),
        }
    }

    /// Adds a command that runs `modules`, which stand in for `draw.modules`.
    ///
    /// `descriptor_count` gives the length of the descriptor array at a set and binding, if it is
    /// known. This takes a lock or allocates only for a new chunk, or a module that is new to one.
    pub fn push(
        &mut self,
        draw: Draw<'_>,
        modules: &[Arc<Module>],
        descriptor_count: impl Fn(u32, u32) -> Option<u32>,
    ) -> Result<Binding, Error> {
        self.push_for_layout(&draw, modules, &descriptor_count, false)
    }

    /// The same, where the layout may have an index set.
    #[doc(hidden)]
    #[inline]
    pub fn push_for_layout(
        &mut self,
        draw: &Draw<'_>,
        modules: &[Arc<Module>],
        descriptor_count: &dyn Fn(u32, u32) -> Option<u32>,
        has_index_set: bool,
    ) -> Result<Binding, Error> {
        let request = Request {
            draw,
            modules,
            count_hits: self.spend_hit_counters(draw.kind, modules),
            descriptor_count,
        };
        self.follows_addresses |= modules.iter().any(|module| module.follows_addresses);
        let block = self
            .chunks
            .last_mut()
            .and_then(|chunk| chunk.push(&request));
        let block = match block {
            Some(block) => block,
            None => self.push_to_new_chunk(&request)?,
        };
        let chunk = self.chunks.last_mut().ok_or(Error::BlockTooLarge)?;
        self.runtime.binding(chunk, block, has_index_set)
    }

    #[cold]
    fn push_to_new_chunk(&mut self, request: &Request<'_>) -> Result<Range<u32>, Error> {
        let capacity = self.next_capacity(request).ok_or(Error::BlockTooLarge)?;
        let mut chunk = self.runtime.pool.lock().take(capacity)?;
        let block = chunk.push(request).ok_or(Error::BlockTooLarge);
        self.chunks.push(chunk);
        block
    }

    /// Whether its commands need an [`AddressPin`](crate::AddressPin) while they run.
    pub const fn follows_addresses(&self) -> bool {
        self.follows_addresses
    }

    /// The words of each results buffer as they stand, which `decode` can read from a file.
    /// Ask once the work is done, and before [`Self::read`].
    pub fn raw_words(&mut self) -> impl Iterator<Item = &[u32]> {
        self.chunks.iter_mut().map(|chunk| &*chunk.buffer.words())
    }

    /// Takes what shaders reported and clears it, so that the commands can run again. No
    /// execution of them may be pending. A clean chunk costs the read of one word.
    pub fn read(&mut self) -> Readback {
        self.reader.take(&mut self.chunks, self.runtime.addresses())
    }

    /// Whether shaders have reported anything. An execution may be pending.
    pub fn is_dirty(&self) -> bool {
        self.chunks.iter().any(Chunk::is_dirty)
    }

    /// Gives the findings and coverage so far while an execution is pending, and clears nothing.
    /// Later calls of this and of [`Self::read`] leave those out.
    pub fn peek(&mut self) -> Readback {
        self.reader.peek(&self.chunks, self.runtime.addresses())
    }

    /// Forgets the commands and whatever they reported. No execution of them may be pending.
    pub fn reset(&mut self) {
        if self.chunks.is_empty() {
            return;
        }
        self.chunks.iter_mut().for_each(Chunk::restart);
        let mut pool = self.runtime.pool.lock();
        self.chunks
            .drain(..)
            .for_each(|chunk| pool.give_back(chunk));
        self.draw_hit_words = 0;
        self.follows_addresses = false;
        self.reader = Reader::default();
    }

    #[inline]
    fn spend_hit_counters(&mut self, kind: CommandKind, modules: &[Arc<Module>]) -> bool {
        use CommandKind::*;
        if let Dispatch | DispatchIndirect | DispatchBase | TraceRays | TraceRaysIndirect
        | TraceRaysIndirect2 | TraceRaysNv = kind
        {
            return true;
        }
        let sites = modules.iter().map(|module| module.sites);
        self.draw_hit_words = self.draw_hit_words.saturating_add(sites.sum());
        self.draw_hit_words <= DRAW_HIT_WORDS || modules.iter().any(|module| module.has_breakpoints)
    }

    /// Sizes are powers of two, so that chunks of few kinds serve every recording.
    fn next_capacity(&self, request: &Request<'_>) -> Option<Capacity> {
        let modules = request.modules.iter();
        let inputs = modules.flat_map(|module| &module.manifest().inputs);
        let zeros = vec![0; inputs.clone().count()];
        let (mut draw, uses) = (*request.draw, Vec::from_iter(request.uses(&zeros)));
        draw.modules = &uses;
        let block = draw.words()?;
        let mut counters = inputs.map(|input| match *input {
            Input::Coverage { counters } => counters,
            _ => 0,
        });
        let needed = counters.try_fold(block, u32::checked_add)?;

        let sizes = self.runtime.sizes;
        let prints = request.modules.iter().any(|module| module.prints);
        // A printf area is large, so it should serve as many commands as it can.
        let step = if prints {
            usize::MAX
        } else {
            self.chunks.len()
        };
        let usual = COMMAND_WORDS[step.min(COMMAND_WORDS.len() - 1)];
        let commands = needed.checked_next_power_of_two()?.max(usual);
        let records = sizes
            .record_bytes
            .map_or((commands / 2).max(LEAST_RECORD_WORDS), |bytes| bytes / 4);
        let printf = if prints {
            (sizes.printf_bytes / 4).max(1)
        } else {
            0
        };
        Some(Capacity::new(commands, records, printf))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.reset();
    }
}
