//! One function per kind of input. Each panics on a fault, and says whether the input was accepted.

mod fire;
mod module;
mod printf;

use std::path::Path;
use std::sync::LazyLock;

pub use module::{OPTIONS_WORD, module};
pub use printf::printf;
use spv_instrument_report::{Line, Manifest, Pending, decode};

use super::mutate::to_words;

/// A results buffer, decoded with the manifests of the format-1 fixtures.
pub fn results(bytes: &[u8]) -> bool {
    static MANIFESTS: LazyLock<[Manifest; 2]> = LazyLock::new(|| {
        [
            include_str!("../../../tests/data/format-1/faults.comp.spv.json"),
            include_str!("../../../tests/data/format-1/quad.vert.spv.json"),
        ]
        .map(|text| Manifest::from_json(text).unwrap())
    });
    let manifest_of = |id| MANIFESTS.iter().find(|manifest| manifest.hash.id() == id);
    let decoded = decode(&to_words(bytes), |module| manifest_of(module.id));
    decoded.map(fire::render).is_ok()
}

/// A manifest's text, which then explains a buffer in which its sites have fired.
pub fn manifest(bytes: &[u8]) -> bool {
    let Ok(manifest) = Manifest::from_json(&String::from_utf8_lossy(bytes)) else {
        return false;
    };
    Manifest::from_json(&manifest.to_json()).expect("a manifest that was read can be read again");
    let specs: Vec<_> = manifest
        .breakpoints
        .iter()
        .map(|it| it.spec.clone())
        .collect();
    let mut pending = Pending::new(&specs);
    pending.resolve(&manifest);
    pending.to_string();
    fire::render(fire::sites(&manifest, bytes.len() as u64));
    true
}

/// A scenario's text, as far as that needs no compiler and no device.
pub fn scenario(bytes: &[u8]) -> bool {
    // Without a slash, no `file` can name anything outside the folder, which does not exist.
    let text = String::from_utf8_lossy(bytes).replace(['/', '\\'], "_");
    let mistake = spv_instrument_harness::first_mistake(Path::new("absent/fuzz.toml"), text);
    mistake.map(|it| Line::from(it).to_text(false)).is_none()
}
