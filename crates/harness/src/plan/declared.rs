//! The descriptors that a pipeline's shaders declare between them.

use std::collections::BTreeMap;

use ash::vk;
use spv_instrument_ir::spirv::ImageFormat;
use spv_instrument_ir::{self as ir, ResourceKind};
use spv_instrument_report::{Format, Stage};

use crate::error::{Place, Result, ensure};
use crate::scalar::{Class, class_of};
use crate::stages;

/// What all the variables at one set and binding come to.
pub(crate) struct Declared {
    pub resource: ir::Resource,
    /// What kind of number its texels are read as.
    pub class: Option<Class>,
    /// The other types of image as which its variables take it. A descriptor need suit only one.
    pub aliases: Vec<Self>,
    pub stages: vk::ShaderStageFlags,
    shader: String,
}

impl Declared {
    /// Gathers the resources of `shaders`, each given with its name, stage and module.
    pub fn gather<'a>(
        shaders: impl Iterator<Item = (&'a str, Stage, &'a ir::Module, &'a ir::Interface)>,
        place: Place,
    ) -> Result<Vec<Self>> {
        let mut all = BTreeMap::new();
        for (name, stage, module, interface) in shaders {
            let stage = stages::names(stage).flag;
            for resource in &interface.resources {
                let class = resource
                    .image
                    .and_then(|image| module.components(image.sampled_type))
                    .map(|(scalar, _)| class_of(scalar));
                let new = || Self {
                    resource: resource.clone(),
                    class,
                    aliases: Vec::new(),
                    stages: stage,
                    shader: name.to_owned(),
                };
                let known = all
                    .entry((resource.set, resource.binding))
                    .or_insert_with(new);
                known.stages |= stage;
                known.class = known.class.or(class);
                let is_new = known
                    .variants()
                    .all(|known| known.resource.image != resource.image);
                if is_new && known.resource.image.is_some() && resource.image.is_some() {
                    known.aliases.push(new());
                }
                known.merge(resource, place)?;
            }
        }
        Ok(all.into_values().collect())
    }

    /// Each way in which the shaders take its descriptors.
    pub fn variants(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.aliases)
    }

    fn merge(&mut self, other: &ir::Resource, place: Place) -> Result<()> {
        use ResourceKind::{CombinedImageSampler, SampledImage, Sampler};
        let both = [self.resource.kind, other.kind];
        if both[0] != both[1] {
            let combine = both
                .iter()
                .all(|kind| matches!(kind, CombinedImageSampler | SampledImage | Sampler));
            ensure!(
                combine,
                place,
                "{self}, but the shaders also use it as {}",
                describe(other.kind)
            );
            self.resource.kind = CombinedImageSampler;
        }
        self.resource.image = self.resource.image.or(other.image);
        self.resource.count = self
            .resource
            .count
            .zip(other.count)
            .map(|(count, other)| count.max(other));
        Ok(())
    }

    /// The format that the shader declares for a storage image or texel buffer.
    pub fn format(&self) -> Option<Format> {
        self.resource
            .image
            .and_then(|image| declared_format(image.format))
    }
}

impl std::fmt::Display for Declared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ir::Resource {
            set,
            binding,
            kind,
            name,
            ..
        } = &self.resource;
        let name = name
            .as_ref()
            .map(|name| format!(" (`{name}`)"))
            .unwrap_or_default();
        write!(
            f,
            "{} uses set {set}, binding {binding}{name} as {}",
            self.shader,
            describe(*kind)
        )
    }
}

const fn describe(kind: ResourceKind) -> &'static str {
    match kind {
        ResourceKind::Sampler => "a sampler",
        ResourceKind::CombinedImageSampler | ResourceKind::SampledImage => "a sampled image",
        ResourceKind::StorageImage => "a storage image",
        ResourceKind::UniformTexelBuffer | ResourceKind::StorageTexelBuffer => "a texel buffer",
        ResourceKind::UniformBuffer => "a uniform buffer",
        ResourceKind::StorageBuffer => "a storage buffer",
        ResourceKind::AccelerationStructure => "an acceleration structure",
        _ => "an input attachment",
    }
}

/// Spells a name such as `Rg16Snorm` as Vulkan does.
fn declared_format(format: ImageFormat) -> Option<Format> {
    let name = match format {
        ImageFormat::Unknown => return None,
        ImageFormat::R11fG11fB10f => "B10G11R11_UFLOAT_PACK32".to_owned(),
        ImageFormat::Rgb10A2 => "A2B10G10R10_UNORM_PACK32".to_owned(),
        ImageFormat::Rgb10a2ui => "A2B10G10R10_UINT_PACK32".to_owned(),
        _ => {
            let name = format!("{format:?}");
            let (channels, rest) = name.split_at(name.find(char::is_numeric)?);
            let (bits, suffix) =
                rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
            let encodings = [
                ("", "UNORM"),
                ("Snorm", "SNORM"),
                ("f", "SFLOAT"),
                ("i", "SINT"),
                ("ui", "UINT"),
            ];
            let channels: String = channels
                .chars()
                .map(|channel| format!("{channel}{bits}"))
                .collect();
            format!(
                "{channels}_{}",
                encodings.iter().find(|row| row.0 == suffix)?.1
            )
        }
    };
    Format::from_name(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declared_format_has_a_vulkan_name() {
        assert_eq!(
            declared_format(ImageFormat::Rg16Snorm),
            Format::from_name("R16G16_SNORM")
        );
        assert_eq!(
            declared_format(ImageFormat::Rgba8),
            Format::from_name("R8G8B8A8_UNORM")
        );
        assert!(
            (1..)
                .map_while(ImageFormat::from_u32)
                .all(|format| declared_format(format).is_some())
        );
    }
}
