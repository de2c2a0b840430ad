//! A step's `shaders`, and how sources among them are compiled.

use std::path::PathBuf;

use spv_instrument_report::Stage;
use toml::de::DeValue;

use super::node::{Node, Table};
use crate::error::{Place, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum DebugInfo {
    None,
    /// `OpLine` and the source text.
    #[default]
    Lines,
    /// NonSemantic.Shader.DebugInfo too.
    Full,
}

/// The options of a compiler, which a scenario hands down to its steps and shaders.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Compilation {
    pub defines: Vec<(String, String)>,
    pub include: Vec<PathBuf>,
    /// The minor version of Vulkan.
    pub vulkan: u8,
    pub debug_info: DebugInfo,
}

impl Default for Compilation {
    fn default() -> Self {
        Self {
            defines: Vec::new(),
            include: Vec::new(),
            vulkan: 2,
            debug_info: DebugInfo::default(),
        }
    }
}

impl Compilation {
    /// These options, changed by the keys of `table`.
    pub(super) fn with(&self, table: &Table<'_>) -> Result<Self> {
        const TARGETS: &[(&str, u8)] = &[
            ("vulkan1.0", 0),
            ("vulkan1.1", 1),
            ("vulkan1.2", 2),
            ("vulkan1.3", 3),
        ];
        const DEBUG_INFO: &[(&str, DebugInfo)] = &[
            ("none", DebugInfo::None),
            ("lines", DebugInfo::Lines),
            ("full", DebugInfo::Full),
        ];
        let own = table.or("defines", Vec::new(), defines)?;
        let kept = self
            .defines
            .iter()
            .filter(|(name, _)| own.iter().all(|own| own.0 != *name));
        Ok(Self {
            defines: kept.chain(&own).cloned().collect(),
            include: [
                table.list("include", |node| node.path())?,
                self.include.clone(),
            ]
            .concat(),
            vulkan: table.or("target_env", self.vulkan, |node| node.choice(TARGETS))?,
            debug_info: table.or("debug_info", self.debug_info, |node| {
                node.choice(DEBUG_INFO)
            })?,
        })
    }

    /// The minor version of the latest SPIR-V that the target takes.
    pub const fn spirv(&self) -> u8 {
        match self.vulkan {
            0 => 0,
            1 => 3,
            2 => 5,
            _ => 6,
        }
    }
}

/// `{ NAME = VALUE }` or `["NAME=VALUE"]`.
fn defines(node: Node<'_>) -> Result<Vec<(String, String)>> {
    if !node.value.is_table() {
        return node.list(|item| {
            let text = item.string()?;
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            Ok((name.to_owned(), value.to_owned()))
        });
    }
    let text = |node: Node<'_>| match node.value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        _ => node.integer::<i128>().map(|number| number.to_string()),
    };
    node.entries()?
        .iter()
        .map(|entry| Ok((entry.key.to_owned(), text(entry.node)?)))
        .collect()
}

#[derive(Clone, Debug)]
pub(crate) struct ShaderFile {
    /// As the scenario spells it.
    pub name: String,
    pub path: PathBuf,
    /// The entry points to run, or none for all that suit the step.
    pub entries: Vec<String>,
    pub stage: Option<Stage>,
    pub compilation: Compilation,
    pub place: Place,
}

impl ShaderFile {
    pub(super) fn read(
        node: Node<'_>,
        entries: &[String],
        compilation: &Compilation,
    ) -> Result<Self> {
        let table = node.table_or(
            "file",
            &["file entry stage defines include target_env debug_info"],
        )?;
        let file = table.required("file")?;
        Ok(Self {
            name: file.part.prefix.clone() + &file.string()?.replace('\\', "/"),
            path: file.path()?,
            entries: table.or("entry", entries.to_vec(), |node| {
                node.list(Node::owned_string)
            })?,
            stage: table.optional("stage", stage)?,
            compilation: compilation.with(&table)?,
            place: node.place,
        })
    }
}

pub(super) fn stage(node: Node<'_>) -> Result<Stage> {
    node.choice(&crate::stages::STAGES.map(|row| (row.stage.name(), row.stage)))
}
