//! The scenario file, read and checked as far as that needs neither shaders nor a device.

mod binding;
mod blend;
mod command;
mod context;
mod data;
mod expect;
mod fields;
mod image;
mod node;
mod objects;
mod raster;
mod sampler;
mod shader;
mod stencil;
mod step;
mod structure;
mod vertex;
mod vertex_data;

use std::path::PathBuf;
use std::time::Duration;

use toml::de::DeTable;

pub(crate) use binding::{Binding, Descriptor, ImageRange, Resource, State};
pub(crate) use command::{Action, Draw, Grid, Indirect, Launch, Vertices};
pub(crate) use data::Data;
pub(crate) use expect::{Expect, Expectation, FindingPattern, ImageExpectation, ImageTest};
pub(crate) use fields::{Block, Layouts, StepLayout};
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
use crate::file::{Part, ScenarioFile};
use context::Context;
use node::{Entry, Node, Table};
use objects::Buffer;
use step::Inherited;

/// Where the device is to have robust access.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Robust {
    pub buffers: bool,
    pub images: bool,
}

#[derive(Debug)]
pub(crate) struct Scenario {
    /// Features and extensions by their Vulkan names.
    pub requires: Vec<(String, Place)>,
    /// Whether its results are the same in every run, so that two runs can be compared.
    pub compare: bool,
    pub timeout: Option<Duration>,
    pub robust: Robust,
    /// Whether it gives data by the names in its shaders.
    pub uses_names: bool,
    pub objects: Objects,
    pub steps: Vec<Step>,
}

/// The files that `part` imports, with where it says so.
pub(crate) fn imports(part: &Part) -> Result<Vec<(PathBuf, Place)>> {
    let document = part.parse()?;
    document.get("import").map_or(Ok(Vec::new()), |names| {
        Node::new(names, part).list(|name| Ok((name.path()?, name.place)))
    })
}

fn top_level<'a>(document: &'a DeTable<'a>, part: &'a Part) -> Result<Table<'a>> {
    let entries = node::entries(document, part);
    if let Some(Entry { node, .. }) = entries.iter().find(|entry| entry.key == "format") {
        let format: u32 = node.integer()?;
        ensure!(
            format == 1,
            node.place,
            "this release reads format 1, not {format}; upgrade spv-instrument"
        );
    }
    let keys = "format import requires robust timeout compare buffers images samplers acceleration_structures step";
    let table = Table::new(entries, Place(part.base), &[keys, Inherited::KEYS])?;
    if part.base > 0 {
        table.forbid("robust timeout compare", "in an imported file")?;
    }
    Ok(table)
}

impl Scenario {
    /// Without `layouts`, data that is given by name is left out, and [`Self::uses_names`] says whether there is any.
    pub fn parse(file: &ScenarioFile<'_>, layouts: Option<&Layouts>) -> Result<Self> {
        let documents: Vec<_> = file.parts().map(Part::parse).collect::<Result<_>>()?;
        let tables: Vec<_> = documents
            .iter()
            .zip(file.parts())
            .map(|(document, part)| top_level(document, part))
            .collect::<Result<_>>()?;
        let Some(own) = tables.last() else {
            return Err(Place(0).mistake("the scenario is empty"));
        };
        let (mut context, mut requires, mut steps) =
            (Context::new(&tables, layouts)?, Vec::new(), Vec::new());
        for table in &tables {
            requires.extend(table.list("requires", |node| Ok((node.owned_string()?, node.place)))?);
        }
        let (timeout, compare) = (
            own.optional("timeout", seconds)?,
            own.or("compare", true, Node::boolean)?,
        );
        context.read_resources()?;
        let inherited = Inherited::default().with(own)?;
        for table in &tables {
            let inherited = if table.place == own.place {
                inherited.clone()
            } else {
                inherited.with(table)?
            };
            for node in table.get("step").map(Node::items).unwrap_or_default() {
                context.step = steps.len();
                steps.push(Step::read(node, &inherited, &mut context)?);
            }
        }
        ensure!(
            !steps.is_empty(),
            Place(0),
            "expected at least one [[step]]"
        );
        let uses_names = context.uses_names.get();
        if layouts.is_some() || !uses_names {
            context.objects.check_size()?;
        }
        Ok(Self {
            requires,
            robust: own.or("robust", Robust::default(), robust)?,
            compare,
            timeout,
            uses_names,
            objects: context.objects,
            steps,
        })
    }
}

fn robust(node: Node<'_>) -> Result<Robust> {
    if let Some(all) = node.value.as_bool() {
        return Ok(Robust {
            buffers: all,
            images: all,
        });
    }
    let are_images = node.list(|item| item.choice(&[("buffers", false), ("images", true)]))?;
    Ok(Robust {
        buffers: are_images.contains(&false),
        images: are_images.contains(&true),
    })
}

fn seconds(node: Node<'_>) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(node.float()?)
        .ok()
        .filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| node.expected("a number of seconds above 0"))
}
