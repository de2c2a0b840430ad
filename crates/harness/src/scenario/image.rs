//! The `[images]` table.

use ash::vk;
use spv_instrument_report::Format;

use super::data::{CONTENT_KEYS, Data};
use super::node::{Node, Table};
use super::{Context, MAX_BYTES};
use crate::error::{Place, Result, ensure};
use crate::picture::Picture;
use crate::texel::Texel;

pub(crate) const RGBA8: Format = Format(vk::Format::R8G8B8A8_UNORM.as_raw() as u32);
pub(crate) const DEPTH32: Format = Format(vk::Format::D32_SFLOAT.as_raw() as u32);

#[derive(Debug)]
pub(crate) struct Image {
    pub name: String,
    pub texel: Texel,
    pub ty: vk::ImageType,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    pub clear: [f64; 4],
    /// Level by level, each with all its layers.
    pub data: Data,
    pub place: Place,
}

impl Image {
    /// A cleared 2D image: zero, or the far plane for depth.
    pub fn plain(
        name: &str,
        format: Format,
        [width, height]: [u32; 2],
        place: Place,
    ) -> Result<Self> {
        let texel = Texel::of(format)
            .or_else(|| Texel::opaque(format))
            .ok_or_else(|| place.mistake(format!("images cannot have the format {format}")))?;
        Ok(Self {
            name: name.to_owned(),
            clear: [if texel.is_depth() { 1.0 } else { 0.0 }, 0.0, 0.0, 0.0],
            texel,
            ty: vk::ImageType::TYPE_2D,
            size: [width, height, 1],
            layers: 1,
            levels: 1,
            samples: 1,
            data: Data::default(),
            place,
        })
    }

    pub(super) fn read(name: &str, node: Node<'_>, context: &Context<'_>) -> Result<Self> {
        let table = node.table(&[
            "format size layers levels samples cube clear",
            CONTENT_KEYS,
            "repeat",
        ])?;
        let mut image = Self::plain(
            name,
            table.or("format", RGBA8, Node::image_format)?,
            [1, 1],
            node.place,
        )?;
        let cube = table.or("cube", false, Node::boolean)?;
        image.layers = table.or("layers", if cube { 6 } else { 1 }, Node::positive)?;
        image.levels = table.or("levels", 1, Node::positive)?;
        image.samples = table.or("samples", 1, Node::positive)?;
        image.clear = table.or("clear", image.clear, color)?;
        table.forbid("address", "in an image")?;
        if image.texel.is_opaque() {
            table.forbid("clear samples", "with this format")?;
        }
        let is_png = |node: &Node<'_>| {
            node.string()
                .is_ok_and(|name| name.to_ascii_lowercase().ends_with(".png"))
        };
        match table.at_most_one(CONTENT_KEYS)? {
            Some(("file", file)) if is_png(&file) => image.load_png(file, &table, context)?,
            _ => {
                image.read_size(table.required("size")?)?;
                image.data = Data::contents(&table, context, 0)?;
            }
        }
        ensure!(
            !cube || image.can_be_cube(),
            node.place,
            "a cube is square, with 6 layers or more"
        );
        image.check()?;
        Ok(image)
    }

    fn read_size(&mut self, node: Node<'_>) -> Result<()> {
        self.size = node.up_to(1, Node::positive)?;
        self.ty = vk::ImageType::from_raw(node.items().len() as i32 - 1);
        Ok(())
    }

    fn load_png(&mut self, file: Node<'_>, table: &Table<'_>, context: &Context<'_>) -> Result<()> {
        table.forbid("repeat", "with a PNG")?;
        let path = file.path()?;
        let picture = Picture::read(&path).map_err(|error| {
            file.place
                .mistake(format!("cannot read {}: {error}", path.display()))
        })?;
        context.count_loaded(4 * picture.pixels.len() as u64, file.place)?;
        let format = self.texel.format;
        ensure!(
            format.to_string().starts_with("R8G8B8A8_"),
            file.place,
            "a PNG gives R8G8B8A8 texels, not {format}"
        );
        self.size = [picture.size[0], (picture.size[1] / self.layers).max(1), 1];
        table.optional("size", |node| self.read_size(node))?;
        ensure!(
            self.size[0] == picture.size[0] && self.level_bytes(0) == 4 * picture.pixels.len(),
            file.place,
            "the picture is {} by {}, which is not this image's layers one below the other",
            picture.size[0],
            picture.size[1]
        );
        self.data = Data::from_bytes(picture.pixels.into_flattened(), file.place);
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let (place, is_2d) = (self.place, self.ty == vk::ImageType::TYPE_2D);
        let most_levels = self.size.into_iter().max().unwrap_or(1).ilog2() + 1;
        ensure!(
            self.levels <= most_levels,
            place,
            "an image of this size has at most {most_levels} levels"
        );
        ensure!(
            self.ty != vk::ImageType::TYPE_3D || self.layers == 1,
            place,
            "a 3D image has no layers"
        );
        ensure!(
            self.samples.is_power_of_two() && self.samples <= 64,
            place,
            "`samples` is 1, 2, 4, 8, 16, 32 or 64"
        );
        ensure!(
            self.samples == 1 || (is_2d && self.levels == 1 && self.data.size == 0),
            place,
            "a multisampled image is 2D, has one level and starts from `clear` alone"
        );
        let bytes = self.bytes();
        ensure!(
            bytes <= MAX_BYTES,
            place,
            "this image is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        );
        ensure!(
            self.data.size <= bytes,
            place,
            "the data takes {} bytes, but the image holds {bytes}",
            self.data.size
        );
        Ok(())
    }

    pub fn can_be_cube(&self) -> bool {
        let is_plain_2d = self.ty == vk::ImageType::TYPE_2D && self.samples == 1;
        is_plain_2d && self.size[0] == self.size[1] && self.layers >= 6
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|length| (length >> level).max(1))
    }

    /// The bytes of one level, with all its layers.
    pub fn level_bytes(&self, level: u32) -> usize {
        let ([width, height, depth], [across, down]) = (self.level_size(level), self.texel.block);
        let factors = [
            width.div_ceil(across),
            height.div_ceil(down),
            depth,
            self.layers,
            self.samples,
        ]
        .into_iter();
        factors.fold(self.texel.bytes, |bytes, factor| {
            bytes.saturating_mul(factor as usize)
        })
    }

    pub fn bytes(&self) -> usize {
        (0..self.levels).fold(0, |sum, level| sum.saturating_add(self.level_bytes(level)))
    }
}

/// Up to four channels. Those left out are 0.
pub(super) fn color(node: Node<'_>) -> Result<[f64; 4]> {
    node.up_to(0.0, Node::float)
}
