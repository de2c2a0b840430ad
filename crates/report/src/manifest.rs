//! The description of an instrumented module that its results are decoded with.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Check, FunctionCounters, Message, Placement, Route, Slot, Stage};

/// The hash of a module's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ModuleHash(u64);

impl ModuleHash {
    /// XXH3-64 of the module's bytes.
    pub fn of(words: &[u32]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(words)))
    }

    /// The short form that draw blocks hold.
    pub const fn id(self) -> ModuleId {
        ModuleId(self.0 as u32)
    }
}

impl fmt::Display for ModuleHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<ModuleHash> for String {
    fn from(hash: ModuleHash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for ModuleHash {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        u64::from_str_radix(&text, 16)
            .map(Self)
            .map_err(|_| format!("{text:?} is not a hash"))
    }
}

/// The low half of a [`ModuleHash`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(pub u32);

/// An index into [`Manifest::sites`], and the number of that site's bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

/// What the instrumenter added to a module, and what a host must provide for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this file's format and of the buffers'.
    format: u32,
    /// The hash of the instrumented module.
    pub hash: ModuleHash,
    /// The hash of the module before it was instrumented.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub original_hash: Option<ModuleHash>,
    /// The module's file name, where the instrumenter's caller knew one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// How the module finds its draw block.
    #[serde(default)]
    pub route: Route,
    /// The reserved descriptor set, or [`Self::NO_SET`] on the address route.
    #[serde(default = "no_set", skip_serializing_if = "is_no_set")]
    pub set: u32,
    /// The device features that the added code needs, by their Vulkan names.
    pub requires: Vec<String>,
    /// The entry points that need a draw block. With none, the module is unchanged.
    #[serde(default)]
    pub entry_points: Vec<EntryPoint>,
    /// The words that the module reads from its slot's inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    /// The places that can report.
    pub sites: Vec<Site>,
    /// The places that could not be checked.
    pub skipped: Vec<Skipped>,
    /// How many places each check proved safe and left alone.
    #[serde(default)]
    pub proven: BTreeMap<Check, u32>,
    /// The wordings that sites refer to.
    #[serde(default)]
    #[doc(hidden)]
    pub messages: Vec<Message>,
    /// What became of each breakpoint that was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub breakpoints: Vec<Placement>,
    /// What the counters of [`Input::Coverage`] stand for.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[doc(hidden)]
    pub coverage: Arc<[FunctionCounters]>,
    /// The embedded source text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub sources: Vec<SourceFile>,
    /// For each site without a source line, by its instruction's number: a few lines that end in it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[doc(hidden)]
    pub disassembly: BTreeMap<u32, String>,
    /// The accesses that it logs. Only the host that instrumented it can read that log, so files leave this out.
    #[serde(skip)]
    #[doc(hidden)]
    pub trace: crate::trace::Trace,
}

const fn no_set() -> u32 {
    Manifest::NO_SET
}

const fn is_no_set(set: &u32) -> bool {
    *set == Manifest::NO_SET
}

/// Why a manifest cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// It is not JSON of the right shape.
    #[error("not a spv-instrument manifest, or one from a later release: {0}")]
    Malformed(String),
    /// A later release wrote it.
    #[error(
        "the manifest has format {0}, which this release does not know; upgrade spv-instrument"
    )]
    Format(u32),
}

impl Manifest {
    /// The `set` of a module that reserves none.
    pub const NO_SET: u32 = u32::MAX;

    /// A manifest with no site.
    #[doc(hidden)]
    pub fn new(set: u32) -> Self {
        Self {
            format: crate::layout::VERSION,
            hash: ModuleHash::default(),
            original_hash: None,
            name: None,
            route: Route::Set,
            set,
            requires: Vec::new(),
            entry_points: Vec::new(),
            inputs: Vec::new(),
            sites: Vec::new(),
            skipped: Vec::new(),
            proven: BTreeMap::new(),
            messages: Vec::new(),
            breakpoints: Vec::new(),
            coverage: Arc::default(),
            sources: Vec::new(),
            disassembly: BTreeMap::new(),
            trace: Default::default(),
        }
    }

    /// Reads a manifest file's text.
    pub fn from_json(text: &str) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |error: serde_json::Error| ManifestError::Malformed(error.to_string());
        match serde_json::from_str::<Versioned>(text)
            .map_err(malformed)?
            .format
        {
            crate::layout::VERSION => serde_json::from_str(text).map_err(malformed),
            format => Err(ManifestError::Format(format)),
        }
    }

    /// The text of the manifest file.
    pub fn to_json(&self) -> String {
        // Serializing fails only for maps with keys that are not strings, and there are none.
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// The hash that findings give: the original module's, which no option changes. A manifest
    /// that lacks it gives its own.
    pub fn shader_hash(&self) -> ModuleHash {
        self.original_hash.unwrap_or(self.hash)
    }

    /// The instrumented entry point of this name and stage.
    pub fn entry_point(&self, name: &str, stage: Stage) -> Option<&EntryPoint> {
        self.entry_points
            .iter()
            .find(|entry| entry.stage == stage && entry.name == name)
    }

    /// Whether `check` has a site in this module.
    pub fn uses(&self, check: Check) -> bool {
        self.sites.iter().any(|site| site.check == check)
    }

    /// The breakpoint to which a site belongs.
    pub(crate) fn placement(&self, site: SiteId) -> Option<&Placement> {
        let mut placements = self.breakpoints.iter();
        placements.find(|placement| placement.sites.contains(&site.0))
    }
}

/// An instrumented entry point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// Its row in the draw block.
    pub slot: Slot,
    /// The locations of the vertex attributes that `vertex-fetch` needs limits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vertex_inputs: Vec<u32>,
}

impl EntryPoint {
    /// An entry point with no vertex inputs.
    #[doc(hidden)]
    pub const fn new(name: String, stage: Stage, slot: Slot) -> Self {
        Self {
            name,
            stage,
            slot,
            vertex_inputs: Vec::new(),
        }
    }
}

/// A word that the host gives a module with each command. Zero switches its use off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Input {
    /// One more than the number of descriptors in a runtime-sized array.
    DescriptorCount {
        /// The array's set.
        set: u32,
        /// The array's binding.
        binding: u32,
    },
    /// The word offset of zeroed counters in the results buffer.
    Coverage {
        /// How many counters.
        counters: u32,
    },
    /// One more than the bytes of a bound descriptor heap.
    HeapBytes {
        /// Whether the sampler heap is meant, and not the resource heap.
        samplers: bool,
    },
    /// Half of the address to which a heap mapping binds a buffer, or at which it finds that.
    #[doc(hidden)]
    MappedAddress {
        /// The buffer's set.
        set: u32,
        /// The buffer's binding.
        binding: u32,
        /// Which half.
        high: bool,
    },
    /// Where a bound descriptor heap's reserved range starts, or its bytes.
    #[doc(hidden)]
    HeapReserved {
        /// Whether the sampler heap is meant, and not the resource heap.
        samplers: bool,
        /// Whether its bytes are meant, and not its start.
        bytes: bool,
    },
    /// A word of the push data, as the application pushed it.
    #[doc(hidden)]
    Pushed {
        /// Its byte offset.
        offset: u32,
    },
    /// A bit for each of 32 words of push constants, set if the application has not pushed it.
    #[doc(hidden)]
    Unpushed {
        /// 0 for the first 32 words, and 1 for the next.
        part: u32,
    },
    /// The number, from 1, by which its records in the access log are told from other commands'.
    #[doc(hidden)]
    TraceNumber,
    /// The most mesh workgroups that a task workgroup may emit.
    MeshGroupLimit {
        /// 0 to 2 for `maxMeshWorkGroupCount`, and 3 for `maxMeshWorkGroupTotalCount`.
        axis: u32,
    },
    /// A kind from a later release.
    #[doc(hidden)]
    #[serde(other)]
    Unknown,
}

/// An instruction of the input module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instruction {
    /// Its place in the input module, from 0.
    pub number: u32,
    /// Its opcode's name, such as `OpLoad`.
    pub opcode: std::borrow::Cow<'static, str>,
}

impl Instruction {
    /// The instruction of this number and opcode name.
    #[doc(hidden)]
    pub fn new(number: u32, opcode: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self {
            number,
            opcode: opcode.into(),
        }
    }
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The file, as the compiler named it.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, where the compiler gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The line's text. Findings have it where the module embeds its source, up to 1,024 bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Source {
    /// Each finding has a copy of its line, and a generated source can be one line of megabytes.
    #[doc(hidden)]
    pub const MAX_TEXT_BYTES: usize = 1024;

    /// A place whose column is unknown if `column` is 0.
    #[doc(hidden)]
    pub fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self {
            file: file.into(),
            line,
            column: (column != 0).then_some(column),
            text: None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

/// The text of a source file, each line at the number that debug info gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceFile {
    /// The file, as the compiler named it.
    pub file: Arc<str>,
    /// Its text.
    pub text: String,
}

impl SourceFile {
    /// The file of this name and text.
    pub const fn new(file: Arc<str>, text: String) -> Self {
        Self { file, text }
    }
}

/// A place in the module that can report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Site {
    /// The check that it belongs to.
    pub check: Check,
    /// The function that holds it.
    pub function: Arc<str>,
    /// That function's id, where its only name is its entry point's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub function_id: Option<u32>,
    /// The instruction that it watches.
    pub instruction: Instruction,
    /// Where that is in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Its index into [`Manifest::messages`].
    #[doc(hidden)]
    pub message: u32,
}

impl Site {
    /// A site with no source location.
    #[doc(hidden)]
    pub const fn new(
        check: Check,
        function: Arc<str>,
        instruction: Instruction,
        message: u32,
    ) -> Self {
        Self {
            check,
            function,
            function_id: None,
            instruction,
            source: None,
            message,
        }
    }
}

/// A place that a check could not cover.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The check that left it out.
    pub check: Check,
    /// The instruction.
    pub instruction: Instruction,
    /// Where that is in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Why it was left out.
    pub reason: String,
}

impl Skipped {
    /// A place with no source location.
    #[doc(hidden)]
    pub const fn new(check: Check, instruction: Instruction, reason: String) -> Self {
        Self {
            check,
            instruction,
            source: None,
            reason,
        }
    }
}
