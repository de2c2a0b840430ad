//! JUnit XML.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use spv_instrument_report::printable_lines;

use super::Conclusion;
use super::case::{Case, Item, Status};
use super::text::annotated;

const SUITE: &str = "spv-instrument";

pub(super) fn document(cases: &[Case], conclusion: &Conclusion<'_>) -> Result<String> {
    let mut suite = TestSuite::new(SUITE);
    suite
        .add_property(("verdict", conclusion.verdict.name()))
        .add_test_cases(cases.iter().map(|case| test_case(case, conclusion)))
        .set_time(cases.iter().map(|case| case.time).sum());
    let table = conclusion.sites.table();
    if !table.is_empty() {
        suite.set_system_out(xml_text(&table));
    }
    let mut report = Report::new(SUITE);
    report.add_test_suite(suite);
    Ok(report.to_string()?.trim_end().to_owned())
}

fn test_case(case: &Case, conclusion: &Conclusion<'_>) -> TestCase {
    let mut status = match case.status {
        Status::Incomplete if conclusion.is_unchecked => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Status::Passed | Status::Incomplete => TestCaseStatus::success(),
        Status::Skipped(_) => TestCaseStatus::skipped(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Refused(_) | Status::Crashed(_) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    let (failing, others): (Vec<_>, Vec<_>) = case
        .items
        .iter()
        .filter(|item| item.is_shown())
        .partition(|item| item.fails());
    if let Status::Skipped(reason) = &case.status {
        status.set_message(xml_text(reason));
    } else if case.status == Status::Incomplete {
        let explanation = conclusion.explanation();
        let headline = format!(
            "incomplete: {}",
            explanation.lines().next().unwrap_or_default()
        );
        status
            .set_type("incomplete")
            .set_message(headline)
            .set_description(explanation);
    } else if let Status::Crashed(message) = &case.status {
        status
            .set_type("crash")
            .set_message(xml_text(message))
            .set_description(diagnostics(&failing));
    } else if let Some(first) = failing.first() {
        let headline = first.message().lines().next().unwrap_or_default();
        status
            .set_type(first.rule())
            .set_message(xml_text(headline))
            .set_description(diagnostics(&failing));
    }
    let mut test = TestCase::new(xml_text(&case.name), status);
    test.set_classname(SUITE).set_time(case.time);
    if !others.is_empty() {
        let omitted = case
            .omitted()
            .map(|omitted| format!("\n{}", xml_text(&omitted)));
        test.set_system_out(diagnostics(&others) + &omitted.unwrap_or_default());
    }
    test
}

fn diagnostics(items: &[&Item]) -> String {
    xml_text(
        &items
            .iter()
            .map(|item| annotated(item).to_text(false))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// XML has no way to write control characters, or the last two of the basic plane.
fn xml_text(text: &str) -> String {
    printable_lines(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
