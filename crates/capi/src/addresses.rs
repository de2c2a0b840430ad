//! The table of live buffers that `device-address` searches.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use spv_instrument_report::{NODE_WORDS, address_snapshot, address_tree};

use crate::boundary::{SpviStatus, bad_argument, check, many, status};

/// A live buffer that has a device address.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpviAddressRange {
    /// From `vkGetBufferDeviceAddress`.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
}

impl SpviAddressRange {
    const fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

/// The most bytes that a snapshot of this many buffers takes. A table is 4 bytes and its snapshots.
#[unsafe(no_mangle)]
pub extern "C" fn spvi_addresses_size(range_count: u32) -> u64 {
    4 + 16 * u64::from(range_count)
}

/// Writes a snapshot of `ranges`, which can be in any order, at the byte `offset` of a table of
/// `size` bytes, and then makes it the current one. `offset` is a multiple of 4, from 4. While work
/// is running, choose one that leaves the snapshots which it may read alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_addresses_write(
    table: *mut c_void,
    size: usize,
    offset: u32,
    ranges: *const SpviAddressRange,
    range_count: u32,
) -> SpviStatus {
    status(|| {
        let table = table.cast::<u32>();
        check(table, "table")?;
        // SAFETY: the host keeps the header's rules for pointers.
        let ranges = unsafe { many(ranges, range_count as usize, "ranges") }?;
        if offset == 0 || !offset.is_multiple_of(4) {
            return Err(bad_argument(format!(
                "offset {offset} is not a multiple of 4, from 4"
            )));
        }
        let ranges = ranges.iter().map(SpviAddressRange::addresses);
        let (snapshot, start) = (address_snapshot(ranges), offset as usize / 4);
        let needed = u64::from(offset) + 4 * snapshot.len() as u64;
        if needed > size as u64 {
            return Err(bad_argument(format!(
                "the table needs {needed} bytes, not {size}"
            )));
        }
        // SAFETY: both writes are within `size`. No reference to the rest is made, since the device
        // may be reading it.
        unsafe {
            table
                .add(start)
                .copy_from_nonoverlapping(snapshot.as_ptr(), snapshot.len());
            AtomicU32::from_ptr(table).store(start as u32, Ordering::SeqCst);
        }
        Ok(())
    })
}

/// The most bytes that the address route's tree of this many buffers takes.
#[unsafe(no_mangle)]
pub extern "C" fn spvi_address_tree_size(range_count: u32) -> u64 {
    4 * NODE_WORDS as u64 * u64::from(range_count.max(1))
}

/// Writes the address route's tree of `ranges`, which can be in any order, to the `size` bytes at
/// `tree`. Their device address is `address`, a multiple of 16. No running work may be reading them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_address_tree_write(
    tree: *mut c_void,
    size: usize,
    address: u64,
    ranges: *const SpviAddressRange,
    range_count: u32,
) -> SpviStatus {
    status(|| {
        let tree = tree.cast::<u32>();
        check(tree, "tree")?;
        // SAFETY: the host keeps the header's rules for pointers.
        let ranges = unsafe { many(ranges, range_count as usize, "ranges") }?;
        if address == 0 || !address.is_multiple_of(16) {
            return Err(bad_argument(format!(
                "address {address:#x} is not a multiple of 16, from 16"
            )));
        }
        let words = address_tree(ranges.iter().map(SpviAddressRange::addresses), address);
        if 4 * words.len() > size {
            return Err(bad_argument(format!(
                "the tree needs {} bytes, not {size}",
                4 * words.len()
            )));
        }
        // SAFETY: the words fit in `size`.
        unsafe { tree.copy_from_nonoverlapping(words.as_ptr(), words.len()) };
        Ok(())
    })
}
