//! The attachments of a draw.

use ash::vk;

use super::{Resources, Scope};
use crate::error::Result;
use crate::scalar::Class;
use crate::scenario::{Raster, Target};

pub(super) struct Rendering {
    size: [u32; 2],
    layers: u32,
    colors: Vec<vk::RenderingAttachmentInfo<'static>>,
    depth: Option<vk::RenderingAttachmentInfo<'static>>,
    has_stencil: bool,
}

impl Rendering {
    pub fn new(scope: &Scope<'_>, resources: &Resources<'_>, raster: &Raster) -> Result<Self> {
        let image = |target: Target| resources.images[target.range.image.0];
        let view = |target: Target| {
            image(target).view(
                scope,
                (target.range, image(target).spec.texel.aspects),
                vk::ImageViewType::TYPE_2D_ARRAY,
                Default::default(),
            )
        };
        let attach = |target: Target, resolve: Option<Target>| {
            let texel = &image(target).spec.texel;
            let mut info = vk::RenderingAttachmentInfo::default()
                .image_view(view(target)?)
                .image_layout(vk::ImageLayout::GENERAL);
            if let Some(color) = target.clear {
                info = info
                    .load_op(vk::AttachmentLoadOp::CLEAR)
                    .clear_value(texel.clear_value(color));
            }
            if let Some(resolve) = resolve {
                let mode = if texel.class() == Class::Float {
                    vk::ResolveModeFlags::AVERAGE
                } else {
                    vk::ResolveModeFlags::SAMPLE_ZERO
                };
                info = info
                    .resolve_mode(mode)
                    .resolve_image_view(view(resolve)?)
                    .resolve_image_layout(vk::ImageLayout::GENERAL);
            }
            Ok(info)
        };
        Ok(Self {
            size: raster.size,
            has_stencil: raster.stencil.is_some(),
            layers: raster.layers,
            colors: raster
                .colors
                .iter()
                .map(|color| attach(color.target, color.resolve))
                .collect::<Result<_>>()?,
            depth: raster
                .depth
                .map(|depth| attach(depth.target, None))
                .transpose()?,
        })
    }

    pub fn info(&self) -> vk::RenderingInfo<'_> {
        let [width, height] = self.size;
        let info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(self.layers)
            .color_attachments(&self.colors);
        match &self.depth {
            Some(both) if self.has_stencil => info.depth_attachment(both).stencil_attachment(both),
            Some(depth) => info.depth_attachment(depth),
            None => info,
        }
    }
}
