//! Wording that several commands' messages share.

use spv_instrument_report::printable;

/// `number` and a regular `noun` that agrees with it: "1 site", "2 sites".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `text` with its control characters escaped, but for line breaks.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}
