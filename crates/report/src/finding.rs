//! The lines of a report.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::{
    Breakpoint, Check, CommandKind, Gap, Instruction, ModuleHash, ModuleRef, Severity, Source,
    Stage,
};

/// One line of JSON output, or one diagnostic of text output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Line {
    /// A site fired.
    Finding(Box<Finding>),
    /// Something was not checked, or records were lost.
    Notice(Notice),
    /// An expectation was not met.
    Failure(Failure),
    /// The closing counts.
    Summary(Summary),
}

impl Line {
    /// One JSON object, with no line break.
    pub fn to_json(&self) -> String {
        // Serializing fails only for maps with keys that are not strings, and there are none.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The text in rustc's manner, with no final line break, in ANSI colours if `colour` is set.
    pub fn to_text(&self, colour: bool) -> String {
        crate::text::render(self, colour)
    }
}

/// A site that fired during one command, or a fault in the command itself. That has no shader, so
/// its `shader`, `function` and `instruction` are empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check.
    pub check: Check,
    /// How much it matters.
    pub severity: Severity,
    /// What happened, or a printf's text.
    pub message: String,
    /// More about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The rule that was broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vuid: Option<String>,
    /// The scenario file. The host fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The pipeline's name. The host fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    /// The module.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shader: Shader,
    /// The stage that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The function that holds the site.
    #[serde(default, skip_serializing_if = "is_default")]
    pub function: Arc<str>,
    /// That function's id, where its only name is its entry point's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function_id: Option<u32>,
    /// Where the site is in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The site's number in the manifest or, without a shader, the number of the rule in its check.
    #[serde(default)]
    pub site: u32,
    /// The instruction that the site watches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instruction: Instruction,
    /// Without a source line: that instruction as text, after some that made its operands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disassembly: Vec<String>,
    /// Other places that had a part in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Related>,
    /// The draw or dispatch.
    pub command: Command,
    /// The first invocation seen there, unless its record was lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Vec<u32>>,
    /// That invocation's values.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub values: Map<String, Json>,
    /// How often the site fired during the command, where the host counts that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hits: Option<u64>,
    /// The breakpoint that was reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakpoint: Option<Breakpoint>,
    /// The block and slot that it was decoded from, for the host to find its own names by.
    #[serde(skip)]
    pub origin: Option<ModuleRef>,
    /// The bits of the first component of each named value, as it was decoded.
    #[serde(skip)]
    pub(crate) numbers: Vec<(Cow<'static, str>, u64)>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Finding {
    /// A fault at a site that the host has found, or `None` if there is no such site.
    #[doc(hidden)]
    pub fn of_site(manifest: &crate::Manifest, site: crate::SiteId, stage: Stage) -> Option<Self> {
        let (texts, number) = (crate::decode::Texts::new(manifest), site.0);
        let site = manifest.sites.get(number as usize)?;
        let disassembly = manifest.disassembly.get(&site.instruction.number);
        Some(Self {
            shader: Shader {
                name: manifest.name.clone(),
                hash: manifest.shader_hash(),
                instrumented_hash: manifest.hash,
            },
            stage: Some(stage),
            function: site.function.clone(),
            function_id: site.function_id,
            source: site.source.as_ref().map(|source| texts.complete(source)),
            instruction: site.instruction.clone(),
            disassembly: disassembly
                .map_or(Vec::new(), |text| text.lines().map(str::to_owned).collect()),
            ..Self::blank(site.check, number)
        })
    }

    /// Its place, for another finding to refer to.
    #[doc(hidden)]
    pub fn into_related(self, message: String) -> Related {
        Related {
            message,
            instruction: self.instruction,
            source: self.source,
        }
    }

    /// Its invocation in the words of its stage, such as `pixel (3, 4)`.
    #[doc(hidden)]
    pub fn describe_invocation(&self) -> Option<String> {
        crate::text::invocation(self)
    }

    /// A fault in the command at `index`, against the check's rule of this number.
    #[doc(hidden)]
    pub fn of_command(
        check: Check,
        rule: u32,
        (kind, index): (CommandKind, u32),
        message: String,
    ) -> Self {
        let command = Command {
            name: Some(kind.name().to_owned()),
            index,
            ..Command::default()
        };
        Self {
            message,
            command,
            ..Self::blank(check, rule)
        }
    }

    /// One with no message, shader or command yet.
    #[doc(hidden)]
    pub fn blank(check: Check, site: u32) -> Self {
        Self {
            check,
            severity: check.severity(),
            message: String::new(),
            notes: Vec::new(),
            vuid: None,
            scenario: None,
            pipeline: None,
            shader: Shader::default(),
            stage: None,
            function: Arc::default(),
            function_id: None,
            source: None,
            site,
            instruction: Instruction::default(),
            disassembly: Vec::new(),
            related: Vec::new(),
            command: Command::default(),
            invocation: None,
            values: Map::new(),
            hits: None,
            breakpoint: None,
            origin: None,
            numbers: Vec::new(),
        }
    }

    /// Whether a shader made it, and not the command itself.
    pub fn has_shader(&self) -> bool {
        !is_default(&self.instruction)
    }

    /// A value of a finding that was decoded in this process, for the host to explain it by.
    #[doc(hidden)]
    pub fn number(&self, name: &str) -> Option<u64> {
        Some(self.numbers.iter().find(|(known, _)| known == name)?.1)
    }
}

/// The module of a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shader {
    /// Its file name, or the application's name for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The hash of the original module.
    pub hash: ModuleHash,
    /// The `hash` in its manifest.
    #[serde(default)]
    pub instrumented_hash: ModuleHash,
}

/// The command of a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// Its Vulkan name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its place among the draws and dispatches of its command buffer, or the scenario's step.
    pub index: u32,
    /// The debug labels around it, outermost first. The host fills these in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// Its command buffer's name. The host fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buffer: Option<String>,
}

/// A second place in a finding, such as the other access of a race.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Related {
    /// What happened there.
    pub message: String,
    /// The instruction.
    pub instruction: Instruction,
    /// Where that is in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

/// Says that something was not checked, or that records were lost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notice {
    /// What and why.
    pub message: String,
    /// The check concerned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The scenario file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The pipeline's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    /// How many records or lines were lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<u32>,
    /// How it makes the run incomplete, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
}

impl Notice {
    /// A notice with a message alone.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// A notice that makes the run incomplete.
    #[doc(hidden)]
    pub fn of_gap(gap: Gap, message: impl Into<String>) -> Self {
        Self {
            gap: Some(gap),
            ..Self::new(message)
        }
    }
}

/// An expectation of a scenario that was not met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// What was expected, and what happened.
    pub message: String,
    /// The scenario file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The step, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// Where the expectation stands in the scenario file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl Failure {
    /// A failure with a message alone.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }
}

/// The end of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The facts in words.
    pub message: String,
    /// The same facts as fields, which each command documents.
    #[serde(flatten)]
    pub fields: Map<String, Json>,
}

impl Summary {
    /// A summary with no fields yet.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            fields: Map::new(),
        }
    }

    /// Adds a field.
    #[doc(hidden)]
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }
}

impl From<Finding> for Line {
    fn from(finding: Finding) -> Self {
        Self::Finding(Box::new(finding))
    }
}

impl From<Notice> for Line {
    fn from(notice: Notice) -> Self {
        Self::Notice(notice)
    }
}

impl From<Failure> for Line {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<Summary> for Line {
    fn from(summary: Summary) -> Self {
        Self::Summary(summary)
    }
}
