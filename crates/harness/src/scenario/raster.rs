//! Where and how a draw's fragments land.

use ash::vk;

use super::blend::{UNBLENDED, blend};
use super::image::color;
use super::node::{COMPARISONS, Node, Table};
use super::{Context, DEPTH32, Image, ImageId, ImageRange};
use crate::error::{Place, Result, ensure};

const DEPTH_STENCIL: spv_instrument_report::Format =
    spv_instrument_report::Format(vk::Format::D32_SFLOAT_S8_UINT.as_raw() as u32);
const DEFAULT_SIZE: [u32; 2] = [64, 64];

#[derive(Debug)]
pub(crate) struct Raster {
    pub size: [u32; 2],
    pub samples: u32,
    pub layers: u32,
    /// By location. The fragment shader's outputs fill this in when the scenario names none.
    pub colors: Vec<ColorTarget>,
    pub depth: Option<DepthTarget>,
    /// For front and back faces. The values lie in the depth target.
    pub stencil: Option<[vk::StencilOpState; 2]>,
    /// Without them, all of `size`.
    pub viewport: Option<vk::Viewport>,
    pub scissor: Option<vk::Rect2D>,
    /// The blending of targets that have none of their own.
    pub blend: vk::PipelineColorBlendAttachmentState,
    /// The colour that unnamed targets start with.
    pub clear: Option<[f64; 4]>,
    pub cull: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub range: ImageRange,
    /// Without it, the image keeps what it holds.
    pub clear: Option<[f64; 4]>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ColorTarget {
    pub target: Target,
    pub blend: vk::PipelineColorBlendAttachmentState,
    pub resolve: Option<Target>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DepthTarget {
    pub target: Target,
    pub compare: vk::CompareOp,
    pub write: bool,
}

impl Raster {
    pub(super) const KEYS: &str =
        "color depth stencil viewport scissor size blend clear cull front_face";

    pub(super) fn read(step: &Table<'_>, context: &mut Context<'_>) -> Result<Self> {
        const CULLS: &[(&str, vk::CullModeFlags)] = &[
            ("none", vk::CullModeFlags::NONE),
            ("front", vk::CullModeFlags::FRONT),
            ("back", vk::CullModeFlags::BACK),
        ];
        const FACES: &[(&str, vk::FrontFace)] = &[
            ("counter-clockwise", vk::FrontFace::COUNTER_CLOCKWISE),
            ("clockwise", vk::FrontFace::CLOCKWISE),
        ];
        let mut raster = Self {
            size: DEFAULT_SIZE,
            samples: 1,
            layers: 1,
            colors: Vec::new(),
            depth: None,
            stencil: step.optional("stencil", super::stencil::read)?,
            viewport: step.optional("viewport", viewport)?,
            scissor: step.optional("scissor", scissor)?,
            blend: step.or("blend", UNBLENDED, blend)?,
            clear: step.optional("clear", color)?,
            cull: step.or("cull", vk::CullModeFlags::NONE, |node| node.choice(CULLS))?,
            front_face: step.or("front_face", vk::FrontFace::COUNTER_CLOCKWISE, |node| {
                node.choice(FACES)
            })?,
        };
        raster.colors = step.list("color", |node| raster.color_target(node, context))?;
        let size = step.optional("size", |node| node.up_to(1, Node::positive))?;
        raster.fit(size, context)?;
        if let Some(node) = step
            .get("depth")
            .filter(|node| node.value.as_bool() != Some(false))
        {
            raster.depth = Some(raster.depth_target(node, context)?);
            raster.fit(size, context)?;
        }
        if let Some(node) = step.get("stencil") {
            let has_values = raster.depth.is_some_and(|depth| {
                context.objects[depth.target.range.image]
                    .texel
                    .has_stencil()
            });
            ensure!(
                has_values,
                node.place,
                "`stencil` needs `depth = true`, or a depth image of a format such as D32_SFLOAT_S8_UINT"
            );
        }
        Ok(raster)
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.colors
            .iter()
            .map(|color| color.target)
            .chain(self.depth.map(|depth| depth.target))
    }

    /// An image for a target that the scenario does not name.
    pub fn unnamed_image(
        &self,
        name: &str,
        format: spv_instrument_report::Format,
        place: Place,
    ) -> Result<Image> {
        let image = Image {
            samples: self.samples,
            layers: self.layers,
            ..Image::plain(name, format, self.size, place)?
        };
        image.check()?;
        Ok(image)
    }

    /// Takes the size, samples and layers from the targets.
    fn fit(&mut self, size: Option<[u32; 2]>, context: &Context<'_>) -> Result<()> {
        let shape = |target: Target| {
            let image = &context.objects[target.range.image];
            let [width, height, _] = image.level_size(target.range.level);
            ([width, height], image.samples, target.range.layers)
        };
        let first = self.targets().next().map(shape);
        (self.size, self.samples, self.layers) = first.unwrap_or((DEFAULT_SIZE, 1, 1));
        self.size = size.unwrap_or(self.size);
        for target in self.targets() {
            let ([width, height], samples, layers) = shape(target);
            ensure!(
                width >= self.size[0]
                    && height >= self.size[1]
                    && samples == self.samples
                    && layers >= self.layers,
                target.place,
                "this target does not cover the draw's {:?} pixels, {} sample(s) and {} layer(s)",
                self.size,
                self.samples,
                self.layers
            );
        }
        Ok(())
    }

    fn color_target(&self, node: Node<'_>, context: &Context<'_>) -> Result<ColorTarget> {
        let table = node.table_or("image", &["image level layer layers clear blend resolve"])?;
        let mut target = Target::read(context.image(table.required("image")?)?, &table, context)?;
        target.clear = target.clear.or(self.clear);
        let image = &context.objects[target.range.image];
        ensure!(
            !image.texel.is_depth(),
            node.place,
            "this image has a depth format; name it as `depth`"
        );
        let resolve = table.optional("resolve", |name| {
            let mut into = Target::whole(context.image(name)?, name.place, target.range.layers);
            into.range.layer = target.range.layer;
            let other = &context.objects[into.range.image];
            let alike = (other.texel.format, other.ty, other.size, other.layers)
                == (image.texel.format, image.ty, image.size, image.layers);
            ensure!(
                alike && other.samples == 1 && image.samples > 1,
                name.place,
                "a multisampled target resolves into an image like it with one sample"
            );
            Ok(into)
        })?;
        Ok(ColorTarget {
            target,
            blend: table.or("blend", self.blend, blend)?,
            resolve,
        })
    }

    fn depth_target(&self, node: Node<'_>, context: &mut Context<'_>) -> Result<DepthTarget> {
        let table = node.table_or("image", &["image level layer layers clear compare write"])?;
        let image = match table.get("image").filter(|node| !node.value.is_bool()) {
            Some(name) => context.image(name)?,
            None => context.objects.add_image(self.unnamed_image(
                "depth",
                if self.stencil.is_some() {
                    DEPTH_STENCIL
                } else {
                    DEPTH32
                },
                node.place,
            )?),
        };
        ensure!(
            context.objects[image].texel.is_depth(),
            node.place,
            "expected an image with a depth format such as D32_SFLOAT"
        );
        Ok(DepthTarget {
            target: Target::read(image, &table, context)?,
            compare: table.or("compare", vk::CompareOp::LESS, |node| {
                node.choice(COMPARISONS)
            })?,
            write: table.or("write", true, Node::boolean)?,
        })
    }
}

fn viewport(node: Node<'_>) -> Result<vk::Viewport> {
    let numbers = node.list(|item| Ok(item.float()? as f32))?;
    let [x, y, width, height, min_depth, max_depth] = match numbers[..] {
        [x, y, width, height] => [x, y, width, height, 0.0, 1.0],
        _ => numbers.try_into().map_err(|_| {
            node.expected("x, y, width and height, and perhaps the least and greatest depth")
        })?,
    };
    let is_valid = width > 0.0
        && [x, y, width, height]
            .iter()
            .all(|number| number.abs() <= 32768.0)
        && [min_depth, max_depth]
            .iter()
            .all(|depth| (0.0..=1.0).contains(depth));
    ensure!(
        is_valid,
        node.place,
        "a viewport has a width above 0, numbers up to 32768, and depths from 0 to 1"
    );
    Ok(vk::Viewport {
        x,
        y,
        width,
        height,
        min_depth,
        max_depth,
    })
}

fn scissor(node: Node<'_>) -> Result<vk::Rect2D> {
    let [x, y, width, height]: [u16; 4] = node
        .list(Node::integer)?
        .try_into()
        .map_err(|_| node.expected("x, y, width and height"))?;
    Ok(vk::Rect2D {
        offset: vk::Offset2D {
            x: x.into(),
            y: y.into(),
        },
        extent: vk::Extent2D {
            width: width.into(),
            height: height.into(),
        },
    })
}

impl Target {
    pub const fn whole(image: ImageId, place: Place, layers: u32) -> Self {
        Self {
            range: ImageRange {
                image,
                level: 0,
                levels: 1,
                layer: 0,
                layers,
            },
            clear: None,
            place,
        }
    }

    fn read(image: ImageId, table: &Table<'_>, context: &Context<'_>) -> Result<Self> {
        ensure!(
            context.objects[image].ty == vk::ImageType::TYPE_2D,
            table.place,
            "a target must be a 2D image"
        );
        let range = ImageRange {
            levels: 1,
            ..ImageRange::read(image, table, context)?
        };
        Ok(Self {
            range,
            clear: table.optional("clear", color)?,
            place: table.place,
        })
    }
}
