//! The scenario file, read and checked as far as that needs neither shaders nor a device.

mod binding;
mod blend;
mod command;
mod context;
mod data;
mod expect;
mod image;
mod node;
mod objects;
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
pub(crate) use objects::{BufferId, BufferRange, ImageId, MAX_BYTES, Objects, StructureId};
pub(crate) use raster::{ColorTarget, Raster, Target};
pub(crate) use sampler::Sampler;
pub(crate) use shader::{Compilation, DebugInfo, ShaderFile};
pub(crate) use step::{Constant, Step};
pub(crate) use structure::{Primitive, Structure};
pub(crate) use vertex::VertexBuffer;

use crate::error::{Place, Result, ensure};
use context::Context;
use node::{Entry, Node, Table};
use objects::Buffer;
use step::Inherited;

#[derive(Debug)]
pub(crate) struct Scenario {
    /// Features and extensions by their Vulkan names.
    pub requires: Vec<(String, Place)>,
    /// Whether its results are the same in every run, so that two runs can be compared.
    pub compare: bool,
    pub timeout: Option<Duration>,
    pub objects: Objects,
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
        let requires = table.list("requires", |node| Ok((node.owned_string()?, node.place)))?;
        let timeout = table.optional("timeout", seconds)?;
        let compare = table.or("compare", true, Node::boolean)?;
        context.read_resources()?;
        let inherited = Inherited::default().with(&table, folder)?;
        let steps = table.get("step").map(Node::items).unwrap_or_default();
        let steps = steps
            .into_iter()
            .map(|node| Step::read(node, &inherited, &mut context))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            !steps.is_empty(),
            Place(0),
            "expected at least one [[step]]"
        );
        context.objects.check_size()?;
        Ok(Self {
            requires,
            compare,
            timeout,
            objects: context.objects,
            steps,
        })
    }
}

fn seconds(node: Node<'_>) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(node.float()?)
        .ok()
        .filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| node.expected("a number of seconds above 0"))
}
