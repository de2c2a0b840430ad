//! The results of one command buffer, in as many chunks as it needs.

use std::sync::Arc;

use spv_instrument_report::{
    Capacity, CommandKind, Draw, Input, Manifest, Memory, Request, halves, layout::header,
};

use crate::{
    AddressPin, Binding, Error, Module, Readback, Runtime,
    addresses::Versions,
    chunk::Chunk,
    printf::Loan,
    readback::{self, Reader, block_words},
};

/// The command words of a recording's first chunks, and of all later ones. Most command buffers are
/// short, and an application can hold tens of thousands.
const COMMAND_WORDS: [u32; 4] = [256, 2 << 10, 16 << 10, 64 << 10];
const LEAST_RECORD_WORDS: u32 = 8 << 10;
/// Draws stop counting hits once they have taken this many counters.
const DRAW_HIT_WORDS: usize = 256 << 10;

/// The draw blocks and results of one command buffer.
pub struct Recording {
    chunks: Vec<Chunk>,
    draw_hit_words: usize,
    follows_addresses: bool,
    prints: bool,
    /// These two serve its pending executions.
    log: Option<Loan>,
    trees: Versions,
    reader: Reader,
    /// What [`Self::raw_words`] lends.
    copies: Vec<Vec<u32>>,
    runtime: Arc<Runtime>,
}

impl Recording {
    /// A recording with no command, which holds no memory yet.
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self {
            chunks: Vec::new(),
            draw_hit_words: 0,
            follows_addresses: false,
            prints: false,
            log: None,
            trees: Versions::default(),
            reader: Reader::default(),
            copies: Vec::new(),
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
        self.push_with_inputs(&draw, modules, &|_, input| match input {
            Input::DescriptorCount { set, binding } => {
                descriptor_count(set, binding).map_or(0, |count| count.wrapping_add(1))
            }
            _ => 0,
        })
    }

    /// The same, where `input` gives the word for each of a module's inputs but its coverage counters.
    #[inline(always)]
    pub fn push_with_inputs(
        &mut self,
        draw: &Draw<'_>,
        modules: &[Arc<Module>],
        input: &dyn Fn(&Module, Input) -> u32,
    ) -> Result<Binding, Error> {
        let request = Request {
            draw,
            modules,
            count_hits: self.spend_hit_counters(draw.kind, modules),
            input,
        };
        let prints = modules.iter().any(|module| module.demands.prints);
        self.prints |= prints;
        self.follows_addresses |= modules
            .iter()
            .any(|module| module.demands.follows_addresses);
        // The set route cannot reach a shared log, so there each chunk has its own printf area.
        let needs_area = prints && self.runtime.routes.has_set();
        let last = self
            .chunks
            .last_mut()
            .filter(|chunk| !needs_area || chunk.results.capacity().printf > 0);
        match last.and_then(|chunk| chunk.push(&request)) {
            Some(binding) => Ok(binding),
            None => self.push_to_new_chunk(&request, needs_area),
        }
    }

    #[cold]
    fn push_to_new_chunk(
        &mut self,
        request: &Request<'_>,
        needs_area: bool,
    ) -> Result<Binding, Error> {
        let capacity = self
            .next_capacity(request, needs_area)
            .ok_or(Error::BlockTooLarge)?;
        let mut chunk = self.runtime.pool.lock().take(capacity)?;
        let is_small =
            self.runtime.sizes.record_bytes.is_none() && capacity.records < LEAST_RECORD_WORDS;
        chunk.spare_records = is_small.then_some(capacity.records);
        let binding = chunk.push(request).ok_or(Error::BlockTooLarge);
        self.chunks.push(chunk);
        binding
    }

    /// Whether its commands need an [`AddressPin`] while they run.
    pub const fn follows_addresses(&self) -> bool {
        self.follows_addresses
    }

    /// On the address route, call this before each submission, and keep the pin until that is done.
    /// It gives the commands a printf area, and the address table as it stands. For a submission that
    /// waits for a signal which is still to be given, call it again just before that.
    ///
    /// After an error the commands can still run, and lose their printf lines or `device-address`.
    pub fn prepare(&mut self) -> (AddressPin, Result<(), Error>) {
        let logged = self.borrow_log();
        let published = self.publish_addresses();
        let (pin, prepared) = (self.trees.pin(), logged.and(published));
        if !self.follows_addresses || !self.runtime.routes.has_set() {
            return (pin, prepared);
        }
        // Some of the commands may be on the set route.
        let (snapshot, published) = self.runtime.addresses().pin();
        (pin.with_snapshot(snapshot), prepared.and(published))
    }

    /// Tells its shaders where to log their accesses, until it is next read. The address 0 switches that off.
    #[doc(hidden)]
    pub fn set_access_log(&mut self, address: u64, tag: u32) {
        for chunk in &mut self.chunks {
            chunk.results.memory.store(header::ACCESS_TAG, &[tag]);
            chunk.results.memory.publish(header::ACCESS_LOG, address);
        }
    }

    fn borrow_log(&mut self) -> Result<(), Error> {
        if self.prints && self.log.is_none() && !self.runtime.routes.has_set() {
            let log = self.log.insert(self.runtime.logs.borrow()?);
            for chunk in &mut self.chunks {
                chunk.log_tag = log.tag(block_words(chunk));
                let [low, high] = halves(log.address);
                chunk
                    .results
                    .memory
                    .store(header::PRINTF_LOG, &[low, high, chunk.log_tag]);
            }
        }
        Ok(())
    }

    fn publish_addresses(&mut self) -> Result<(), Error> {
        if !self.follows_addresses {
            return Ok(());
        }
        // A stale table would raise false alarms, so without a new one the check goes off.
        let root = self.trees.advance(self.runtime.addresses());
        for chunk in &mut self.chunks {
            chunk
                .results
                .memory
                .publish(header::ADDRESS_TABLE, root.unwrap_or(0));
        }
        root.map(drop)
    }

    /// The words of each results buffer as they stand, which `decode` can read from a file.
    /// Ask once the work is done, and before [`Self::read`].
    pub fn raw_words(&mut self) -> impl Iterator<Item = &[u32]> {
        let copies = self
            .chunks
            .iter()
            .map(|chunk| readback::copy(chunk, self.log.as_ref()));
        self.copies = copies.collect();
        self.copies.iter().map(Vec::as_slice)
    }

    /// The manifests that decode those.
    pub fn manifests(&self) -> impl Iterator<Item = &Arc<Manifest>> {
        self.chunks
            .iter()
            .flat_map(|chunk| chunk.results.manifests())
    }

    /// Takes what shaders reported and clears it, so that the commands can run again. No
    /// execution of them may be pending. A clean chunk costs the read of one word.
    pub fn read(&mut self) -> Readback {
        let readback = self.reader.take(
            &mut self.chunks,
            self.log.as_ref(),
            self.runtime.addresses(),
        );
        self.release();
        readback
    }

    /// Whether shaders have reported anything. An execution may be pending.
    pub fn is_dirty(&self) -> bool {
        self.chunks.iter().any(|chunk| chunk.results.is_dirty())
    }

    /// Gives the findings and coverage so far while an execution is pending, and clears nothing.
    /// Later calls of this and of [`Self::read`] leave those out.
    pub fn peek(&mut self) -> Readback {
        self.reader
            .peek(&self.chunks, self.log.as_ref(), self.runtime.addresses())
    }

    /// Forgets the commands and whatever they reported. No execution of them may be pending.
    pub fn reset(&mut self) {
        if self.chunks.is_empty() {
            return;
        }
        self.release();
        self.chunks
            .iter_mut()
            .for_each(|chunk| chunk.results.restart());
        let mut pool = self.runtime.pool.lock();
        self.chunks
            .drain(..)
            .for_each(|chunk| pool.give_back(chunk));
        self.draw_hit_words = 0;
        (self.follows_addresses, self.prints) = (false, false);
        self.reader = Reader::default();
    }

    /// Undoes [`Self::prepare`].
    fn release(&mut self) {
        self.copies.clear();
        if self.log.is_some() || !self.trees.is_empty() {
            for chunk in &mut self.chunks {
                chunk
                    .results
                    .memory
                    .zero(header::WORDS..header::ADDRESS_ROUTE_WORDS);
            }
            self.trees = Versions::default();
            self.log
                .take()
                .into_iter()
                .for_each(|log| self.runtime.logs.give_back(log));
        }
    }

    #[inline]
    fn spend_hit_counters(&mut self, kind: CommandKind, modules: &[Arc<Module>]) -> bool {
        use CommandKind::*;
        if let Dispatch | DispatchIndirect | DispatchIndirect2 | DispatchBase | DispatchTile
        | TraceRays | TraceRaysIndirect | TraceRaysIndirect2 | TraceRaysNv = kind
        {
            return true;
        }
        let sites = modules.iter().map(|module| module.demands.sites);
        self.draw_hit_words = self.draw_hit_words.saturating_add(sites.sum());
        self.draw_hit_words <= DRAW_HIT_WORDS
            || modules.iter().any(|module| module.demands.has_breakpoints)
    }

    /// Sizes are powers of two, so that chunks of few kinds serve every recording.
    fn next_capacity(&self, request: &Request<'_>, needs_area: bool) -> Option<Capacity> {
        let (sizes, has_set) = (self.runtime.sizes, self.runtime.routes.has_set());
        // A printf area is large, and so is a descriptor's range, so they should serve many commands.
        let step = if needs_area {
            usize::MAX
        } else {
            self.chunks.len() + usize::from(has_set)
        };
        let usual = COMMAND_WORDS[step.min(COMMAND_WORDS.len() - 1)];
        let commands = request.words()?.checked_next_power_of_two()?.max(usual);
        let needs = request
            .modules
            .iter()
            .map(|module| module.demands.record_words);
        let records = match sizes.record_bytes {
            Some(bytes) => bytes / 4,
            None if step == 0 => needs
                .fold(0, u32::saturating_add)
                .clamp(usual, LEAST_RECORD_WORDS)
                .next_power_of_two(),
            None => (commands / 2).max(LEAST_RECORD_WORDS),
        };
        let printf = if needs_area {
            (sizes.printf_bytes / 4).max(1)
        } else {
            0
        };
        let capacity = Capacity::new(commands, records, printf);
        Some(if has_set {
            capacity
        } else {
            capacity.unpadded()
        })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.reset();
    }
}
