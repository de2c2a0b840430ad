//! The scenario file, read and checked as far as that needs neither shaders nor a device.

mod binding;
mod command;
mod data;
mod expect;
mod image;
mod node;
mod raster;
mod shader;
mod step;
mod structure;
mod vertex;

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

pub(crate) use binding::{Binding, Descriptor, ImageRange, Resource};
pub(crate) use command::{Action, Draw, Grid, Indirect, Launch, Vertices};
pub(crate) use data::Data;
pub(crate) use expect::{Expect, Expectation, FindingPattern, ImageExpectation, ImageTest};
pub(crate) use image::{DEPTH32, Image, RGBA8, Sampler};
pub(crate) use node::{Number, one_of};
pub(crate) use raster::{ColorTarget, Raster, Target};
pub(crate) use shader::{Compilation, DebugInfo, ShaderFile};
pub(crate) use step::{Constant, Step};
pub(crate) use structure::{Primitive, Structure};
use toml::de::DeTable;
pub(crate) use vertex::VertexBuffer;

use crate::error::{Place, Result, ensure};
use node::{Entry, Node, Table};
use step::Inherited;

/// The most that a scenario's buffers and images may take together.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// An index into [`Scenario::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BufferId(pub usize);

/// An index into [`Scenario::images`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageId(pub usize);

/// An index into [`Scenario::structures`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StructureId(pub usize);

#[derive(Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub data: Data,
}

/// Bytes that lie within a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferRange {
    pub buffer: BufferId,
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Scenario {
    /// Features and extensions by their Vulkan names.
    pub requires: Vec<(String, Place)>,
    /// Whether its results are the same in every run, so that two runs can be compared.
    pub compare: bool,
    pub timeout: Option<Duration>,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub structures: Vec<Structure>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Reads the text of a file in `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let document = DeTable::parse(text).map_err(|error| {
            Place(error.span().map_or(0, |span| span.start))
                .mistake(error.message().to_owned() + &crate::file::syntax_hint(text, &error))
        })?;
        let entries = node::entries(document.get_ref());
        if let Some(Entry { node, .. }) = entries.iter().find(|entry| entry.key == "format") {
            let format: u32 = node.integer()?;
            ensure!(
                format == 1,
                node.place,
                "this release reads format 1, not {format}; upgrade spv-instrument"
            );
        }
        let keys = "format requires timeout compare buffers images|textures samplers acceleration_structures step|steps";
        let table = Table::new(entries, Place(0), &[keys, Inherited::KEYS])?;
        let mut context = Context::new(&table, folder)?;
        context.scenario.requires =
            table.list("requires", |node| Ok((node.owned_string()?, node.place)))?;
        context.scenario.timeout = table.optional("timeout", seconds)?;
        context.scenario.compare = table.or("compare", true, Node::boolean)?;
        context.read_resources()?;
        let inherited = Inherited::default().with(&table, folder)?;
        for node in table.get("step").map(Node::items).unwrap_or_default() {
            let step = Step::read(node, &inherited, &mut context)?;
            context.scenario.steps.push(step);
        }
        ensure!(
            !context.scenario.steps.is_empty(),
            Place(0),
            "expected at least one [[step]]"
        );
        context.scenario.check_size()?;
        Ok(context.scenario)
    }

    pub fn check_size(&self) -> Result<()> {
        let buffers = self
            .buffers
            .iter()
            .map(|buffer| (buffer.data.size, buffer.data.place));
        let mut total = 0usize;
        for (bytes, place) in
            buffers.chain(self.images.iter().map(|image| (image.bytes(), image.place)))
        {
            total = total.saturating_add(bytes);
            ensure!(
                total <= MAX_BYTES,
                place,
                "with this, buffers and images pass the limit of {} MiB",
                MAX_BYTES >> 20
            );
        }
        Ok(())
    }

    pub fn add_image(&mut self, image: Image) -> ImageId {
        self.images.push(image);
        ImageId(self.images.len() - 1)
    }
}

impl std::ops::Index<BufferId> for Scenario {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}

impl std::ops::Index<ImageId> for Scenario {
    type Output = Image;

    fn index(&self, id: ImageId) -> &Image {
        &self.images[id.0]
    }
}

fn seconds(node: Node<'_>) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(node.float()?)
        .ok()
        .filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| node.expected("a number of seconds above 0"))
}

/// What has been read so far, and the names that the rest may use.
struct Context<'a> {
    folder: &'a Path,
    scenario: Scenario,
    buffers: Vec<Entry<'a>>,
    images: Vec<Entry<'a>>,
    samplers: Vec<Entry<'a>>,
    structures: Vec<Entry<'a>>,
    freed: Vec<BufferId>,
    loaded_bytes: Cell<u64>,
}

impl<'a> Context<'a> {
    fn new(table: &Table<'a>, folder: &'a Path) -> Result<Self> {
        let entries = |key| table.or(key, Vec::new(), Node::entries);
        Ok(Self {
            folder,
            scenario: Scenario::default(),
            buffers: entries("buffers")?,
            images: entries("images")?,
            samplers: entries("samplers")?,
            structures: entries("acceleration_structures")?,
            freed: Vec::new(),
            loaded_bytes: Cell::new(0),
        })
    }

    fn read_resources(&mut self) -> Result<()> {
        for &Entry { key, node, .. } in &self.buffers {
            let data = Data::read(node, self)?;
            ensure!(
                data.size > 0,
                node.place,
                "a buffer needs at least one byte: give it data or a `size`"
            );
            self.scenario.buffers.push(Buffer {
                name: key.to_owned(),
                data,
            });
        }
        for &Entry { key, node, .. } in &self.images {
            let image = Image::read(key, node, self)?;
            self.scenario.images.push(image);
        }
        for entry in &self.samplers {
            Sampler::read(entry.node)?;
        }
        for entry in &self.structures {
            self.scenario.structures.push(Structure::read(entry.node)?);
        }
        Ok(())
    }

    /// Keeps many large files from filling memory before the scenario's total is known.
    fn count_loaded(&self, bytes: u64, place: Place) -> Result<()> {
        let total = self.loaded_bytes.get().saturating_add(bytes);
        self.loaded_bytes.set(total);
        ensure!(
            total <= MAX_BYTES as u64,
            place,
            "with this, the files pass the limit of {} MiB",
            MAX_BYTES >> 20
        );
        Ok(())
    }

    fn buffer(&self, node: Node<'_>) -> Result<BufferId> {
        position(&self.buffers, node, "buffers").map(BufferId)
    }

    /// A buffer that no step so far has freed.
    fn live_buffer(&self, node: Node<'_>) -> Result<BufferId> {
        let buffer = self.buffer(node)?;
        ensure!(
            !self.freed.contains(&buffer),
            node.place,
            "this buffer has been freed; only its address can be used"
        );
        Ok(buffer)
    }

    /// `size` bytes of the buffer `name` from `offset`, or all the rest.
    fn range(&self, name: Node<'_>, offset: u64, size: Option<u64>) -> Result<BufferRange> {
        let buffer = self.live_buffer(name)?;
        let length = self.scenario[buffer].data.size as u64;
        ensure!(
            offset < length,
            name.place,
            "offset {offset} is past this buffer of {length} bytes"
        );
        let size = size.unwrap_or(length - offset);
        ensure!(
            size <= length - offset,
            name.place,
            "{size} bytes from offset {offset} do not fit this buffer of {length} bytes"
        );
        Ok(BufferRange {
            buffer,
            offset,
            size,
        })
    }

    fn image(&self, node: Node<'_>) -> Result<ImageId> {
        position(&self.images, node, "images").map(ImageId)
    }

    fn structure(&self, node: Node<'_>) -> Result<StructureId> {
        position(&self.structures, node, "acceleration_structures").map(StructureId)
    }

    /// A sampler in place, one of `[samplers]`, or the name of a filter.
    fn sampler(&self, node: Node<'_>) -> Result<Sampler> {
        if node.value.is_table() {
            return Sampler::read(node);
        }
        match (
            position(&self.samplers, node, "samplers"),
            node.choice(Sampler::FILTERS),
        ) {
            (Ok(index), _) => Sampler::read(self.samplers[index].node),
            (_, Ok(filter)) => Ok(Sampler {
                filter,
                ..Sampler::default()
            }),
            (Err(unknown), _) => Err(unknown),
        }
    }
}

fn position(entries: &[Entry<'_>], node: Node<'_>, table: &str) -> Result<usize> {
    let name = node.string()?;
    entries
        .iter()
        .position(|entry| entry.key == name)
        .ok_or_else(|| {
            let known = match entries {
                [] => String::new(),
                _ => format!(
                    "; expected {}",
                    one_of(entries.iter().map(|entry| entry.key))
                ),
            };
            node.place
                .mistake(format!("[{table}] has no `{name}`{known}"))
        })
}
