//! Finds `vk_layer_settings.txt` as Khronos's layers do, so that stacked layers read one file.

use std::env;
use std::path::{Path, PathBuf};

use spv_instrument_layer_api::settings::IGNORE_FILE_VARIABLE;
use spv_instrument_report::Notice;

const NAME: &str = "vk_layer_settings.txt";
const VARIABLE: &str = "VK_LAYER_SETTINGS_PATH";

/// vkconfig's file, else the one that the variable names, else the working folder's.
pub fn find(complaints: &mut Vec<Notice>) -> Option<PathBuf> {
    if env::var_os(IGNORE_FILE_VARIABLE).is_some() {
        return None;
    }
    let named = env::var_os(VARIABLE)
        .map(PathBuf::from)
        .filter(|place| place.exists());
    let named = named.map(|place| {
        if place.is_dir() {
            place.join(NAME)
        } else {
            place
        }
    });
    let Some(chosen) = of_vkconfig() else {
        return named.or(Some(NAME.into()));
    };
    let real = |file: &Path| file.canonicalize().ok();
    if named.is_some_and(|named| real(&named) != real(&chosen)) {
        let chosen = chosen.display();
        complaints.push(Notice::new(format!(
            "{VARIABLE} is ignored, as vkconfig's {chosen} comes first"
        )));
    }
    Some(chosen)
}

#[cfg(windows)]
fn of_vkconfig() -> Option<PathBuf> {
    spv_instrument_windows::FileList::SETTINGS
        .files()
        .into_iter()
        .next()
}

#[cfg(not(windows))]
fn of_vkconfig() -> Option<PathBuf> {
    let file = spv_instrument_layer_api::user_vulkan_folder()?
        .join("settings.d")
        .join(NAME);
    file.is_file().then_some(file)
}
