//! The features and extensions that a scenario needs.

use super::features_generated::{EXTENSIONS, PROVIDERS, SPIRV};

/// What a scenario needs of the device. Each need is met by any one of some names.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    pub(super) alternatives: Vec<Vec<String>>,
    /// The robustness features to turn on, which are otherwise left off.
    pub(super) robustness: Vec<&'static str>,
}

impl Needs {
    pub fn add(&mut self, name: &str) {
        self.alternatives.push(vec![name.to_owned()]);
    }

    pub fn add_if(&mut self, condition: bool, name: &str) {
        if condition {
            self.add(name);
        }
    }

    /// Each comes in its second version too, where the device has that.
    pub fn add_robustness(
        &mut self,
        robust: crate::scenario::Robust,
        support: &super::features::Support,
    ) {
        let versions = [
            (
                robust.buffers,
                ["robustBufferAccess", "robustBufferAccess2"],
            ),
            (robust.images, ["robustImageAccess", "robustImageAccess2"]),
        ];
        for (_, [first, second]) in versions.into_iter().filter(|&(is_wanted, _)| is_wanted) {
            for name in [first]
                .into_iter()
                .chain(support.has(second).then_some(second))
            {
                self.add(name);
                self.robustness.push(name);
            }
        }
    }

    /// Adds the needs of the SPIR-V extensions and capabilities that `is_used` accepts.
    pub fn add_spirv(&mut self, is_used: impl Fn(&str) -> bool) {
        let rows = SPIRV
            .iter()
            .filter(|(name, alternatives)| !alternatives.is_empty() && is_used(name));
        self.alternatives.extend(
            rows.map(|(_, alternatives)| {
                alternatives.iter().map(|name| (*name).to_owned()).collect()
            }),
        );
    }

    /// The feature or extension whose name is most like `name`, which is `name` itself if it is one.
    pub fn nearest(name: &str) -> &'static str {
        let spirv = SPIRV.iter().flat_map(|(_, providers)| *providers);
        let features = PROVIDERS.iter().flat_map(|provider| provider.features);
        let known = EXTENSIONS.iter().chain(features).chain(spirv);
        // No real name is longer, and the distance takes time in proportion.
        let typed: String = name.to_lowercase().chars().take(100).collect();
        let distance = |known: &&&str| strsim::damerau_levenshtein(&typed, &known.to_lowercase());
        let exact = known.clone().find(|known| **known == name);
        exact
            .or_else(|| known.min_by_key(distance))
            .copied()
            .unwrap_or_default()
    }
}
