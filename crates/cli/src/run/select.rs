//! Which scenario files a run takes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::wildcards;

/// Which scenarios to run.
#[derive(Clone, clap::Args)]
#[command(about = None)]
pub struct Selection {
    /// Scenario files, and folders to search for them
    #[arg(required = true, value_name = "SCENARIO.toml|DIR")]
    paths: Vec<PathBuf>,
    /// Run only scenarios whose path contains this text; repeatable
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Leave out scenarios whose path contains this text; repeatable
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,
    /// Run the Ith of N equal parts, from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

#[derive(Clone, Copy)]
struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, count)| number.trim().parse().ok().zip(count.trim().parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 1/4")
    }
}

pub struct Selected {
    pub files: Vec<PathBuf>,
    pub filtered_out: usize,
}

impl Selected {
    /// Dumps are named after their scenario's file alone, so one could replace another.
    pub fn check_names_differ(&self) -> Result<()> {
        let mut seen = HashMap::new();
        for file in &self.files {
            if let Some(other) = seen.insert(file.file_stem(), file) {
                let (other, file) = (other.display(), file.display());
                bail!(
                    "--dump-results would give {other} and {file} the same files; run them apart"
                );
            }
        }
        Ok(())
    }
}

impl Selection {
    /// Folders are searched in name order, so that each shard is the same on every machine.
    pub fn select<'a>(&self, suppressions: impl Iterator<Item = &'a Path>) -> Result<Selected> {
        let suppressions: Vec<_> = suppressions
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let mut files = Vec::new();
        for path in &wildcards::expand(&self.paths)? {
            let metadata = path
                .metadata()
                .with_context(|| format!("{}: cannot read", path.display()))?;
            if metadata.is_dir() {
                files.extend(search(path, &suppressions)?);
            } else {
                files.push(path.clone());
            }
        }
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
        let found = files.len();
        files.retain(|file| self.accepts(file));
        ensure!(
            !files.is_empty(),
            "the filters leave none of the {found} scenario(s)"
        );
        if let Some(Shard { number, count }) = self.shard {
            files = files.into_iter().skip(number - 1).step_by(count).collect();
        }
        Ok(Selected {
            filtered_out: found - files.len(),
            files,
        })
    }

    fn accepts(&self, file: &Path) -> bool {
        let name = file.to_string_lossy().replace('\\', "/");
        let is_in_name = |text: &String| name.contains(&text.replace('\\', "/"));
        (self.filter.is_empty() || self.filter.iter().any(is_in_name))
            && !self.exclude.iter().any(is_in_name)
    }
}

fn search(folder: &Path, suppressions: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_scenario = |path: &Path| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let is_other_toml = name == "cargo.toml" || name.ends_with("suppressions.toml");
        let is_in_use = || {
            path.canonicalize()
                .is_ok_and(|path| suppressions.contains(&path))
        };
        name.ends_with(".toml") && !is_other_toml && !is_in_use()
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_scenario(entry.path()) => {
                let path = entry.path();
                files.push(path.strip_prefix(".").unwrap_or(path).to_owned());
            }
            Ok(_) => {}
            // A link back up the tree, or a broken one by another name, hides no scenario.
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                if let Some(cause) = error
                    .io_error()
                    .filter(|_| is_scenario(path) || path.is_dir())
                {
                    bail!("{}: cannot read: {cause}", path.display());
                }
            }
        }
    }
    let imported: HashSet<_> = files
        .iter()
        .flat_map(|file| spv_instrument_harness::imports(file))
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    files.retain(|file| {
        file.canonicalize()
            .ok()
            .is_none_or(|path| !imported.contains(&path))
    });
    ensure!(
        !files.is_empty(),
        "{}: there is no scenario (.toml file) in this folder",
        folder.display()
    );
    Ok(files)
}
