//! Expands `*` and `?` in lists of files, since no shell does on Windows.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glob::MatchOptions;

/// Replaces each pattern with the files that it matches, in name order. There must be some.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let expanded: Result<Vec<_>> = paths
        .iter()
        .map(|path| matches(path).with_context(|| path.display().to_string()))
        .collect();
    Ok(expanded?.concat())
}

fn matches(path: &Path) -> Result<Vec<PathBuf>> {
    // The prefix of a long path on Windows has a question mark of its own.
    let is_pattern = |text: &&str| text.trim_start_matches(r"\\?\").contains(['*', '?']);
    let Some(pattern) = path.to_str().filter(is_pattern).filter(|_| !path.exists()) else {
        return Ok(vec![path.to_owned()]);
    };
    let options = MatchOptions {
        case_sensitive: !cfg!(windows),
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    // Brackets are ordinary characters in Windows's patterns.
    let found = glob::glob_with(&pattern.replace('[', "[[]"), options)?;
    let found: Vec<_> = found.collect::<Result<_, _>>()?;
    ensure!(!found.is_empty(), "no file matches this pattern");
    Ok(found)
}
