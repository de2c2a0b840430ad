//! The file by which the Vulkan loader and vkconfig know the layer.

use std::{env, path::PathBuf};

use serde_json::{Value, json};

use crate::settings::{self, Kind, Setting};

/// The layer's name.
pub const LAYER_NAME: &str = "VK_LAYER_SPV_instrument";
/// Its library's name, without the platform's prefix and suffix.
pub const LIBRARY_STEM: &str = "VkLayer_SPV_instrument";
/// Its manifest's name.
pub const MANIFEST_FILE: &str = "VkLayer_SPV_instrument.json";

/// Where the loader and vkconfig keep one user's files, on systems other than Windows.
pub fn user_vulkan_folder() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    Some(
        data.or_else(|| Some(env::home_dir()?.join(".local/share")))?
            .join("vulkan"),
    )
}

/// The manifest's text. `library` is absolute, or relative to the manifest with a separator in it.
pub fn manifest(library: &str) -> String {
    let settings: Vec<_> = settings::ALL.iter().map(describe).collect();
    let manifest = json!({
        "file_format_version": "1.2.0",
        "layer": {
            "name": LAYER_NAME,
            "type": "GLOBAL",
            "library_path": library,
            "api_version": "1.4.341",
            "implementation_version": "1",
            "description": "A sanitizer and debugger for shaders",
            "instance_extensions": [{ "name": "VK_EXT_layer_settings", "spec_version": "2" }],
            "features": { "settings": settings },
        },
    });
    format!("{manifest:#}\n")
}

fn describe(setting: &Setting) -> Value {
    let text = || Value::from(setting.default);
    let literal = || setting.default.parse().unwrap_or_default();
    let (ty, default) = match setting.kind {
        Kind::Switch => ("BOOL", literal()),
        Kind::Bytes | Kind::Number => ("INT", literal()),
        Kind::Text | Kind::Pattern => ("STRING", text()),
        Kind::Choice(_) => ("ENUM", text()),
        Kind::File => ("SAVE_FILE", text()),
        Kind::Folder => ("SAVE_FOLDER", text()),
    };
    let mut described = json!({
        "key": setting.key,
        "env": setting.variable(),
        "label": setting.flag(),
        "description": setting.help,
        "type": ty,
        "default": default,
    });
    if let Kind::Choice(words) = setting.kind {
        let flag = |word| json!({ "key": word, "label": word, "description": word });
        described["flags"] = words.iter().map(flag).collect();
    }
    described
}
