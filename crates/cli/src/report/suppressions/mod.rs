//! Files of known findings.

mod generated;
mod rule;

use std::path::{self, Path};

use anyhow::{Context, Result, anyhow, ensure};
use spv_instrument_harness::syntax_hint;
use spv_instrument_report::{Check, Checks, Finding, Notice, Severity};
use toml::Spanned;

use super::case::Case;
use crate::files;
use generated::Generated;
use rule::{File, Rule};

const MAX_BYTES: usize = 16 << 20;

struct Entry {
    rule: Rule,
    /// Its file and line.
    place: String,
    uses: usize,
}

pub(super) struct Suppressions {
    entries: Vec<Entry>,
    generated: Option<Generated>,
    /// The checks that were on anywhere.
    checks: Checks,
}

impl Suppressions {
    pub fn load(given: Option<&Path>, generate: Option<&Path>) -> Result<Self> {
        let mut suppressions = Self {
            entries: Vec::new(),
            generated: None,
            checks: Checks::NONE,
        };
        let resolve = |path: Option<&Path>| path?.canonicalize().ok();
        let is_one_file = given == generate
            || resolve(given).is_some_and(|given| Some(given) == resolve(generate));
        if let Some(path) = given.filter(|_| !is_one_file) {
            suppressions.read(path)?;
        }
        if let Some(path) = generate {
            let text = path.is_file().then(|| suppressions.read(path));
            suppressions.generated = Some(Generated::new(path, text.transpose()?)?);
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
            let breaks: Vec<_> = body.match_indices('\n').map(|(at, _)| at).collect();
            for rule in file.suppress {
                let line = 1 + breaks.partition_point(|&at| at < rule.span().start);
                let rule = rule.into_inner();
                ensure!(
                    !rule.reason.trim().is_empty(),
                    "line {line}: this entry needs a reason"
                );
                let is_narrow = rule.check.is_some()
                    || rule.file.is_some()
                    || rule.function.is_some()
                    || rule.line.is_some()
                    || rule.text.is_some();
                ensure!(
                    is_narrow,
                    "line {line}: this entry would hide everything; expected `check`, `file`, `function`, `line` or `text`"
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

    pub fn add_checks(&mut self, checks: &[Check]) {
        self.checks = self.checks.with(Checks::from_iter(checks.iter().copied()));
    }

    /// How many findings were suppressed.
    pub fn hidden(&self) -> usize {
        self.entries.iter().map(|entry| entry.uses).sum()
    }

    /// Writes the generated file, and names the entries that hid nothing though their check was on.
    pub fn finish(&mut self) -> Result<Vec<Notice>> {
        let was_on = |rule: &Rule| {
            rule.check.map_or(self.checks != Checks::NONE, |check| {
                self.checks.contains(check)
            })
        };
        let unused = self
            .entries
            .iter()
            .filter(|entry| entry.uses == 0 && was_on(&entry.rule));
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
