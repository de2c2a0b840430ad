//! The report's table of formats.

use std::collections::BTreeMap;

use super::registry::{Element, Registry, tagged};
use super::table;

impl Registry<'_> {
    pub fn formats(&self) -> Option<String> {
        let is_plain = |format: &Element<'_>| {
            let special = ["compressed", "chroma", "blockExtent"];
            !special.iter().any(|name| format.has_attribute(*name))
        };
        let mut rows = BTreeMap::new();
        for format in tagged(self.root, "format").filter(is_plain) {
            let (name, bytes) = (format.attribute("name")?, format.attribute("blockSize")?);
            let short = name.strip_prefix("VK_FORMAT_")?;
            rows.insert(*self.constants.get(name)?, format!("{short:?}, {bytes}"));
        }
        Some(table(
            "The value, name and texel bytes of each uncompressed single-plane format, by value.",
            "FORMATS: &[(u32, &str, u32)]",
            &rows,
        ))
    }
}
