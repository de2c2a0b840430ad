//! `spv-instrument decode`: turns a dumped results buffer into findings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use spv_instrument_harness::MAX_MANIFEST_BYTES;
use spv_instrument_report::{
    Decoded, Line, Manifest, ModuleId, Severity, Summary, Temporaries, decode,
};

use crate::files;
use crate::flags::{CoverageFlags, OutputFlags, VerdictFlags};
use crate::report::ReportFlags;
use crate::sink::Stream;
use crate::wording::count;
use crate::{outputs, wildcards};

const MAX_RESULTS_BYTES: usize = 512 << 20;

/// Print the findings in a results buffer that any host dumped
#[derive(clap::Args)]
pub struct Args {
    /// The buffer's bytes, or `-` for standard input
    results: PathBuf,
    /// The manifest of each module that ran
    #[arg(value_name = "MANIFEST", required = true)]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    coverage: CoverageFlags,
    #[command(flatten)]
    verdict: VerdictFlags,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.manifests = wildcards::expand(&args.manifests)?;
    let inputs = args.manifests.iter().chain([&args.results]).cloned();
    outputs::check(&[args.output.file(), args.coverage.file()], inputs)?;
    let manifests = args.manifests.iter().map(|path| load_manifest(path));
    let manifests: HashMap<ModuleId, Manifest> = manifests.collect::<Result<_>>()?;
    let decoded = files::load(&args.results, MAX_RESULTS_BYTES, |bytes| {
        let words: Vec<u32> = bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect();
        Ok(decode(&words, |module| manifests.get(&module.id))?)
    })?;
    let Decoded {
        mut findings,
        mut coverage,
        notices,
        unknown_modules,
        ..
    } = decoded;
    Temporaries::default().filter(&mut findings);
    for manifest in manifests.values() {
        coverage.add(manifest, &[]);
    }

    let errors = findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .count();
    let summary = Summary::new(format!(
        "{}, {}",
        count(findings.len(), "finding"),
        count(errors, "error")
    ))
    .with("findings", findings.len())
    .with("errors", errors);
    let mut report = ReportFlags::plain(args.output, args.verdict)
        .open(Stream::Stdout, &files::input_name(&args.results))?;
    for line in findings
        .into_iter()
        .map(Line::from)
        .chain(notices.into_iter().map(Line::from))
    {
        report.line(line)?;
    }
    let unknown: Vec<String> = unknown_modules
        .iter()
        .map(|id| format!("{:08x}", id.0))
        .collect();
    ensure!(
        unknown.is_empty(),
        "{}: no manifest given matches {} that ran; give those whose hash ends in {}",
        files::input_name(&args.results),
        count(unknown.len(), "module"),
        unknown.join(", ")
    );
    args.coverage.write(&coverage)?;
    Ok(report
        .finish(coverage.summarise(summary), &coverage)?
        .into())
}

fn load_manifest(path: &Path) -> Result<(ModuleId, Manifest)> {
    files::load(path, MAX_MANIFEST_BYTES, |bytes| {
        let text = String::from_utf8(bytes)
            .ok()
            .context("not a manifest: it is not UTF-8 text")?;
        let manifest = Manifest::from_json(&text)?;
        Ok((manifest.hash.id(), manifest))
    })
}
