//! SARIF 2.1.0.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use spv_instrument_report::{Check, Line, Severity, Source};

use super::Conclusion;
use super::case::{Case, Item, Status};

pub(super) fn document(cases: &[Case], conclusion: &Conclusion<'_>) -> String {
    let items = || {
        cases
            .iter()
            .flat_map(|case| case.items.iter().map(move |item| (case, item)))
    };
    let is_notice = |(_, item): &(&Case, &Item)| matches!(item.line, Line::Notice(_));
    let results: Vec<_> = items()
        .filter(|each| !is_notice(each))
        .map(|(case, item)| result(case, item, conclusion))
        .collect();
    let notices = items()
        .filter(is_notice)
        .map(|(_, item)| notification(item.message()));
    let skips = cases.iter().filter_map(|case| match &case.status {
        Status::Skipped(reason) => Some(notification(&format!(
            "{} was skipped: {reason}",
            case.name
        ))),
        _ => None,
    });
    let omitted = cases
        .iter()
        .filter_map(|case| Some(notification(&case.omitted()?)));
    let gaps = conclusion.gaps.iter().map(|gap| {
        let mut gap = notification(&format!("incomplete: {}", gap.explanation()));
        if conclusion.is_unchecked {
            gap["level"] = level(Severity::Error).into();
        }
        gap
    });
    let has_ended = |case: &Case| !matches!(case.status, Status::Refused(_) | Status::Crashed(_));
    let checks = Check::ALL
        .iter()
        .map(|check| rule(check.name(), check.summary(), check.severity()));
    let failure = rule(
        "failure",
        "A scenario that did not meet an expectation, or could not run, or a program that crashed.",
        Severity::Error,
    );
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "spv-instrument",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": checks.chain([failure]).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": cases.iter().all(has_ended) && !conclusion.is_unchecked,
                "toolExecutionNotifications": notices.chain(skips).chain(omitted).chain(gaps).collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": { "verdict": conclusion.verdict.name() },
        }],
    });
    format!("{log:#}")
}

const fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "note",
    }
}

fn rule(id: &str, summary: &str, severity: Severity) -> Json {
    json!({ "id": id, "shortDescription": { "text": summary }, "defaultConfiguration": { "level": level(severity) } })
}

/// In a message, square brackets make a link, so the shader's own are escaped where they would.
fn message(text: &str) -> Json {
    let has_link = text.contains("](");
    json!({ "text": if has_link { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text.to_owned() } })
}

fn notification(text: &str) -> Json {
    json!({ "level": "warning", "message": message(text) })
}

fn result(case: &Case, item: &Item, conclusion: &Conclusion<'_>) -> Json {
    let mut result = json!({ "ruleId": item.rule(), "level": level(item.severity()), "message": message(&item.full_message()) });
    // GitHub rejects the whole file if one result has no location.
    let (file, source) = case.location(item);
    result["locations"] = json!([location(&file, source)]);
    if let Line::Finding(finding) = &item.line
        && let Some(commands) = conclusion.sites.commands(finding)
    {
        result["occurrenceCount"] = commands.into();
    }
    let Some(justification) = item.standing.remark().filter(|_| item.is_accepted()) else {
        return result;
    };
    // Not every viewer heeds suppressions, and these findings must not fail a check run there.
    result["level"] = level(Severity::Info).into();
    result["suppressions"] = json!([{ "kind": "external", "justification": justification }]);
    result
}

fn location(file: &str, source: Option<&Source>) -> Json {
    let line = source.map_or(1, |source| source.line);
    let mut place =
        json!({ "artifactLocation": { "uri": uri(file) }, "region": { "startLine": line } });
    if let Some(column) = source.and_then(|source| source.column) {
        place["region"]["startColumn"] = column.into();
    }
    json!({ "physicalLocation": place })
}

fn uri(file: &str) -> String {
    const RELATIVE: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    const ABSOLUTE: &AsciiSet = &RELATIVE.remove(b':');
    if Path::new(file).is_absolute() {
        format!(
            "file:///{}",
            utf8_percent_encode(file.trim_start_matches('/'), ABSOLUTE)
        )
    } else {
        utf8_percent_encode(file, RELATIVE).to_string()
    }
}
