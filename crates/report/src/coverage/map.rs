//! What each coverage counter of a module stands for.

use serde::{Deserialize, Serialize};

use crate::Source;

/// An index into a module's coverage counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counter(pub u32);

/// The counters of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionCounters {
    /// Its name.
    pub name: String,
    /// Where it starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The number of each block's `OpLabel`, with its counter. The first counts the calls.
    pub blocks: Vec<(u32, Counter)>,
    /// The places at which execution enters a line. A line's count is the sum of its places'.
    pub lines: Vec<(Source, Counter)>,
    /// Each branch, with a counter for each way that it can go.
    pub branches: Vec<(Option<Source>, Vec<Counter>)>,
}
