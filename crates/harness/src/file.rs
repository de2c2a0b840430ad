//! A scenario's text, and places in it.

use std::io::ErrorKind;
use std::path::Path;

use spv_instrument_report::{Failure, Source};

use crate::error::Place;
use crate::input;

const MAX_FILE_BYTES: usize = 16 << 20;

pub(crate) struct ScenarioFile<'a> {
    pub path: &'a Path,
    pub name: String,
    pub text: String,
}

impl<'a> ScenarioFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self, String> {
        let name = path.display().to_string();
        let bytes = input::read(path, MAX_FILE_BYTES).map_err(|error| match error.kind() {
            ErrorKind::FileTooLarge => {
                format!("cannot read {name}: {error}; load large data with `file`")
            }
            _ => format!("cannot read {name}: {error}"),
        })?;
        let text = str::from_utf8(&bytes)
            .map_err(|_| format!("{name} is not UTF-8 text, as a scenario must be"))?;
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Ok(Self { path, name, text })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn failure(&self, message: String, step: Option<u32>, Place(offset): Place) -> Failure {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let (line, column) = (
            before.matches('\n').count() + 1,
            before[line_start..].chars().count() + 1,
        );
        let mut source = Source::new(self.name.as_str(), line as u32, column as u32);
        source.text = self.text[line_start..].lines().next().map(str::to_owned);
        let mut failure = Failure::new(message);
        (failure.scenario, failure.step, failure.source) =
            (Some(self.name.clone()), step, Some(source));
        failure
    }
}
