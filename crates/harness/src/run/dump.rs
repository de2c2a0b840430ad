//! Writes a step's results and manifests for `spv-instrument decode`.

use std::fs;
use std::path::Path;

use spv_instrument_checker::Dump;

use crate::error::{Result, Stop};
use crate::gpu::Numbered;

pub(super) fn write(
    folder: &Path,
    scenario: &Path,
    batch: &[Numbered<'_>],
    Dump { words, manifests }: &Dump,
) -> Result<()> {
    let write = |name: String, bytes: &[u8]| {
        let path = folder.join(name);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, bytes))
            .map_err(|error| Stop::Failed(format!("cannot write {}: {error}", path.display())))
    };
    let step = batch.first().map_or(0, |first| first.index);
    let stem = scenario.file_stem().unwrap_or_default().display();
    write(format!("{stem}.{step}.bin"), bytemuck::cast_slice(words))?;
    for manifest in manifests {
        let mut manifest = (**manifest).clone();
        let mut previews = batch.iter().flat_map(|each| each.planned.manifests());
        let preview = previews.find(|preview| preview.shader_hash() == manifest.shader_hash());
        manifest.name = preview.and_then(|preview| preview.name.clone());
        // The first name is the hash that findings give. Other steps may instrument the module
        // differently and replace that file, but never the second.
        for hash in [manifest.shader_hash(), manifest.hash] {
            write(format!("{hash}.json"), manifest.to_json().as_bytes())?;
        }
    }
    Ok(())
}
