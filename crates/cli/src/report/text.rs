//! A scenario's lines in the manner of `cargo test`.

use std::borrow::Cow;

use clap::builder::styling::{AnsiColor, Style};
use spv_instrument_report::{Line, printable};

use super::case::{Case, Item, Status};

pub(super) fn status_line(case: &Case, colour: bool) -> String {
    let (word, hue, reason) = match &case.status {
        Status::Passed => ("ok", AnsiColor::Green, String::new()),
        Status::Skipped(reason) => (
            "skipped",
            AnsiColor::Yellow,
            format!(", {}", printable(reason)),
        ),
        Status::Incomplete => ("INCOMPLETE", AnsiColor::Yellow, String::new()),
        Status::Failed | Status::Refused(_) | Status::Crashed(_) => {
            ("FAILED", AnsiColor::Red, String::new())
        }
    };
    let style = if colour {
        hue.on_default()
    } else {
        Style::new()
    };
    format!(
        "test {} ... {style}{word}{style:#}{reason}",
        printable(&case.name)
    )
}

/// The line, with a note where it is expected or denied.
pub(super) fn annotated(item: &Item) -> Cow<'_, Line> {
    let mut line = Cow::Borrowed(&item.line);
    if let Some(remark) = item.standing.remark()
        && let Line::Finding(finding) = line.to_mut()
    {
        finding.notes.insert(0, remark.to_owned());
    }
    line
}
