//! Reading a scenario without running it, which is what the fuzz target needs.

use std::path::Path;

use spv_instrument_report::Failure;

use crate::error::Stop;
use crate::file::ScenarioFile;
use crate::scenario::Scenario;

/// The first mistake in `text`, taken as the file at `path`. No shader is read or compiled.
pub fn first_mistake(path: &Path, text: String) -> Option<Failure> {
    let name = path.display().to_string();
    let file = ScenarioFile { path, name, text };
    match Scenario::parse(&file.text, file.folder()) {
        Err(Stop::Mistake(place, message)) => Some(file.failure(message, None, place)),
        _ => None,
    }
}
