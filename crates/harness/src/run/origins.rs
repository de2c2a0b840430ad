//! Finds the source files that a module names, which are relative to where its compiler ran.

use std::collections::BTreeSet;
use std::path::Path;

use spv_instrument_report::Manifest;

use crate::Outcome;
use crate::paths::tidy;

/// Adds the sources of the shader that a scenario in `folder` calls `shader`.
pub(crate) fn record(
    manifest: &Manifest,
    shader: &str,
    folder: &Path,
    with_texts: bool,
    outcome: &mut Outcome,
) {
    let shader = tidy(folder.join(shader));
    let at_sites = manifest
        .sites
        .iter()
        .filter_map(|site| site.source.as_ref());
    let counted = manifest
        .coverage
        .iter()
        .flat_map(|function| &function.lines)
        .map(|(source, _)| source);
    let names: BTreeSet<&str> = at_sites
        .chain(counted)
        .map(|source| &*source.file)
        .collect();
    for name in names {
        let folders = [shader.parent().unwrap_or(folder), folder]
            .into_iter()
            .filter(|_| Path::new(name) != shader);
        let found = folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file());
        let path = tidy(found.unwrap_or_else(|| name.into()))
            .display()
            .to_string();
        if let Some(embedded) = manifest
            .sources
            .iter()
            .find(|source| with_texts && *source.file == *name)
        {
            outcome.texts.insert(path.clone(), embedded.text.clone());
        }
        outcome.paths.insert(name.to_owned(), path);
    }
}
