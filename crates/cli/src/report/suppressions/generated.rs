//! Adds a run's findings to a suppressions file.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use spv_instrument_report::Finding;

use super::rule::{File, Rule};
use crate::files;
use crate::report::case::{Case, relative};
use crate::wording::count;

const HEADER: &str = "# Known findings, for `spv-instrument run --suppressions` and `exec --suppressions`.\n\
                      # An entry hides the findings that match all of its keys.\n";

/// A file to add to.
pub(super) struct Generated {
    path: PathBuf,
    text: String,
    /// The first message of each new rule, which lacks its reason.
    rules: BTreeMap<Rule, String>,
}

impl Generated {
    /// `text` is what the file holds, if it exists.
    pub fn new(path: &Path, text: Option<String>) -> Result<Self> {
        let text = text.unwrap_or_else(|| HEADER.to_owned());
        let extended = format!("{}\n[[suppress]]", text.trim_start_matches('\u{feff}'));
        ensure!(
            extended.parse::<toml::Table>().is_ok(),
            "{}: cannot add to `suppress = [...]`; write each entry as a [[suppress]] table",
            path.display()
        );
        Ok(Self {
            path: path.to_owned(),
            text,
            rules: BTreeMap::new(),
        })
    }

    /// A source file is named from this file's folder, so that the entry holds wherever the run starts.
    pub fn add(&mut self, finding: &Finding, case: &Case, path: Option<&Path>) {
        let own = path::absolute(&self.path).ok();
        let beside = path
            .zip(own.as_deref().and_then(Path::parent))
            .and_then(|(path, folder)| path.strip_prefix(folder).ok());
        let file = match (beside, &finding.source) {
            (Some(path), _) => relative(&path.to_string_lossy()),
            (None, Some(source)) if !source.file.is_empty() => relative(case.path_of(source)),
            _ => finding
                .shader
                .name
                .clone()
                .unwrap_or_else(|| finding.shader.hash.to_string()),
        };
        let text = finding
            .source
            .as_ref()
            .and_then(|source| Some(source.text.as_ref()?.trim()));
        let rule = Rule {
            check: Some(finding.check),
            file: finding.has_shader().then_some(file),
            function: finding.has_shader().then(|| finding.function.to_string()),
            line: finding.source.as_ref().map(|source| source.line),
            text: text.map(str::to_owned).filter(|text| !text.is_empty()),
            reason: String::new(),
        };
        self.rules
            .entry(rule)
            .or_insert_with(|| finding.message.clone());
    }

    pub fn write(self) -> Result<String> {
        let with_reason = |(rule, message)| Rule {
            reason: format!("not yet looked into: {message}"),
            ..rule
        };
        let file = File {
            suppress: self.rules.into_iter().map(with_reason).collect(),
        };
        let added = if file.suppress.is_empty() {
            String::new()
        } else {
            format!("\n{}", toml::to_string(&file)?)
        };
        let added = if self.text.contains("\r\n") {
            added.replace('\n', "\r\n")
        } else {
            added
        };
        files::write_all(&[(&self.path, (self.text + &added).as_bytes())])?;
        Ok(format!(
            "added {} to {}",
            count(file.suppress.len(), "suppression"),
            self.path.display()
        ))
    }
}
