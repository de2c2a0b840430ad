//! The features and extensions that a scenario needs.

use super::features_generated::{PROVIDERS, SPIRV};

/// What a scenario needs of the device. Each need is met by any one of some names.
#[derive(Debug, Default)]
pub(crate) struct Needs(pub(super) Vec<Vec<String>>);

impl Needs {
    pub fn add(&mut self, name: &str) {
        self.0.push(vec![name.to_owned()]);
    }

    pub fn add_if(&mut self, condition: bool, name: &str) {
        if condition {
            self.add(name);
        }
    }

    /// Adds the needs of the SPIR-V extensions and capabilities that `is_used` accepts.
    pub fn add_spirv(&mut self, is_used: impl Fn(&str) -> bool) {
        let rows = SPIRV
            .iter()
            .filter(|(name, alternatives)| !alternatives.is_empty() && is_used(name));
        self.0.extend(
            rows.map(|(_, alternatives)| {
                alternatives.iter().map(|name| (*name).to_owned()).collect()
            }),
        );
    }

    /// Whether `name` can be a feature or an extension at all.
    pub fn is_known(name: &str) -> bool {
        name.starts_with("VK_")
            || PROVIDERS
                .iter()
                .any(|provider| provider.features.contains(&name))
    }
}
