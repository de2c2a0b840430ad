//! spirv-val, with its verdicts cached by content: it takes most of a corpus run's time.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::setup::Stack;
use crate::{cache, process};

/// Each Vulkan environment with the newest SPIR-V minor version that it takes.
const ENVIRONMENTS: [(&str, u8); 6] = [
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
];

/// The flags of one spirv-val run.
#[derive(Clone, Copy)]
pub struct Rules {
    environment: &'static str,
    scalar_layout: bool,
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--target-env {}", self.environment)?;
        if self.scalar_layout {
            f.write_str(" --scalar-block-layout --workgroup-scalar-block-layout")?;
        }
        Ok(())
    }
}

pub struct Validator {
    stack: Stack,
    version: String,
    /// The first line of the complaint, or nothing, by the hash of the version, flags and module.
    verdicts: HashMap<String, String>,
    log: File,
}

impl Validator {
    pub fn new(stack: Stack) -> Result<Self> {
        let version = version(&stack, "spirv-val")?;
        println!("validating with {version}");
        let path = cache::dir()?.join("verdicts.tsv");
        let log = File::options().create(true).append(true).open(&path)?;
        let verdicts = (fs::read_to_string(&path)?.lines())
            .filter_map(|line| line.split_once('\t'))
            .map(|(key, complaint)| (key.to_owned(), complaint.to_owned()))
            .collect();
        Ok(Self {
            stack,
            version,
            verdicts,
            log,
        })
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// The oldest environment, with the standard layouts if possible, under which `file` is valid.
    pub fn strictest_rules(&self, file: &Path) -> Result<Option<Rules>> {
        let bytes = read(file)?;
        let minor_version = match bytes[..] {
            [0x03, 0x02, 0x23, 0x07, _, minor, ..] | [0x07, 0x23, 0x02, 0x03, _, _, minor, ..] => {
                minor
            }
            _ => return Ok(None),
        };
        for (environment, _) in ENVIRONMENTS
            .into_iter()
            .filter(|(_, most)| minor_version <= *most)
        {
            for scalar_layout in [false, true] {
                let rules = Rules {
                    environment,
                    scalar_layout,
                };
                if self.judge(file, &bytes, rules)?.is_none() {
                    return Ok(Some(rules));
                }
            }
        }
        Ok(None)
    }

    /// The first line of what spirv-val has against `file`, if anything.
    pub fn complaint(&self, file: &Path, rules: Rules) -> Result<Option<String>> {
        self.judge(file, &read(file)?, rules)
    }

    fn judge(&self, file: &Path, bytes: &[u8], rules: Rules) -> Result<Option<String>> {
        let flags = rules.to_string();
        let seed = xxh3_64(format!("{} {flags}", self.version).as_bytes());
        let key = format!("{:032x}", xxh3_128_with_seed(bytes, seed));
        if let Some(complaint) = self.verdicts.get(&key) {
            return Ok(Some(complaint.clone()).filter(|complaint| !complaint.is_empty()));
        }
        let output = self
            .stack
            .command("spirv-val")?
            .args(flags.split(' '))
            .arg(file)
            .output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let complaint = (!output.status.success()).then(|| {
            let first = stderr.lines().find(|line| line.starts_with("error"));
            first.map_or_else(
                || format!("spirv-val ended with {}", output.status),
                str::to_owned,
            )
        });
        // A signal is no verdict. One write per line keeps concurrent runs' lines whole.
        if output.status.code().is_some() {
            let line = format!("{key}\t{}\n", complaint.as_deref().unwrap_or_default());
            (&self.log).write_all(line.as_bytes())?;
        }
        Ok(complaint)
    }
}

/// The first line that `tool --version` prints.
pub fn version(stack: &Stack, tool: &str) -> Result<String> {
    let text = process::capture(stack.command(tool)?.arg("--version"))?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}
