//! What the user hears of a module once it is instrumented.

use std::{fs, io, path::Path, sync::LazyLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use spv_instrument_layer_api::Report;
use spv_instrument_report::{Check, Manifest, ModuleHash, Notice};

/// The files are named by the hash that findings give. Pipelines can give one module several
/// instrumented forms, and each after the first has its own hash in its name too.
pub fn dump(folder: &Path, original: &[u32], form: Option<(&[u32], &Manifest)>) -> io::Result<()> {
    static FIRST_FORMS: LazyLock<Mutex<FxHashMap<ModuleHash, ModuleHash>>> =
        LazyLock::new(Mutex::default);
    let hash = ModuleHash::of(original);
    fs::create_dir_all(folder)?;
    fs::write(
        folder.join(format!("{hash}.original.spv")),
        bytemuck::cast_slice(original),
    )?;
    let Some((words, manifest)) = form else {
        return Ok(());
    };
    let name = match *FIRST_FORMS.lock().entry(hash).or_insert(manifest.hash) == manifest.hash {
        true => format!("{hash}.spv"),
        false => format!("{hash}.{}.spv", manifest.hash),
    };
    fs::write(folder.join(&name), bytemuck::cast_slice(words))?;
    fs::write(folder.join(name + ".json"), manifest.to_json())
}

/// Tells the summary what a module's checks cover.
pub fn report(manifest: &Manifest) -> Report {
    let mut report = Report::default();
    report.counts.skipped = manifest.skipped.len() as u64;
    report.placements.clone_from(&manifest.breakpoints);
    report.coverage.add(manifest, &[]);
    report
}

/// A count is not enough for what the user wrote to be heard, or for a whole shader.
pub fn notices(manifest: &Manifest) -> impl Iterator<Item = Notice> {
    let skipped = manifest.skipped.iter().filter(|skipped| {
        matches!(
            skipped.check,
            Check::Printf | Check::DebugBreak | Check::SharedRace
        )
    });
    skipped.map(|skipped| {
        let place = match &skipped.source {
            _ if skipped.check == Check::SharedRace => format!("shader {}", manifest.shader_hash()),
            Some(source) => source.to_string(),
            None => format!(
                "shader {}, instruction {}",
                manifest.shader_hash(),
                skipped.instruction.number
            ),
        };
        let mut notice = Notice::new(format!("{place} was skipped: {}", skipped.reason));
        notice.check = Some(skipped.check);
        notice
    })
}
