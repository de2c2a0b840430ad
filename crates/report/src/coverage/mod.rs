//! Execution counts, merged over a run and mapped to the source.

mod map;
mod output;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
};

pub use map::{Counter, FunctionCounters};
use serde::{Deserialize, Serialize};

use crate::{Input, Manifest, ModuleHash, Source};

/// How often the blocks of any number of modules ran. It can pass between processes as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Coverage(HashMap<ModuleHash, ModuleCounts>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct ModuleCounts {
    name: String,
    functions: Arc<[FunctionCounters]>,
    /// Counters past the end are 0.
    counts: Vec<u64>,
    /// The paths of the source files that are not where the compiler's names say.
    paths: BTreeMap<Arc<str>, Arc<str>>,
}

/// The counts of one source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileCoverage {
    /// How often execution entered each line that has code.
    pub lines: BTreeMap<u32, u64>,
    /// How often each function was called, by its line and name.
    pub functions: BTreeMap<(u32, String), u64>,
    /// How often each branch went each way, by its line and its place among that line's branches.
    pub branches: BTreeMap<(u32, u32), Vec<u64>>,
}

impl Coverage {
    /// Whether it has no module.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a module's [`Input::Coverage`] counters. With none, the module is listed even if it
    /// never runs.
    #[doc(hidden)]
    pub fn add(&mut self, manifest: &Manifest, counters: &[u32]) {
        let is_coverage = |input: &Input| matches!(input, Input::Coverage { .. });
        if !manifest.inputs.iter().any(is_coverage) {
            return;
        }
        let module = self.0.entry(manifest.hash).or_insert_with(|| ModuleCounts {
            name: (manifest.name.clone()).unwrap_or_else(|| manifest.shader_hash().to_string()),
            functions: Arc::clone(&manifest.coverage),
            counts: Vec::new(),
            paths: BTreeMap::new(),
        });
        accumulate(&mut module.counts, counters.iter().map(|&n| n.into()));
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: Self) {
        for (hash, module) in other.0 {
            match self.0.get_mut(&hash) {
                Some(known) => accumulate(&mut known.counts, module.counts.into_iter()),
                None => _ = self.0.insert(hash, module),
            }
        }
    }

    /// What was counted after `earlier`, which is a reading of the same counters.
    #[doc(hidden)]
    #[must_use]
    pub fn since(mut self, earlier: &Self) -> Self {
        self.0.retain(|hash, module| {
            let Some(earlier) = earlier.0.get(hash) else {
                return true;
            };
            for (count, earlier) in module.counts.iter_mut().zip(&earlier.counts) {
                *count = count.saturating_sub(*earlier);
            }
            module.counts.iter().any(|&count| count != 0)
        });
        self
    }

    /// Renames each source file for which `path_of` gives a path. Compilers record names relative
    /// to where they ran, which can clash and which other tools cannot open.
    #[doc(hidden)]
    pub fn relocate<P: AsRef<Path>>(&mut self, mut path_of: impl FnMut(&str) -> Option<P>) {
        for module in self.0.values_mut() {
            let lines = module.functions.iter().flat_map(|function| &function.lines);
            for (Source { file, .. }, _) in lines {
                module.paths.entry(file.clone()).or_insert_with(|| {
                    path_of(file)
                        .map_or(file.clone(), |path| path.as_ref().to_string_lossy().into())
                });
            }
        }
    }

    /// The counts of each source file. Code without line information is in none.
    #[doc(hidden)]
    pub fn files(&self) -> BTreeMap<Arc<str>, FileCoverage> {
        let mut files = BTreeMap::new();
        for module in self.0.values() {
            for function in module.functions.iter() {
                module.map_function(function, &mut files);
            }
        }
        files
    }
}

impl ModuleCounts {
    fn count(&self, counter: Counter) -> u64 {
        self.counts.get(counter.0 as usize).copied().unwrap_or(0)
    }

    fn calls(&self, function: &FunctionCounters) -> u64 {
        let first = function.blocks.first();
        first.map_or(0, |&(_, counter)| self.count(counter))
    }

    fn map_function(
        &self,
        function: &FunctionCounters,
        files: &mut BTreeMap<Arc<str>, FileCoverage>,
    ) {
        let path = |source: &Source| self.paths.get(&source.file).unwrap_or(&source.file).clone();
        if let Some(source) = &function.source {
            let functions = &mut files.entry(path(source)).or_default().functions;
            let calls = functions.entry((source.line, function.name.clone()));
            add(calls.or_default(), self.calls(function));
        }
        for (source, counter) in &function.lines {
            let lines = &mut files.entry(path(source)).or_default().lines;
            add(lines.entry(source.line).or_default(), self.count(*counter));
        }
        let mut earlier = HashMap::<_, u32>::new();
        for (source, ways) in &function.branches {
            let Some(source) = source else { continue };
            let ordinal = earlier.entry((&source.file, source.line)).or_default();
            let branches = &mut files.entry(path(source)).or_default().branches;
            let taken = branches.entry((source.line, *ordinal)).or_default();
            accumulate(taken, ways.iter().map(|&way| self.count(way)));
            *ordinal += 1;
        }
    }
}

fn add(total: &mut u64, count: u64) {
    *total = total.saturating_add(count);
}

fn accumulate(totals: &mut Vec<u64>, counts: impl ExactSizeIterator<Item = u64>) {
    totals.resize(totals.len().max(counts.len()), 0);
    for (total, count) in totals.iter_mut().zip(counts) {
        add(total, count);
    }
}
