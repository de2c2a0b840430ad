//! GitHub Actions annotations.

use spv_instrument_report::{Severity, printable};

use super::case::{Case, Item, Standing};

/// One workflow command. A shader's text is only ever its escaped data, so it cannot add another.
pub(super) fn annotation(item: &Item, case: &Case) -> Option<String> {
    let level = match item.severity() {
        _ if item.standing != Standing::Plain => return None,
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "notice",
    };
    let mut properties = Vec::new();
    if let Some((file, source)) = case.location(item) {
        properties.push(format!(
            "file={}",
            data(&file).replace(':', "%3A").replace(',', "%2C")
        ));
        properties.extend(source.map(|source| format!("line={}", source.line)));
        properties.extend(
            source
                .and_then(|source| source.column)
                .map(|column| format!("col={column}")),
        );
    }
    properties.push(format!("title={}", item.rule()));
    Some(format!(
        "::{level} {}::{}",
        properties.join(","),
        data(&item.full_message())
    ))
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
