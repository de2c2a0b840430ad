//! Keeps reports from replacing the user's files.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use same_file::Handle;
use spv_instrument_layer_api::{read_shader_source, user_file};

use crate::files::{self, is_stream};

/// A file that a command will write, with the flag that names it.
pub type Output<'a> = (&'static str, Option<&'a Path>);

/// Refuses an output that is one of `inputs`, another output, or a scenario, a shader or a program.
/// Call it before anything is written. `inputs` is read only if an output exists.
pub fn check(outputs: &[Output<'_>], inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let named = outputs
        .iter()
        .filter_map(|&(flag, path)| Some((flag, path?)));
    let outputs: Vec<_> = named.filter(|(_, path)| !is_stream(path)).collect();
    let mut existing = Vec::new();
    for (index, &(flag, path)) in outputs.iter().enumerate() {
        let name = path.display();
        if let Some((other, _)) = outputs[..index]
            .iter()
            .find(|(_, other)| files::same_file(path, other))
        {
            bail!("{name}: {other} and {flag} each need a file of their own");
        } else if let Some(what) = user_file(path) {
            bail!("{name}: {flag} would replace this file, which is {what}; name a new file");
        }
        existing.extend(
            Handle::from_path(path)
                .ok()
                .map(|handle| (flag, path, handle)),
        );
    }
    if existing.is_empty() {
        return Ok(());
    }
    for input in inputs.into_iter().filter(|input| input.is_file()) {
        let input = Handle::from_path(input).ok();
        for (flag, path, handle) in &existing {
            ensure!(
                input.as_ref() != Some(handle),
                "{}: {flag} would replace this file, which is an input of this run; name a new file",
                path.display()
            );
        }
    }
    Ok(())
}

/// The files that a program's command line may name, except earlier reports.
pub fn inputs_of_program(words: &[OsString]) -> impl Iterator<Item = PathBuf> {
    let values = words
        .iter()
        .filter_map(|word| Some(word.to_str()?.split_once('=')?.1.into()));
    let is_report = |path: &Path| {
        let text = read_text(path);
        text.is_some_and(|text| {
            text.is_empty() || text.starts_with("{\"kind\":") || text.contains("\nverdict: ")
        })
    };
    let paths = words.iter().map(PathBuf::from).chain(values);
    paths.filter(move |path| path.is_file() && !is_report(path))
}

/// A scenario, each file that a string in it names, their manifests, and what its shaders include.
pub fn inputs_of_scenario(scenario: &Path) -> HashSet<PathBuf> {
    let table =
        read_text(scenario).and_then(|text| text.trim_start_matches('\u{feff}').parse().ok());
    let (mut values, mut names) = (
        Vec::from_iter(table.map(toml::Value::Table)),
        HashSet::new(),
    );
    while let Some(value) = values.pop() {
        match value {
            toml::Value::String(name) => names.extend([format!("{name}.json"), name]),
            toml::Value::Array(items) => values.extend(items),
            toml::Value::Table(table) => values.extend(table.into_iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    let mut open: Vec<_> = names
        .iter()
        .filter_map(|name| beside(scenario, name))
        .collect();
    let mut inputs = HashSet::from([scenario.to_owned()]);
    while let Some(path) = open.pop() {
        if inputs.insert(path.clone()) {
            let source = read_shader_source(&path).unwrap_or_default();
            let includes = source.lines().filter(|line| line.contains("include"));
            open.extend(
                includes.filter_map(|line| beside(&path, line.split(['"', '<', '>']).nth(1)?)),
            );
        }
    }
    inputs
}

fn beside(file: &Path, name: &str) -> Option<PathBuf> {
    file.parent()?
        .join(name.replace('\\', "/"))
        .canonicalize()
        .ok()
}

fn read_text(path: &Path) -> Option<String> {
    const MAX_BYTES: usize = 16 << 20;
    path.is_file()
        .then(|| files::load(path, MAX_BYTES, |bytes| Ok(String::from_utf8(bytes)?)).ok())?
}
