//! What can go wrong on the host's side.

use ash::vk;

/// Why a command cannot be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A Vulkan call failed.
    #[error("{0} failed with {1:?}")]
    Vulkan(&'static str, vk::Result),
    /// The device has no coherent host-visible memory for a storage buffer.
    #[error("the device has no memory that both shaders and the host can write")]
    NoMemoryType,
    /// A results buffer would not fit in a storage buffer descriptor.
    #[error(
        "a results buffer of {bytes} bytes exceeds the device's limit of {limit}; \
         lower --record-bytes or --printf-bytes"
    )]
    TooLarge {
        /// The size wanted.
        bytes: u64,
        /// `maxStorageBufferRange`.
        limit: u32,
    },
    /// A command's modules and inputs overflow its draw block.
    #[error("the command has more shaders and inputs than a draw block holds")]
    BlockTooLarge,

    /// Running work holds every part of the set route's address table.
    #[error("the table of live buffers is full, so device addresses go unchecked for now")]
    AddressTableFull,
}

/// Names the call in its error.
pub(crate) fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| Error::Vulkan(call, result)
}
