//! A scenario's text with that of the files which it imports, and places in them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use spv_instrument_report::{Failure, Source};
use toml::de::DeTable;

use crate::error::{Place, Result, ensure};
use crate::input;

/// Both hold for a scenario and its imports together.
const MAX_BYTES: usize = 16 << 20;
const MAX_FILES: usize = 256;

pub(crate) struct Part {
    pub path: PathBuf,
    pub text: String,
    /// The place of its first byte. Places run on from one file to the next.
    pub base: usize,
    /// The way from the scenario's folder to its own, with a final slash unless it is empty.
    pub prefix: String,
}

pub(crate) struct ScenarioFile<'a> {
    pub path: &'a Path,
    pub name: String,
    /// The scenario's own text, and then each import as it is first met.
    parts: Vec<Part>,
    /// Their indices, each after those that it imports.
    order: Vec<usize>,
}

fn read_text(path: &Path) -> Result<String, String> {
    let name = path.display();
    let bytes = input::read(path, MAX_BYTES).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            format!("cannot read {name}: {error}; load large data with `file`")
        }
        _ => format!("cannot read {name}: {error}"),
    })?;
    let text = str::from_utf8(&bytes)
        .map_err(|_| format!("{name} is not UTF-8 text, as a scenario must be"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The files that the scenario at `path` imports, as far as they can be read.
pub fn imports(path: &Path) -> Vec<PathBuf> {
    let Ok(mut file) = ScenarioFile::read(path) else {
        return Vec::new();
    };
    // Running the scenario reports any mistake.
    let _ = file.read_imports();
    file.parts
        .into_iter()
        .skip(1)
        .map(|part| part.path)
        .collect()
}

impl Part {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse(&self) -> Result<DeTable<'_>> {
        let document = DeTable::parse(&self.text).map_err(|error| {
            Place(self.base + error.span().map_or(0, |span| span.start))
                .mistake(error.message().to_owned() + &crate::syntax_hint(&self.text, &error))
        });
        Ok(document?.into_inner())
    }
}

impl<'a> ScenarioFile<'a> {
    pub fn new(path: &'a Path, text: String) -> Self {
        let own = Part {
            path: path.to_owned(),
            text,
            base: 0,
            prefix: String::new(),
        };
        Self {
            path,
            name: path.display().to_string(),
            parts: vec![own],
            order: vec![0],
        }
    }

    pub fn read(path: &'a Path) -> Result<Self, String> {
        Ok(Self::new(path, read_text(path)?))
    }

    pub fn read_imports(&mut self) -> Result<()> {
        self.order.clear();
        self.add_imports_of(0)
    }

    /// A file counts once, however often it is imported.
    fn add_imports_of(&mut self, index: usize) -> Result<()> {
        let importer = &self.parts[index];
        let wanted = if importer.text.contains("import") {
            crate::scenario::imports(importer)?
        } else {
            Vec::new()
        };
        for (path, place) in wanted {
            let real = path.canonicalize().ok();
            if real.is_some()
                && self
                    .parts
                    .iter()
                    .any(|part| part.path.canonicalize().ok() == real)
            {
                continue;
            }
            let text = read_text(&path).map_err(|message| place.mistake(message))?;
            let base = self
                .parts
                .last()
                .map_or(0, |last| last.base + last.text.len() + 1);
            ensure!(
                base + text.len() <= MAX_BYTES && self.parts.len() < MAX_FILES,
                place,
                "with this, the scenario passes the limit of {MAX_FILES} files and {} MiB of text",
                MAX_BYTES >> 20
            );
            let way = crate::paths::seen_from(self.folder(), &path);
            let prefix = way[..way.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
            self.parts.push(Part {
                path,
                text,
                base,
                prefix,
            });
            self.add_imports_of(self.parts.len() - 1)?;
        }
        self.order.push(index);
        Ok(())
    }

    /// The scenario's own comes last.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.order.iter().map(|&index| &self.parts[index])
    }

    pub fn folder(&self) -> &Path {
        self.parts[0].folder()
    }

    pub fn failure(&self, message: String, step: Option<u32>, Place(offset): Place) -> Failure {
        let Part {
            path, text, base, ..
        } = self
            .parts
            .iter()
            .rfind(|part| part.base <= offset)
            .unwrap_or(&self.parts[0]);
        let before = text.get(..offset - base).unwrap_or(text);
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let (line, column) = (
            before.matches('\n').count() + 1,
            before[line_start..].chars().count() + 1,
        );
        let mut source = Source::new(path.display().to_string(), line as u32, column as u32);
        source.text = text[line_start..].lines().next().map(str::to_owned);
        let mut failure = Failure::new(message);
        (failure.scenario, failure.step, failure.source) =
            (Some(self.name.clone()), step, Some(source));
        failure
    }
}
