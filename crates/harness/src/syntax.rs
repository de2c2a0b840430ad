//! Mistakes that show in the text alone.

use std::path::Path;

use spv_instrument_report::Failure;

use crate::error::Stop;
use crate::file::ScenarioFile;
use crate::scenario::Scenario;

/// The first mistake in `text`, taken as the file at `path`. No shader or import is read, so a
/// fuzzer can call this.
pub fn first_mistake(path: &Path, text: String) -> Option<Failure> {
    let file = ScenarioFile::new(path, text);
    match Scenario::parse(&file, None) {
        Err(Stop::Mistake(place, message)) => Some(file.failure(message, None, place)),
        _ => None,
    }
}

/// Names an unusual space at a syntax error, which the parser's message leaves a riddle.
pub fn syntax_hint(text: &str, error: &toml::de::Error) -> String {
    let before = error
        .span()
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default();
    let rest = &text[before.rfind('\n').map_or(0, |at| at + 1)..];
    let is_unusual =
        |c: &char| !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
    let unusual = rest
        .lines()
        .next()
        .unwrap_or_default()
        .chars()
        .find(is_unusual);
    unusual.map_or(String::new(), |c| {
        format!(
            "\nthis line has the invisible character U+{:04X}; type a plain space",
            u32::from(c)
        )
    })
}
