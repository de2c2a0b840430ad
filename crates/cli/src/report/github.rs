//! GitHub Actions annotations.

use spv_instrument_report::{Severity, printable};

use super::Conclusion;
use super::case::{Case, Item};

/// One workflow command. A shader's text is only ever its escaped data, so it cannot add another.
pub(super) fn annotation(item: &Item, case: &Case) -> Option<String> {
    let level = match item.severity() {
        _ if item.is_accepted() => return None,
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "notice",
    };
    let (file, source) = case.location(item);
    let mut properties = vec![format!(
        "file={}",
        data(&file).replace(':', "%3A").replace(',', "%2C")
    )];
    properties.extend(source.map(|source| format!("line={}", source.line)));
    properties.extend(
        source
            .and_then(|source| source.column)
            .map(|column| format!("col={column}")),
    );
    properties.push(format!("title={}", item.rule()));
    Some(format!(
        "::{level} {}::{}",
        properties.join(","),
        data(&item.full_message())
    ))
}

pub(super) fn incomplete(conclusion: &Conclusion<'_>) -> String {
    let level = if conclusion.is_unchecked {
        "error"
    } else {
        "warning"
    };
    format!(
        "::{level} title=incomplete::{}",
        data(&conclusion.explanation())
    )
}

fn data(text: &str) -> String {
    printable(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
    .into_owned()
}
