//! An editable SPIR-V module.
//!
//! A [`Module`] is an index over the input's own words. It renumbers nothing and passes unknown
//! instructions through. Edits go through a [`Cursor`], and every [`Inst`] and [`Block`] handle
//! stays valid across them.
//!
//! ```
//! use spv_instrument_ir::{Module, spirv::Op};
//!
//! /// Makes every store conditional on the boolean constant `enabled`.
//! fn guard_stores(module: &mut Module, enabled: spv_instrument_ir::Id) {
//!     for inst in module.input_instructions() {
//!         if module.get(inst).op() == Op::Store {
//!             let selection = module.before(inst).selection(enabled);
//!             module.at_end(selection.then).take(inst);
//!         }
//!     }
//! }
//! ```
#![forbid(unsafe_code)]

mod annotations;
mod constants;
mod copy;
mod cursor;
mod disassembly;
mod entry_point;
mod error;
mod finish;
mod function;
mod grammar;
mod instruction;
mod interface;
mod interned;
mod layout;
mod limits;
mod link;
mod module;
mod parse;
mod source;
mod split;
mod types;
mod unit;

#[doc(hidden)]
pub use copy::Region;
pub use cursor::Cursor;
#[doc(hidden)]
pub use disassembly::Disassembler;
pub use entry_point::EntryPoint;
pub use error::Error;
pub use function::{Block, BlockCursor, Function};
#[doc(hidden)]
pub use grammar::OP_ABORT;
use grammar::opcode_name;
pub use instruction::{Id, Inst, Instruction, string_words};
pub use interface::{Interface, Resource, ResourceKind, SpecConstant, StageVariable};
pub use layout::{Placed, Step};
pub use limits::{MAX_ID_BOUND, MAX_INSTRUCTIONS, MAX_MODULE_BYTES, MAX_TYPE_DEPTH};
pub use link::Linker;
pub use module::{Module, Section};
pub use parse::{native_words, words};
pub use source::{FileId, Location, SourceFile, SourceMap};
pub use spirv;
pub use split::Selection;
pub use types::{ImageType, Scalar, Type};
#[doc(hidden)]
pub use unit::Unit;
