//! The scenario file, read and checked as far as that needs neither shaders nor a device.

mod binding;
mod blend;
mod command;
mod context;
mod data;
mod expect;
mod image;
mod node;
mod raster;
mod sampler;
mod shader;
mod step;
mod structure;
mod vertex;

use std::path::Path;
use std::time::Duration;

use toml::de::DeTable;

pub(crate) use binding::{Binding, Descriptor, ImageRange, Resource};
pub(crate) use command::{Action, Draw, Grid, Indirect, Launch, Vertices};
pub(crate) use data::Data;
pub(crate) use expect::{Expect, Expectation, FindingPattern, ImageExpectation, ImageTest};
pub(crate) use image::{DEPTH32, Image, RGBA8};
pub(crate) use node::one_of;
pub(crate) use raster::{ColorTarget, Raster, Target};
pub(crate) use sampler::Sampler;
pub(crate) use shader::{Compilation, DebugInfo, ShaderFile};
pub(crate) use step::{Constant, Step};
pub(crate) use structure::{Primitive, Structure};
pub(crate) use vertex::VertexBuffer;

use crate::error::{Place, Result, ensure};
use context::Context;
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
                .mistake(error.message().to_owned() + &crate::syntax_hint(text, &error))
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
        let keys =
            "format requires timeout compare buffers images samplers acceleration_structures step";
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
