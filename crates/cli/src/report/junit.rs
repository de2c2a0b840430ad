//! JUnit XML.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use spv_instrument_report::printable_lines;

use super::case::{Case, Item, Status};
use super::text::annotated;

const SUITE: &str = "spv-instrument";

pub(super) fn document(cases: &[Case]) -> Result<String> {
    let mut suite = TestSuite::new(SUITE);
    suite
        .add_test_cases(cases.iter().map(test_case))
        .set_time(cases.iter().map(|case| case.time).sum());
    let mut report = Report::new(SUITE);
    report.add_test_suite(suite);
    Ok(report.to_string()?.trim_end().to_owned())
}

fn test_case(case: &Case) -> TestCase {
    let mut status = match case.status {
        Status::Passed => TestCaseStatus::success(),
        Status::Skipped(_) => TestCaseStatus::skipped(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Refused(_) => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let (failing, others): (Vec<_>, Vec<_>) = case
        .items
        .iter()
        .filter(|item| item.is_shown())
        .partition(|item| item.fails());
    if let Status::Skipped(reason) = &case.status {
        status.set_message(xml_text(reason));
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
        test.set_system_out(diagnostics(&others));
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
