//! The words of a results buffer, wherever they lie.

use std::ops::Range;

/// Words that are copied in and out, since no reference may point at memory that a device writes.
/// Each method gives `None` for a range that leaves them.
pub trait Memory {
    /// Copies the words from `offset` on into `out`.
    fn load(&self, offset: usize, out: &mut [u32]) -> Option<()>;

    /// Writes `words` from `offset` on.
    fn store(&mut self, offset: usize, words: &[u32]) -> Option<()>;

    /// Zeroes a range.
    fn zero(&mut self, range: Range<usize>) -> Option<()>;

    /// The word at `offset`.
    fn word(&self, offset: usize) -> Option<u32> {
        let mut word = [0];
        self.load(offset, &mut word).map(|()| word[0])
    }
}

impl Memory for [u32] {
    fn load(&self, offset: usize, out: &mut [u32]) -> Option<()> {
        out.copy_from_slice(self.get(offset..)?.get(..out.len())?);
        Some(())
    }

    fn store(&mut self, offset: usize, words: &[u32]) -> Option<()> {
        self.get_mut(offset..)?
            .get_mut(..words.len())?
            .copy_from_slice(words);
        Some(())
    }

    fn zero(&mut self, range: Range<usize>) -> Option<()> {
        self.get_mut(range)?.fill(0);
        Some(())
    }
}
