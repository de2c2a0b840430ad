//! What passes between the instrumenter, a host, the GPU and the user.
//!
//! A [`Manifest`] describes an instrumented module. A host lays out a results buffer with a
//! [`Writer`], runs its commands, and turns the buffer into [`Finding`]s with [`decode`].
#![forbid(unsafe_code)]

mod addresses;
mod breakpoint;
mod check;
mod command;
mod coverage;
mod decode;
mod fetch;
mod finding;
mod format;
mod formats_generated;
#[doc(hidden)]
pub mod layout;
mod manifest;
mod message;
mod printf;
mod stage;
mod text;
mod value;
mod writer;

pub use addresses::address_snapshot;
pub use breakpoint::{
    Breakpoint, Invocation, Miss, Pending, Place, Placement, SpecError, Temporaries,
};
pub use check::{Check, Checks, Severity, UnknownCheck};
pub use command::CommandKind;
pub use coverage::{Counter, Coverage, FileCoverage, FunctionCounters};
pub use decode::{DecodeError, Decoded, ModuleRef, decode, is_clean};
pub use fetch::{FetchLimit, InputRate, VertexAttribute, VertexBinding};
pub use finding::{Command, Failure, Finding, Line, Notice, Related, Shader, Summary};
pub use format::Format;
pub use manifest::{
    EntryPoint, Input, Instruction, Manifest, ManifestError, ModuleHash, ModuleId, Site, SiteId,
    Skipped, Source, SourceFile,
};
pub use message::Message;
pub use printf::MAX_FIELD_WIDTH;
pub use stage::{Slot, Stage};
pub use text::printable;
pub use value::{Elements, Value, ValueType};
pub use writer::{
    ADDRESSES_BINDING, BLOCK_BINDING, BLOCK_BYTES, Capacity, Draw, ModuleUse, RESULTS_BINDING,
    Writer,
};
