//! Files of known findings.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use spv_instrument_harness::{ends_with_path, is_in_file, syntax_hint};
use spv_instrument_report::{Check, Finding, Notice, Severity};
use toml::Spanned;

use super::case::{Case, relative};
use crate::files;
use crate::wording::count;

const MAX_BYTES: usize = 16 << 20;
const HEADER: &str = "# Known findings, for `spv-instrument run --suppressions` and `exec --suppressions`.\n\
                      # An entry hides the findings that match all of its keys.\n";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, bound(deserialize = "T: Deserialize<'de>"))]
struct File<T> {
    #[serde(default = "Vec::new")]
    suppress: Vec<T>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    #[serde(default, deserialize_with = "any_case")]
    check: Option<Check>,
    file: Option<String>,
    function: Option<String>,
    #[serde(default, deserialize_with = "quoted_or_not")]
    line: Option<u32>,
    reason: String,
}

fn any_case<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Check>, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map(Some)
        .map_err(serde::de::Error::custom)
}

fn quoted_or_not<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u32>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    text.parse()
        .map(Some)
        .map_err(|_| serde::de::Error::custom("expected a line number"))
}

impl Rule {
    /// `path` is the absolute path of the finding's source, if it has one.
    fn matches(&self, finding: &Finding, path: Option<&Path>) -> bool {
        let is_in = |file: &String| {
            is_in_file(finding, file)
                || path.is_some_and(|path| ends_with_path(&path.to_string_lossy(), file))
                || *file == finding.shader.hash.to_string()
        };
        self.check.is_none_or(|check| check == finding.check)
            && self.line.is_none_or(|line| {
                finding
                    .source
                    .as_ref()
                    .is_some_and(|source| source.line == line)
            })
            && self
                .function
                .as_ref()
                .is_none_or(|function| *function == *finding.function)
            && self.file.as_ref().is_none_or(is_in)
    }
}

struct Entry {
    rule: Rule,
    /// Its file and line.
    place: String,
    uses: usize,
}

/// A file to add to.
struct Generated {
    path: PathBuf,
    text: String,
    /// The first message of each new rule, which lacks its reason.
    rules: BTreeMap<Rule, String>,
}

pub(super) struct Suppressions {
    entries: Vec<Entry>,
    generated: Option<Generated>,
}

impl Suppressions {
    pub fn load(given: Option<&Path>, generate: Option<&Path>) -> Result<Self> {
        let mut suppressions = Self {
            entries: Vec::new(),
            generated: None,
        };
        if let Some(path) = given.filter(|_| given != generate) {
            suppressions.read(path)?;
        }
        if let Some(path) = generate {
            let text = if path.is_file() {
                suppressions.read(path)?
            } else {
                HEADER.to_owned()
            };
            suppressions.generated = Some(Generated {
                path: path.to_owned(),
                text,
                rules: BTreeMap::new(),
            });
        }
        Ok(suppressions)
    }

    /// Takes the entries of a file, and gives its text.
    fn read(&mut self, path: &Path) -> Result<String> {
        files::load(path, MAX_BYTES, |bytes| {
            let text = String::from_utf8(bytes)
                .ok()
                .context("not UTF-8 text, as a suppressions file must be")?;
            let body = text.trim_start_matches('\u{feff}');
            let file: File<Spanned<Rule>> = toml::from_str(body).map_err(|error| {
                anyhow!(
                    "{}{}",
                    error.to_string().trim_end(),
                    syntax_hint(body, &error)
                )
            })?;
            for rule in file.suppress {
                let line = body
                    .get(..rule.span().start)
                    .unwrap_or_default()
                    .matches('\n')
                    .count()
                    + 1;
                let rule = rule.into_inner();
                ensure!(
                    !rule.reason.trim().is_empty(),
                    "line {line}: this entry needs a reason"
                );
                let is_narrow = rule.check.is_some()
                    || rule.file.is_some()
                    || rule.function.is_some()
                    || rule.line.is_some();
                ensure!(
                    is_narrow,
                    "line {line}: this entry would hide everything; expected `check`, `file`, `function` or `line`"
                );
                self.entries.push(Entry {
                    rule,
                    place: format!("{}:{line}", path.display()),
                    uses: 0,
                });
            }
            Ok(text)
        })
    }

    /// Why `finding` is suppressed, if it is.
    pub fn reason(&mut self, finding: &Finding, case: &Case) -> Option<String> {
        let path = finding
            .source
            .as_ref()
            .and_then(|source| path::absolute(case.path_of(source)).ok());
        if let Some(entry) = self
            .entries
            .iter_mut()
            .find(|entry| entry.rule.matches(finding, path.as_deref()))
        {
            entry.uses += 1;
            return Some(entry.rule.reason.clone());
        }
        if let Some(generated) = self
            .generated
            .as_mut()
            .filter(|_| finding.severity > Severity::Info)
        {
            generated.add(finding, case, path.as_deref());
        }
        None
    }

    /// How many findings were suppressed.
    pub fn hidden(&self) -> usize {
        self.entries.iter().map(|entry| entry.uses).sum()
    }

    /// Writes the generated file, and names the entries that hid nothing.
    pub fn finish(&mut self) -> Result<Vec<Notice>> {
        let unused = self.entries.iter().filter(|entry| entry.uses == 0);
        let mut messages: Vec<_> = unused
            .map(|entry| {
                format!(
                    "{}: this suppression was unused: {}",
                    entry.place, entry.rule.reason
                )
            })
            .collect();
        messages.extend(self.generated.take().map(Generated::write).transpose()?);
        Ok(messages.into_iter().map(Notice::new).collect())
    }
}

impl Generated {
    /// A source file is named from this file's folder, so that the entry holds wherever the run starts.
    fn add(&mut self, finding: &Finding, case: &Case, path: Option<&Path>) {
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
        let rule = Rule {
            check: Some(finding.check),
            file: Some(file),
            function: Some(finding.function.to_string()),
            line: finding.source.as_ref().map(|source| source.line),
            reason: String::new(),
        };
        self.rules
            .entry(rule)
            .or_insert_with(|| finding.message.clone());
    }

    fn write(self) -> Result<String> {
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
