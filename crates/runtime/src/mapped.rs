//! A range of mapped memory that the device may be using.

use std::{
    ops::Range,
    ptr::NonNull,
    sync::atomic::{AtomicU64, Ordering},
};

use ash::vk;
use spv_instrument_report::Memory;

/// Some words of a buffer. They live as long as the arena that gave them, and are only ever copied.
#[derive(Debug)]
pub(crate) struct Mapped {
    pub buffer: vk::Buffer,
    /// Where they start in the buffer, in bytes.
    pub offset: u64,
    /// Their device address, on the address route.
    pub address: u64,
    words: NonNull<[u32]>,
}

// SAFETY: no other value points at these words, and mapped memory belongs to no thread.
unsafe impl Send for Mapped {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// # Safety
    /// `words` is all of `buffer`, is aligned to 8 bytes, and stays mapped while any part is in use.
    pub const unsafe fn new(buffer: vk::Buffer, address: u64, words: NonNull<[u32]>) -> Self {
        Self {
            buffer,
            offset: 0,
            address,
            words,
        }
    }

    pub const fn len(&self) -> usize {
        self.words.len()
    }

    /// Takes the first `count` words, an even number, if there are as many.
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let rest = self
            .len()
            .checked_sub(count)
            .filter(|_| count.is_multiple_of(2))?;
        let first = Self {
            words: NonNull::slice_from_raw_parts(self.words.cast(), count),
            ..*self
        };
        self.words = NonNull::slice_from_raw_parts(self.pointer(count, rest)?, rest);
        self.offset += 4 * count as u64;
        self.address += 4 * count as u64;
        Some(first)
    }

    /// Writes two words at once and after all earlier stores, so that no shader sees half of them.
    pub fn publish(&mut self, offset: usize, value: u64) -> Option<()> {
        let pair = self
            .pointer(offset, 2)
            .filter(|_| offset.is_multiple_of(2))?;
        // SAFETY: the pair is mapped and aligned, and `&mut self` keeps other threads from it.
        unsafe { AtomicU64::from_ptr(pair.as_ptr().cast()) }.store(value, Ordering::SeqCst);
        Some(())
    }

    #[inline]
    fn pointer(&self, offset: usize, count: usize) -> Option<NonNull<u32>> {
        // SAFETY: the offset is within the words, or just past them.
        (count <= self.len().checked_sub(offset)?)
            .then(|| unsafe { self.words.cast::<u32>().add(offset) })
    }
}

impl Memory for Mapped {
    #[inline]
    fn load(&self, offset: usize, out: &mut [u32]) -> Option<()> {
        let first = self.pointer(offset, out.len())?;
        for (index, word) in out.iter_mut().enumerate() {
            // SAFETY: the word is mapped. The device may change it, hence the volatile read.
            *word = unsafe { first.add(index).read_volatile() };
        }
        Some(())
    }

    #[inline]
    fn store(&mut self, offset: usize, words: &[u32]) -> Option<()> {
        let first = self.pointer(offset, words.len())?;
        // SAFETY: the range is mapped, and no reference into it exists for `words` to overlap.
        unsafe {
            first
                .as_ptr()
                .copy_from_nonoverlapping(words.as_ptr(), words.len())
        };
        Some(())
    }

    #[inline]
    fn zero(&mut self, range: Range<usize>) -> Option<()> {
        // SAFETY: the range is mapped.
        self.pointer(range.start, range.len())
            .map(|first| unsafe { first.write_bytes(0, range.len()) })
    }
}
