//! What the user hears of a module once it is instrumented.

use std::{fs, io, path::Path};

use spv_instrument_layer_api::Report;
use spv_instrument_report::{Check, Manifest, ModuleHash, Notice};

use super::code::Form;
use crate::device::Device;

/// `form` is `None` where the instrumenter refused `original`.
pub fn announce(device: &Device, original: &[u32], form: Option<&Form>) {
    if let Some(form) = form {
        announce_manifest(device, &form.manifest);
    }
    if let Some(folder) = &device.settings().dump
        && let Err(error) = dump(folder, original, form)
    {
        let message = format!("{}: cannot dump shaders: {error}", folder.display());
        device.reporter().notice(Notice::new(message));
    }
}

/// The files are named by the hash that findings give.
fn dump(folder: &Path, original: &[u32], form: Option<&Form>) -> io::Result<()> {
    let hash = form.map_or_else(|| ModuleHash::of(original), |form| form.manifest.hash);
    let write = |suffix, bytes: &[u8]| fs::write(folder.join(format!("{hash}.{suffix}")), bytes);
    fs::create_dir_all(folder)?;
    write("original.spv", bytemuck::cast_slice(original))?;
    form.map_or(Ok(()), |form| {
        write("spv", bytemuck::cast_slice(&form.words))?;
        write("spv.json", form.manifest.to_json().as_bytes())
    })
}

/// Tells the summary what a module's checks cover.
fn announce_manifest(device: &Device, manifest: &Manifest) {
    let mut report = Report::default();
    report.counts.skipped = manifest.skipped.len() as u64;
    report.placements.clone_from(&manifest.breakpoints);
    report.coverage.add(manifest, &[]);
    device.reporter().deliver(report);

    // A count is not enough for what the user wrote to be heard, or for a whole shader.
    let skipped = manifest.skipped.iter();
    for skipped in skipped.filter(|skipped| {
        matches!(
            skipped.check,
            Check::Printf | Check::DebugBreak | Check::SharedRace
        )
    }) {
        let place = match &skipped.source {
            _ if skipped.check == Check::SharedRace => format!("shader {}", manifest.hash),
            Some(source) => source.to_string(),
            None => format!(
                "shader {}, instruction {}",
                manifest.hash, skipped.instruction.number
            ),
        };
        let mut notice = Notice::new(format!("{place} was skipped: {}", skipped.reason));
        notice.check = Some(skipped.check);
        device.reporter().notice(notice);
    }
}
