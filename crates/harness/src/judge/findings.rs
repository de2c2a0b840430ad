//! Expectations about findings and printf lines.

use serde_json::Value as Json;
use spv_instrument_report::{Check, Finding};

use crate::paths::ends_with_path;
use crate::scenario::{Expect, Expectation, FindingPattern};

impl Expectation {
    /// Whether this asks for `finding`, which `count = 0` does not.
    pub fn covers(&self, finding: &Finding) -> bool {
        let Expect::Finding(pattern) = &self.what else {
            return false;
        };
        pattern.count != Some(0) && pattern.matches(finding)
    }
}

impl FindingPattern {
    fn matches(&self, finding: &Finding) -> bool {
        let source = finding.source.as_ref();
        let has_value = |(name, expected): &(String, Json)| {
            finding
                .values
                .get(name)
                .is_some_and(|found| same_value(expected, found))
        };
        finding.check == self.check
            && self
                .severity
                .is_none_or(|severity| severity == finding.severity)
            && self.stage.is_none_or(|stage| Some(stage) == finding.stage)
            && self
                .line
                .is_none_or(|line| source.is_some_and(|source| source.line == line))
            && self
                .file
                .as_ref()
                .is_none_or(|file| is_in_file(finding, file))
            && self
                .function
                .as_ref()
                .is_none_or(|function| *function == *finding.function)
            && self
                .message
                .as_ref()
                .is_none_or(|text| finding.message.contains(text))
            && finding
                .invocation
                .as_deref()
                .unwrap_or_default()
                .starts_with(&self.invocation)
            && self.values.iter().all(has_value)
    }

    /// Says what is wrong, if anything.
    pub fn judge(&self, findings: &[Finding]) -> Option<String> {
        let matching: Vec<_> = findings
            .iter()
            .filter(|finding| self.matches(finding))
            .collect();
        let (check, found) = (self.check, matching.len());
        let hits: u64 = matching
            .iter()
            .map(|finding| finding.hits.unwrap_or(1))
            .sum();
        match (self.count, self.hits) {
            (Some(count), _) if count != found => Some(format!(
                "expected {count} such {check} finding(s), but there were {found}"
            )),
            (_, Some(expected)) if expected != hits => Some(format!(
                "expected {expected} hit(s) of {check}, but there were {hits}"
            )),
            (None, None) if found == 0 => Some(
                match findings
                    .iter()
                    .filter(|finding| finding.check == check)
                    .count()
                {
                    0 => format!("expected a {check} finding, but there was none"),
                    others => format!(
                        "expected a {check} finding like this, but none of the {others} that came matches"
                    ),
                },
            ),
            _ => None,
        }
    }
}

/// Whether the path of the finding's source file or shader ends with `file`, by whole components.
pub fn is_in_file(finding: &Finding, file: &str) -> bool {
    let paths = [
        finding.source.as_ref().map(|source| &*source.file),
        finding.shader.name.as_deref(),
    ];
    paths
        .into_iter()
        .flatten()
        .any(|path| ends_with_path(path, file))
}

fn same_value(expected: &Json, found: &Json) -> bool {
    let text = |value: &Json| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let integer = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    if let (Some(expected), Some(found)) = (expected.as_array(), found.as_array()) {
        return expected.len() == found.len()
            && expected
                .iter()
                .zip(found)
                .all(|(expected, found)| same_value(expected, found));
    }
    let (expected, found) = (text(expected), text(found));
    match (
        integer(&expected).zip(integer(&found)),
        expected.parse::<f64>(),
        found.parse::<f64>(),
    ) {
        (Some((expected, found)), ..) => expected == found,
        (_, Ok(expected), Ok(found)) => expected == found || (expected.is_nan() && found.is_nan()),
        _ => expected == found,
    }
}

fn printed(findings: &[Finding]) -> Vec<&str> {
    findings
        .iter()
        .filter(|finding| finding.check == Check::Printf)
        .map(|finding| without_break(&finding.message))
        .collect()
}

fn without_break(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

pub(super) fn line(expected: &str, findings: &[Finding]) -> Option<String> {
    let lines = printed(findings);
    (!lines.contains(&without_break(expected))).then(|| {
        format!(
            "expected the printf line {expected:?}, but none of the {} printed is that",
            lines.len()
        )
    })
}

pub(super) fn lines(expected: &[String], findings: &[Finding]) -> Option<String> {
    let (expected, found): (Vec<_>, _) = (
        expected.iter().map(|line| without_break(line)).collect(),
        printed(findings),
    );
    let index = (0..expected.len().max(found.len()))
        .find(|&index| expected.get(index) != found.get(index))?;
    let show = |line: Option<&&str>| line.map_or("no more".to_owned(), |line| format!("{line:?}"));
    Some(format!(
        "printf line {}: expected {}, found {}",
        index + 1,
        show(expected.get(index)),
        show(found.get(index))
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::same_value;

    #[test]
    fn values_compare_as_numbers_however_they_are_spelled() {
        assert!(same_value(&json!("4"), &json!(4)) && same_value(&json!("1"), &json!(1.0)));
        assert!(
            same_value(&json!("255"), &json!("0xff")) && same_value(&json!("NaN"), &json!("NaN"))
        );
        assert!(
            same_value(&json!(["1", "2"]), &json!([1, 2]))
                && !same_value(&json!(["1"]), &json!([1, 2]))
        );
        assert!(!same_value(
            &json!("9007199254740993"),
            &json!("9007199254740992")
        ));
    }
}
