//! Where settings come from: the environment, then `vk_layer_settings.txt`, then the application.

use std::{env, ffi::c_void, fmt::Display, fs, path::PathBuf, str::FromStr};

use ash::vk::{self, LayerSettingTypeEXT as Type, TaggedStructure};
use spv_instrument_layer_api::{
    LAYER_NAME,
    settings::{self, Kind, Setting},
};
use spv_instrument_report::Notice;

use spv_instrument_checker::ffi::{array, chain, text};

const FILE_PREFIX: &str = "spv_instrument.";

/// The text of each setting that was given, and what was wrong with any.
pub struct Sources {
    /// Keys and values, of which the first with a key counts.
    given: Vec<(String, String)>,
    /// How many of them come from the environment.
    explicit: usize,
    /// The file that gave any of them.
    pub file: Option<PathBuf>,
    pub complaints: Vec<Notice>,
}

impl Sources {
    /// # Safety
    /// `chain` is the valid `pNext` of a `VkInstanceCreateInfo`.
    pub unsafe fn gather(chain: *const c_void) -> Self {
        let from_environment = settings::ALL.iter().filter_map(|setting| {
            let value = env::var(setting.variable())
                .ok()
                .filter(|value| !value.is_empty())?;
            Some((setting.key.to_owned(), value))
        });
        let mut given: Vec<_> = from_environment.collect();
        let explicit = given.len();
        let (mut file, mut complaints) = (None, Vec::new());
        if let Some(path) = super::file::find(&mut complaints)
            && let Ok(bytes) = fs::read(&path)
        {
            given.extend(parse_file(&String::from_utf8_lossy(&bytes)));
            file = std::path::absolute(path)
                .ok()
                .filter(|_| given.len() > explicit);
        }
        // SAFETY: the chain is that of the instance.
        given.extend(unsafe { from_application(chain) });

        let is_known = |key: &str| settings::ALL.iter().any(|setting| setting.key == key);
        let unknown = given.iter().filter(|(key, _)| !is_known(key));
        complaints
            .extend(unknown.map(|(key, _)| Notice::new(format!("there is no setting `{key}`"))));
        Self {
            complaints,
            given,
            explicit,
            file,
        }
    }

    /// The setting's value in the environment, where `exec` puts its options.
    pub fn explicit<T: FromStr>(&self, setting: Setting) -> Option<T> {
        let (_, value) = self.given[..self.explicit]
            .iter()
            .find(|(key, _)| key == setting.key)?;
        value.parse().ok()
    }

    /// The setting's value, unless it is absent, empty or wrong.
    pub fn value<T: FromStr<Err: Display>>(&mut self, setting: Setting) -> Option<T> {
        let (key, value) = self.given.iter().find(|(key, _)| key == setting.key)?;
        let parsed = match setting.kind {
            _ if value.is_empty() => return None,
            Kind::Choice(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => {
                Err(format!("expected {}", words.join(" or ")))
            }
            _ => value.parse().map_err(|error: T::Err| error.to_string()),
        };
        let complain = |error: &String| {
            let message = format!("the setting {key} = {value} is ignored: {error}");
            self.complaints.push(Notice::new(message));
        };
        parsed.inspect_err(complain).ok()
    }
}

/// Later lines come first, as they override earlier ones.
fn parse_file(text: &str) -> impl Iterator<Item = (String, String)> {
    let lines = text.trim_start_matches('\u{feff}').lines().rev();
    lines.filter_map(|line| {
        let (key, value) = line.split('#').next()?.split_once('=')?;
        let key = key.trim().to_ascii_lowercase();
        Some((
            key.strip_prefix(FILE_PREFIX)?.to_owned(),
            value.trim().to_owned(),
        ))
    })
}

/// # Safety
/// As for [`Sources::gather`].
unsafe fn from_application(chain: *const c_void) -> Vec<(String, String)> {
    type Info = vk::LayerSettingsCreateInfoEXT<'static>;
    // SAFETY: the chain is valid, and the tag tells the type. A chain may hold several.
    unsafe {
        let infos = chain::walk(chain).filter(|&node| (*node).s_type == Info::STRUCTURE_TYPE);
        let infos = infos.map(|node| &*node.cast::<Info>());
        infos
            .flat_map(|info| array(info.p_settings, info.setting_count))
            .filter(|setting| text(setting.p_layer_name) == LAYER_NAME)
            .map(|setting| {
                (
                    text(setting.p_setting_name).into(),
                    values(setting).join(","),
                )
            })
            .collect()
    }
}

/// # Safety
/// `setting` is valid.
unsafe fn values(setting: &vk::LayerSettingEXT<'_>) -> Vec<String> {
    fn show<T: ToString>(values: &[T]) -> Vec<String> {
        values.iter().map(T::to_string).collect()
    }
    let (first, count) = (setting.p_values, setting.value_count);
    // SAFETY: the values have the type that the setting gives.
    unsafe {
        match setting.ty {
            Type::BOOL32 | Type::UINT32 => show::<u32>(array(first.cast(), count)),
            Type::INT32 => show::<i32>(array(first.cast(), count)),
            Type::UINT64 => show::<u64>(array(first.cast(), count)),
            Type::INT64 => show::<i64>(array(first.cast(), count)),
            Type::FLOAT32 => show::<f32>(array(first.cast(), count)),
            Type::FLOAT64 => show::<f64>(array(first.cast(), count)),
            Type::STRING => array(first.cast(), count)
                .iter()
                .map(|&value| text(value).into())
                .collect(),
            _ => Vec::new(),
        }
    }
}
