//! One entry of a suppressions file, and the findings that it matches.

use std::path::Path;

use serde::{Deserialize, Serialize};
use spv_instrument_harness::{ends_with_path, is_in_file};
use spv_instrument_report::{Check, Finding, Source};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, bound(deserialize = "T: Deserialize<'de>"))]
pub(super) struct File<T> {
    #[serde(default = "Vec::new")]
    pub suppress: Vec<T>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    #[serde(default, deserialize_with = "any_case")]
    pub check: Option<Check>,
    pub file: Option<String>,
    pub function: Option<String>,
    #[serde(default, deserialize_with = "quoted_or_not")]
    pub line: Option<u32>,
    /// The source line, which holds in place of `line` wherever the source can be had.
    pub text: Option<String>,
    pub reason: String,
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
    pub fn matches(&self, finding: &Finding, path: Option<&Path>) -> bool {
        let is_in = |file: &String| {
            is_in_file(finding, file)
                || path.is_some_and(|path| ends_with_path(&path.to_string_lossy(), file))
                || [finding.shader.hash, finding.shader.instrumented_hash]
                    .iter()
                    .any(|hash| *file == hash.to_string())
        };
        let is_function = |function: &String| {
            *function == *finding.function
                || finding
                    .function_id
                    .is_some_and(|id| *function == format!("%{id}"))
        };
        self.check.is_none_or(|check| check == finding.check)
            && self.is_at(finding.source.as_ref())
            && self.function.as_ref().is_none_or(is_function)
            && self.file.as_ref().is_none_or(is_in)
    }

    fn is_at(&self, source: Option<&Source>) -> bool {
        let code = |text: &str| text.split_whitespace().collect::<String>();
        match (
            &self.text,
            source.and_then(|source| source.text.as_ref()),
            self.line,
        ) {
            (Some(wanted), Some(found), _) => code(wanted) == code(found),
            (_, _, Some(line)) => source.is_some_and(|source| source.line == line),
            (text, _, None) => text.is_none(),
        }
    }
}
