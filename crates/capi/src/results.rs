//! A results buffer in the host's mapped memory.

use std::ffi::c_void;
use std::ops::Range;

use parking_lot::Mutex;

use spv_instrument_report::{
    self as report, Capacity, Decoded, Memory, ResultsBuffer, Temporaries, halves, layout::header,
};

use crate::boundary::{
    Failure, Result, SpviStatus, bad_argument, bad_input, check, destroy, handle, handle_output,
    one, output, status,
};
use crate::command::{Command, SpviCommand};
use crate::report::SpviReport;

/// The reserved set's storage buffer: the whole results buffer.
pub const SPVI_RESULTS_BINDING: u32 = 0;
/// The reserved set's dynamic uniform buffer: the results buffer again, from offset 0.
pub const SPVI_BLOCK_BINDING: u32 = 1;
/// The reserved set's storage buffer for the address table, which only "device-address" reads.
pub const SPVI_ADDRESSES_BINDING: u32 = 2;
/// The range of the descriptor at `SPVI_BLOCK_BINDING`, in bytes.
pub const SPVI_BLOCK_RANGE: u32 = 16384;

// The header's generator needs the numbers written out.
const _: () = assert!(
    SPVI_RESULTS_BINDING == report::RESULTS_BINDING
        && SPVI_BLOCK_BINDING == report::BLOCK_BINDING
        && SPVI_ADDRESSES_BINDING == report::ADDRESSES_BINDING
        && SPVI_BLOCK_RANGE == report::BLOCK_BYTES
);

/// The sizes of a results buffer's areas.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpviCapacity {
    /// For the commands; see `spvi_command_size`.
    pub command_bytes: u32,
    /// For the invocations and values of findings, about 64 bytes each.
    pub record_bytes: u32,
    /// For printf lines: 28 bytes each, and their arguments.
    pub printf_bytes: u32,
}

impl SpviCapacity {
    fn in_words(self) -> Capacity {
        let words = |bytes: u32| bytes.div_ceil(4);
        Capacity::new(
            words(self.command_bytes),
            words(self.record_bytes),
            words(self.printf_bytes),
        )
    }
}

/// Lays out one results buffer, and remembers the manifests of the commands in it.
pub struct SpviResults {
    state: Mutex<State>,
}

struct State {
    buffer: ResultsBuffer<HostWords>,
    temporaries: Temporaries,
}

/// The host's words, which neither it nor the device uses during a call.
struct HostWords(*mut [u32]);

// SAFETY: mapped memory belongs to no thread.
unsafe impl Send for HostWords {}

impl Memory for HostWords {
    fn load(&self, offset: usize, out: &mut [u32]) -> Option<()> {
        // SAFETY: `spvi_results_create` checked the pointer, its contract keeps the memory valid and
        // undisturbed during calls, and the handle's lock keeps those apart.
        unsafe { &*self.0 }.load(offset, out)
    }

    fn store(&mut self, offset: usize, words: &[u32]) -> Option<()> {
        // SAFETY: as for `load`.
        unsafe { &mut *self.0 }.store(offset, words)
    }

    fn zero(&mut self, range: Range<usize>) -> Option<()> {
        // SAFETY: as for `load`.
        unsafe { &mut *self.0 }.zero(range)
    }
}

impl State {
    fn push(&mut self, command: &Command<'_>) -> Result<u32> {
        match command.with_request(|request| self.buffer.push(request)) {
            Some(offset) => Ok(offset),
            // A command that no buffer can hold must not send the host off to make another.
            None => command.words().and_then(|_| Err(full())),
        }
    }

    fn take(&mut self) -> Result<Decoded> {
        if !self.buffer.is_dirty() {
            return Ok(Decoded::default());
        }
        let decoded = self.buffer.decode(&self.buffer.copy(&[]));
        self.buffer.clear();
        let mut decoded = decoded.map_err(bad_input)?;
        self.temporaries.filter(&mut decoded.findings);
        Ok(decoded)
    }
}

fn full() -> Failure {
    SpviStatus::Full.because("the results buffer has no room for this command")
}

/// The bytes of a results buffer with these areas.
#[unsafe(no_mangle)]
pub extern "C" fn spvi_results_size(capacity: SpviCapacity) -> u64 {
    4 * capacity.in_words().words()
}

/// Starts a results buffer in the `size` bytes at `memory`, which must stay mapped while the handle
/// is in use. `alignment` is the device's `minUniformBufferOffsetAlignment`. Neither the host nor
/// the device may be using the memory during a call on the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_create(
    memory: *mut c_void,
    size: usize,
    capacity: SpviCapacity,
    alignment: u32,
    results: *mut *mut SpviResults,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let results = unsafe { handle_output(results, "results") }?;
        let (start, needed) = (memory.cast::<u32>(), spvi_results_size(capacity));
        check(start, "memory")?;
        if needed > size as u64 {
            return Err(bad_argument(format!(
                "this capacity needs {needed} bytes, not {size}"
            )));
        }
        if !alignment.is_power_of_two() || alignment > 256 {
            return Err(bad_argument(format!(
                "{alignment} is no alignment that Vulkan allows"
            )));
        }
        let memory = HostWords(std::ptr::slice_from_raw_parts_mut(
            start,
            needed as usize / 4,
        ));
        let buffer = ResultsBuffer::new(memory, capacity.in_words(), alignment)
            .ok_or_else(|| bad_argument("a results buffer must be smaller than 4 GiB"))?;
        let state = Mutex::new(State {
            buffer,
            temporaries: Temporaries::default(),
        });
        *results = handle(SpviResults { state });
        Ok(())
    })
}

/// On the address route, gives the commands the tree at the device address `tree`, which
/// `spvi_address_tree_write` wrote. With 0, as at first, "device-address" is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_set_address_tree(
    results: *mut SpviResults,
    tree: u64,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let mut state = unsafe { one(results, "results") }?.state.lock();
        state
            .buffer
            .memory
            .store(header::ADDRESS_TABLE, &halves(tree));
        Ok(())
    })
}

/// Adds a command, and gives the dynamic offset with which to bind the reserved set for it. On the
/// address route, push the sum of that offset and the buffer's device address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_push(
    results: *mut SpviResults,
    command: *const SpviCommand,
    dynamic_offset: *mut u32,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (offset, results, command) = unsafe {
            (
                output(dynamic_offset, 0, "dynamic_offset")?,
                one(results, "results")?,
                Command::read(command)?,
            )
        };
        *offset = results.state.lock().push(&command)?;
        Ok(())
    })
}

/// Decodes what the shaders wrote and clears it, so that the same commands can run again. Call it
/// once their work is done and visible to the host. It is quick when nothing fired.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_take(
    results: *mut SpviResults,
    report: *mut *mut SpviReport,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (report, results) =
            unsafe { (handle_output(report, "report")?, one(results, "results")?) };
        let decoded = results.state.lock().take()?;
        *report = handle(SpviReport::new(decoded));
        Ok(())
    })
}

/// Forgets the commands and whatever they wrote, so that the buffer can serve another recording.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_reset(results: *mut SpviResults) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        unsafe { one(results, "results") }?
            .state
            .lock()
            .buffer
            .restart();
        Ok(())
    })
}

/// Frees the handle. It does not touch the memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_results_destroy(results: *mut SpviResults) {
    // SAFETY: the host keeps the header's rules for handles.
    unsafe { destroy(results) }
}
