//! The report's table of formats.

use std::collections::BTreeMap;

use super::registry::{Element, Registry, tagged};
use super::{HEADER, table};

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
        let plain = table(
            "The value, name and texel bytes of each uncompressed single-plane format, by value.",
            "FORMATS: &[(u32, &str, u32)]",
            &rows,
        );
        Some(
            plain
                + &self.compressed_formats()?.replace(HEADER, "\n")
                + &self.planar_formats()?.replace(HEADER, "\n"),
        )
    }

    fn compressed_formats(&self) -> Option<String> {
        let mut rows = BTreeMap::new();
        for format in
            tagged(self.root, "format").filter(|format| format.has_attribute("compressed"))
        {
            let (name, bytes) = (format.attribute("name")?, format.attribute("blockSize")?);
            if let Some(extent) = format.attribute("blockExtent")?.strip_suffix(",1") {
                let (short, extent) = (name.strip_prefix("VK_FORMAT_")?, extent.replace(',', ", "));
                rows.insert(
                    *self.constants.get(name)?,
                    format!("{short:?}, {bytes}, [{extent}]"),
                );
            }
        }
        Some(table(
            "The value, name, block bytes and block size of each compressed format.",
            "COMPRESSED: &[(u32, &str, u32, [u32; 2])]",
            &rows,
        ))
    }

    fn planar_formats(&self) -> Option<String> {
        let mut rows = BTreeMap::new();
        for format in tagged(self.root, "format") {
            let describe = |plane: Element<'_>| {
                let (width, height) = (
                    plane.attribute("widthDivisor")?,
                    plane.attribute("heightDivisor")?,
                );
                Some(format!(
                    "({}, [{width}, {height}])",
                    self.constants.get(plane.attribute("compatible")?)?
                ))
            };
            let planes: Vec<_> = tagged(format, "plane")
                .map(describe)
                .collect::<Option<_>>()?;
            if !planes.is_empty() {
                rows.insert(
                    *self.constants.get(format.attribute("name")?)?,
                    format!("&[{}]", planes.join(", ")),
                );
            }
        }
        Some(table(
            "The planes of each format that has several.",
            "PLANAR: &[(u32, &[crate::format::Plane])]",
            &rows,
        ))
    }
}
