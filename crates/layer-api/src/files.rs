//! The user's own files: those that no report may replace, and the sources that findings quote.

use std::{
    collections::HashMap,
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use spv_instrument_report::{Finding, Source};

const SHADER_EXTENSIONS: &str = "vert frag comp tesc tese geom task mesh rgen rmiss rchit rahit rint rcall glsl glsli hlsl hlsli fx fxh slang wgsl";
/// Shaders include such files too, but so do other programs.
const HEADER_EXTENSIONS: &str = "h hpp inc spvasm";
const SCRIPT_EXTENSIONS: &str = "sh bash py bat cmd ps1";
const SPIRV_MAGIC: [&[u8]; 2] = [b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"];
/// ELF, a script, PE, and Mach-O for one processor or several.
const PROGRAM_MAGIC: [&[u8]; 5] = [
    b"\x7fELF",
    b"#!",
    b"MZ",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
];
const MAX_SOURCE_BYTES: u64 = 4 << 20;
const MAX_FILES_KEPT: usize = 64;

/// A kind of file that no report may replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserFile {
    /// Any TOML file counts, as it may be a scenario with a mistake.
    Scenario,
    /// A shader's source.
    Source,
    /// SPIR-V.
    Module,
    /// An executable, a library or a script.
    Program,
}

impl fmt::Display for UserFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scenario => "a scenario or another TOML file",
            Self::Source => "a shader",
            Self::Module => "a compiled shader",
            Self::Program => "a program",
        })
    }
}

/// What the file at `path` is, if it is one of those.
pub fn user_file(path: &Path) -> Option<UserFile> {
    let start = read_start(path, 64 << 10).filter(|start| !start.is_empty())?;
    let text = String::from_utf8_lossy(&start);
    let has_line = |word| {
        text.lines()
            .any(|line| line.trim_start_matches('\u{feff}').starts_with(word))
    };
    let has_magic = |magic: &[&[u8]]| magic.iter().any(|magic| start.starts_with(magic));
    let target = path.canonicalize().ok()?;
    let is_named =
        |extensions| has_extension(path, extensions) || has_extension(&target, extensions);
    if is_named("toml") || has_line("[[step]]") {
        Some(UserFile::Scenario)
    } else if has_magic(&SPIRV_MAGIC) {
        Some(UserFile::Module)
    } else if is_named(SHADER_EXTENSIONS) || is_named(HEADER_EXTENSIONS) || has_line("#version ") {
        Some(UserFile::Source)
    } else {
        (has_magic(&PROGRAM_MAGIC) || is_named(SCRIPT_EXTENSIONS)).then_some(UserFile::Program)
    }
}

/// A module can name any file as its source, and reports are often published, so only files with
/// a shader's extension are read.
pub fn read_shader_source(path: &Path) -> Option<String> {
    has_extension(path, SHADER_EXTENSIONS).then_some(())?;
    let bytes = read_start(path, MAX_SOURCE_BYTES)?;
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    let is_known = |own: &std::ffi::OsStr| {
        extensions
            .split(' ')
            .any(|known| own.eq_ignore_ascii_case(known))
    };
    path.extension().is_some_and(is_known)
}

fn read_start(path: &Path, limit: u64) -> Option<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    path.is_file().then_some(())?;
    let mut bytes = Vec::new();
    File::open(path)
        .ok()?
        .take(limit)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(bytes)
}

/// Reads the source lines of modules that record a path but embed no text.
#[derive(Debug, Default)]
pub struct SourceLines(HashMap<PathBuf, Vec<String>>);

impl SourceLines {
    /// Gives text to the places in `finding` that lack it. `path_of` says where a file is.
    pub fn complete(&mut self, finding: &mut Finding, path_of: impl Fn(&Source) -> PathBuf) {
        let related = finding
            .related
            .iter_mut()
            .flat_map(|related| &mut related.source);
        for source in finding.source.iter_mut().chain(related) {
            if source.text.is_none() {
                source.text = self.line(path_of(source), source.line);
            }
        }
    }

    fn line(&mut self, path: PathBuf, number: u32) -> Option<String> {
        if self.0.len() == MAX_FILES_KEPT && !self.0.contains_key(&path) {
            self.0.clear();
        }
        let lines = self.0.entry(path).or_insert_with_key(|path| {
            let text = read_shader_source(path).unwrap_or_default();
            text.lines().map(str::to_owned).collect()
        });
        let line = lines.get((number as usize).checked_sub(1)?)?;
        (line.len() <= Source::MAX_TEXT_BYTES).then(|| line.clone())
    }
}
