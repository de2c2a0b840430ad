//! Writes a step's results and manifests for `spv-instrument decode`.

use std::fs;
use std::path::Path;

use crate::error::{Result, Stop};
use crate::plan::Program;

pub(super) fn write(
    folder: &Path,
    scenario: &Path,
    step: u32,
    words: &[u32],
    program: &Program,
) -> Result<()> {
    if words.is_empty() {
        return Ok(());
    }
    let write = |name: String, bytes: &[u8]| {
        let path = folder.join(name);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, bytes))
            .map_err(|error| Stop::Failed(format!("cannot write {}: {error}", path.display())))
    };
    let stem = scenario.file_stem().unwrap_or_default().display();
    write(format!("{stem}.{step}.bin"), bytemuck::cast_slice(words))?;
    for module in program.shaders.iter().flat_map(|shader| &shader.module) {
        let manifest = module.manifest();
        // The first name is the hash that findings give. Other steps may instrument the module
        // differently and replace that file, but never the second.
        for hash in [manifest.shader_hash(), manifest.hash] {
            write(format!("{hash}.json"), manifest.to_json().as_bytes())?;
        }
    }
    Ok(())
}
