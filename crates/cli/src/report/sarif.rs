//! SARIF 2.1.0.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use spv_instrument_report::{Check, Line, Severity, Source};

use super::case::{Case, EXPECTED, Item, Standing, Status};

pub(super) fn document(cases: &[Case]) -> String {
    let items = || {
        cases
            .iter()
            .flat_map(|case| case.items.iter().map(move |item| (case, item)))
    };
    let is_notice = |(_, item): &(&Case, &Item)| matches!(item.line, Line::Notice(_));
    let results: Vec<_> = items()
        .filter(|each| !is_notice(each))
        .map(|(case, item)| result(case, item))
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
    let checks = Check::ALL
        .iter()
        .map(|check| rule(check.name(), check.summary(), check.severity()));
    let failure = rule(
        "failure",
        "A scenario that did not meet an expectation, or could not run.",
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
                "executionSuccessful": cases.iter().all(|case| !matches!(case.status, Status::Refused(_))),
                "toolExecutionNotifications": notices.chain(skips).collect::<Vec<_>>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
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

fn result(case: &Case, item: &Item) -> Json {
    let mut result = json!({ "ruleId": item.rule(), "level": level(item.severity()), "message": message(&item.full_message()) });
    if let Some((file, source)) = case.location(item) {
        result["locations"] = json!([location(&file, source)]);
    }
    let justification = match &item.standing {
        Standing::Plain => return result,
        Standing::Expected => EXPECTED,
        Standing::Suppressed(reason) => reason,
    };
    // Not every viewer heeds suppressions, and these findings must not fail a check run there.
    result["level"] = level(Severity::Info).into();
    result["suppressions"] = json!([{ "kind": "external", "justification": justification }]);
    result
}

fn location(file: &str, source: Option<&Source>) -> Json {
    let mut place = json!({ "artifactLocation": { "uri": uri(file) } });
    if let Some(source) = source {
        place["region"] = json!({ "startLine": source.line });
        if let Some(column) = source.column {
            place["region"]["startColumn"] = column.into();
        }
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
