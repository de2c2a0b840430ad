//! What checks have asked for that is written only when the module is finished.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Function, Id, Inst, spirv::BuiltIn};
use spv_instrument_report::{Check, EntryPoint, Severity};

use crate::analysis::Entry;

/// What happens to an instruction that fails. Either way its result is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Remedy {
    /// It still runs, since the check has made its operands safe. This adds no branch around it.
    Zero,
    /// It is branched over. While no invocation fails the branch is uniform, so derivatives hold.
    Skip,
}

#[derive(Default)]
pub(crate) struct Guards(pub BTreeMap<Inst, (Id, Remedy)>);

impl Guards {
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// A test that passes if `index * stride + extent <= size`.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// The input's instruction before which it is made.
    pub place: Inst,
    pub index: Id,
    pub stride: u32,
    pub extent: u32,
    pub size: Id,
}

/// The function that stands in for an entry point.
pub(crate) struct Wrapper {
    pub function: Function,
    /// The call of the original function.
    pub call: Inst,
    pub end: Inst,
    pub listing: EntryPoint,
    pub built_ins: Vec<(BuiltIn, Id)>,
}

/// The wrappers, by their `OpEntryPoint`.
#[derive(Default)]
pub(crate) struct Entries(pub FxHashMap<Inst, Wrapper>);

impl Entries {
    pub fn wrapper_function(&self, entry: &Entry) -> Option<Function> {
        Some(self.0.get(&entry.point.inst)?.function)
    }
}

/// When and where a site writes its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Delivery {
    /// Writes the site's record, once for each command.
    Now,
    /// Writes a printf line, every time.
    Line,
    /// Like `Now`, unless its condition holds.
    Eager,
    /// Keeps the invocation's first failure of this check and severity, so that it hides no other's.
    First(Check, Severity),
    /// Keeps a vertex's bad fetch at this rate.
    Fetch(Rate),
}

/// A vertex binding's input rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Rate {
    Vertex,
    Instance,
}

/// The variables that keep one failure.
#[derive(Clone)]
pub(crate) struct Kept {
    /// `NO_SITE` until something fails.
    pub site: Id,
    pub values: Vec<Id>,
}

#[derive(Default)]
pub(crate) struct Writers {
    /// The function for each delivery and number of values.
    pub functions: FxHashMap<(Delivery, usize), Id>,
    pub kept: BTreeMap<Delivery, Kept>,
    /// The functions with a site that keeps its failure.
    pub keepers: FxHashSet<Function>,
}
