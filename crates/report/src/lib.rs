//! What passes between the instrumenter, a host, the GPU and the user.
//!
//! A [`Manifest`] describes an instrumented module. A host lays out a results buffer with a
//! [`Writer`], runs its commands, and turns the buffer into [`Finding`]s with [`decode`].
//!
//! What is hidden from this documentation serves the other spv-instrument crates, and can change
//! in any release.
#![forbid(unsafe_code)]

mod addresses;
mod breakpoint;
mod check;
mod command;
mod counts;
mod coverage;
mod decode;
#[doc(hidden)]
pub mod descriptor;
mod draw;
mod fetch;
mod finding;
mod format;
mod formats_generated;
#[doc(hidden)]
pub mod layout;
mod manifest;
mod memory;
mod message;
mod module;
mod printf;
mod results;
mod route;
mod stage;
mod table;
mod text;
#[doc(hidden)]
pub mod trace;
mod value;
mod verdict;
mod writer;

pub use addresses::{address_snapshot, address_tree};
pub use breakpoint::{Breakpoint, Invocation, Pending, SpecError, Temporaries};
pub use check::{Check, Checks, Severity, UnknownCheck};
pub use command::CommandKind;
pub use coverage::Coverage;
pub use decode::{DecodeError, Decoded, ModuleRef, decode, is_clean};
pub use draw::{Draw, ModuleUse};
pub use fetch::{FetchLimit, InputRate, VertexAttribute, VertexBinding};
pub use finding::{Command, Failure, Finding, Line, Notice, Related, Shader, Summary};
pub use format::Format;
pub use manifest::{
    EntryPoint, Input, Instruction, Manifest, ManifestError, ModuleHash, ModuleId, Site, Skipped,
    Source,
};
pub use module::Module;
pub use route::Route;
pub use stage::{Slot, Stage};
pub use verdict::Gap;
pub use writer::{
    ADDRESSES_BINDING, BLOCK_BINDING, BLOCK_BYTES, Capacity, RESULTS_BINDING, Writer,
};
#[doc(hidden)]
pub use {
    addresses::{NODE_WORDS, address_node, halves, merge_ranges},
    breakpoint::{Miss, Place, Placement},
    counts::Counts,
    coverage::{Counter, FileCoverage, FunctionCounters},
    manifest::{SiteId, SourceFile},
    memory::Memory,
    message::Message,
    module::Demands,
    printf::MAX_FIELD_WIDTH,
    results::{Request, ResultsBuffer},
    table::table,
    text::{printable, printable_line, printable_lines},
    value::{Elements, Value, ValueType},
    verdict::{Gaps, Verdict},
};
