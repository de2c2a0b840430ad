//! A command as it was recorded, with copies of all that it can reach.

use std::{ops::Range, sync::Arc};

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_ir::{Resource, ResourceKind};
use spv_instrument_report::{CommandKind, VertexAttribute, VertexBinding};

use super::{
    bindings::{Contents, Origin},
    copies::{Copies, Outcome, Shape},
};
use crate::{
    checks::{
        Command,
        indirect_args::{self, Indirect},
    },
    state::{
        Descriptor, Details, Fixed, IndexBuffer, Mode, Object, Original, Place, State, Targets,
    },
};

/// The arguments of a command.
#[derive(Clone)]
pub enum Work {
    /// The members of a `VkDrawIndexedIndirectCommand` for each draw. Without indices, the third is the first vertex.
    Draws(Vec<[u32; 5]>),
    Groups([u32; 3]),
    Indirect(Indirect),
    /// Why no scenario can run it.
    Other(&'static str),
}

impl Work {
    pub const TRACE: Self =
        Self::Other("it traces rays, and an acceleration structure cannot be read back");
}

/// Some bytes of a buffer.
#[derive(Clone)]
pub struct Part {
    pub buffer: Arc<Object>,
    pub range: Range<u64>,
}

pub struct Candidate {
    pub kind: CommandKind,
    pub index: u32,
    pub work: Work,
    pub pipeline: Option<String>,
    pub originals: Vec<Arc<Original>>,
    /// One for each set and binding, with whether a shader can write there.
    pub bindings: Vec<(Resource, Origin, bool)>,
    pub pushed: Vec<u8>,
    pub attributes: Vec<(Option<Part>, VertexBinding, VertexAttribute)>,
    pub indices: Option<(Part, u64)>,
    /// The arguments and the count of an indirect command.
    pub arguments: [Option<Part>; 2],
    pub fixed: Fixed,
    pub targets: Option<Targets>,
    /// Whether it is the first draw of its render pass.
    pub is_first: bool,
    /// Whether what it writes was copied only after its render pass.
    pub is_late: bool,
    /// Every buffer with an address, if a shader follows any, by address.
    pub addressed: Vec<(u64, Part)>,
    pub buffers: FxHashMap<u64, Vec<(Range<u64>, Outcome)>>,
    pub images: FxHashMap<(u64, Shape), Outcome>,
}

impl Part {
    fn new(buffer: Arc<Object>, offset: u64, bytes: u64) -> Option<Self> {
        let Details::Buffer { size } = buffer.details else {
            return None;
        };
        Some(Self {
            buffer,
            range: offset.min(size)..offset.saturating_add(bytes).min(size),
        })
    }

    fn at(state: &State, place: Place, bytes: u64) -> Option<Self> {
        state
            .locate(place)
            .and_then(|(buffer, offset)| Self::new(buffer, offset, bytes))
    }

    /// What a descriptor of a buffer or texel buffer holds.
    pub fn of(descriptor: &Descriptor) -> Option<Self> {
        let object = descriptor.resource.object()?;
        match object.details {
            Details::View(view) => Self::new(object.parent()?, view.range.0, view.range.1),
            _ => Self::new(Arc::clone(object), descriptor.offset, descriptor.bytes),
        }
    }
}

/// The image behind a descriptor, and what its view shows.
pub fn image_of(descriptor: &Descriptor) -> Option<(Arc<Object>, Shape)> {
    let object = descriptor.resource.object()?;
    let (Details::View(view), image) = (object.details, object.parent()?) else {
        return None;
    };
    let shape = Shape::of(&view, &image.details.image()?);
    Some((image, shape))
}

impl Candidate {
    pub fn new(command: &Command<'_>, (kind, index): (CommandKind, u32), work: Work) -> Self {
        let (state, bound, point) = (command.state, command.bound, command.point);
        let originals = Vec::from_iter(
            command
                .shaders()
                .iter()
                .flat_map(|shaders| &shaders.originals)
                .cloned(),
        );
        let has_heaps = bound.mode == Some(Mode::Heaps);
        let declared = originals
            .iter()
            .map(|original| original.interface.push_constant_bytes)
            .max()
            .unwrap_or(0);
        let pushed = |bytes: u32| {
            Vec::from_iter(
                (0..bytes.min(1 << 16))
                    .step_by(4)
                    .flat_map(|offset| bound.constants.read::<4>(point, offset)),
            )
        };
        let (data, mut bindings) = (
            pushed(if has_heaps {
                state.context.limits.push_data_bytes
            } else {
                0
            }),
            Vec::<(Resource, Origin, bool)>::new(),
        );
        for original in &originals {
            for ((resource, mapping), &writes) in original
                .interface
                .resources
                .iter()
                .zip(&original.mappings)
                .zip(&original.writes)
            {
                if let Some((known, _, is_written)) = bindings.iter_mut().find(|(known, ..)| {
                    (known.set, known.binding) == (resource.set, resource.binding)
                }) {
                    (known.count, *is_written) = (
                        known.count.zip(resource.count).map(|(a, b)| a.max(b)),
                        *is_written || writes,
                    );
                    known.kind = if known.kind == ResourceKind::Sampler
                        || resource.kind == ResourceKind::CombinedImageSampler
                    {
                        resource.kind
                    } else {
                        known.kind
                    };
                    continue;
                }
                let layout = original
                    .layout
                    .as_ref()
                    .and_then(|layout| layout.sets.get(resource.set as usize));
                let origin = match (mapping, bound.sets.rows(point).get(resource.set as usize)) {
                    (&Some(mapping), _) => {
                        Origin::in_heap(state, bound.heaps, resource, mapping, &data)
                    }
                    (None, row) => Origin::in_set(
                        command.log,
                        row.map_or(0, |row| row.tag()),
                        layout.map(Arc::as_ref),
                        resource.binding,
                    ),
                };
                bindings.push((resource.clone(), origin, writes));
            }
        }
        let vertex = originals
            .iter()
            .filter(|original| original.stage == spv_instrument_report::Stage::Vertex);
        let locations = Vec::from_iter(
            vertex
                .flat_map(|original| &original.interface.inputs)
                .flat_map(|input| input.locations.clone().take(64)),
        );
        let attributes =
            bound
                .attributes(&locations)
                .into_iter()
                .map(|(start, binding, attribute)| {
                    (
                        start.and_then(|start| Part::at(state, start, binding.size)),
                        binding,
                        attribute,
                    )
                });
        let indices = |IndexBuffer {
                           start,
                           bytes,
                           width,
                           ..
                       }| Some((Part::at(state, start, bytes)?, width));
        let arguments = match work {
            Work::Indirect(Indirect {
                first,
                draws,
                stride,
                count,
            }) => {
                let bytes = u64::from(draws.saturating_sub(1))
                    .saturating_mul(stride)
                    .saturating_add(indirect_args::argument_bytes(kind));
                [
                    Part::at(state, first, bytes),
                    count.and_then(|count| Part::at(state, count, 4)),
                ]
            }
            _ => [None, None],
        };
        Self {
            kind,
            index,
            work,
            bindings,
            arguments,
            pipeline: command
                .shaders()
                .first()
                .and_then(|shaders| shaders.name.get()),
            pushed: pushed(declared),
            attributes: attributes.collect(),
            indices: bound
                .indices
                .filter(|_| kind.name().contains("Indexed"))
                .and_then(indices),
            fixed: bound.fixed.as_deref().copied().unwrap_or_default(),
            targets: None,
            is_first: false,
            is_late: false,
            addressed: if originals.iter().any(|original| original.follows_addresses) {
                addressed(state)
            } else {
                Vec::new()
            },
            originals,
            buffers: FxHashMap::default(),
            images: FxHashMap::default(),
        }
    }

    /// Asks for its copies. A draw's are made after its render pass, unless there is one from `before` that.
    pub fn copy(&mut self, state: &State, copies: &mut Copies, before: Option<&Copies>) {
        let follows_addresses = !self.addressed.is_empty();
        let mut parts =
            Vec::from_iter(self.addressed.iter().map(|(_, part)| (part.clone(), false)));
        let fixed = self
            .attributes
            .iter()
            .map(|(part, ..)| part)
            .chain(&self.arguments)
            .flatten()
            .chain(self.indices.iter().map(|(part, _)| part));
        parts.extend(fixed.map(|part| (part.clone(), false)));
        for (resource, origin, writes) in &self.bindings {
            let Some(Contents::Descriptors {
                written, is_whole, ..
            }) = origin.read(state, resource)
            else {
                continue;
            };
            for (_, descriptor) in written {
                parts.extend(Part::of(&descriptor).map(|part| (part, *writes)));
                if let Some((image, shape)) = image_of(&descriptor) {
                    let outcome = match may_be_elsewhere(&image, &descriptor, is_whole) {
                        true => Err(
                            "it is a render target in a partly bound array, so its layout is not known",
                        ),
                        false => copies.image(state, &image, shape, descriptor.layout),
                    };
                    self.images.insert((image.serial, shape), outcome);
                    self.is_late |= *writes && before.is_some();
                }
            }
        }
        for (Part { buffer, range }, writes) in parts {
            let early = before.and_then(|before| before.find(&buffer, &range));
            self.is_late |= (writes || follows_addresses) && before.is_some() && early.is_none();
            let outcome = early.map_or_else(|| copies.buffer(state, &buffer, range.clone()), Ok);
            self.buffers
                .entry(buffer.serial)
                .or_default()
                .push((range, outcome));
        }
    }
}

/// Whether the image may be in another layout than its descriptor says, in a way that matters to a device.
fn may_be_elsewhere(image: &Object, descriptor: &Descriptor, is_whole: bool) -> bool {
    let targets = vk::ImageUsageFlags::COLOR_ATTACHMENT
        | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
        | vk::ImageUsageFlags::STORAGE;
    !is_whole
        && descriptor.layout != vk::ImageLayout::GENERAL
        && image
            .details
            .image()
            .is_none_or(|image| image.usage.intersects(targets))
}

fn addressed(state: &State) -> Vec<(u64, Part)> {
    let whole = |(buffer, size, address): (vk::Buffer, u64, Option<u64>)| {
        Some((address?, Part::at(state, Place::Buffer(buffer, 0), size)?))
    };
    let mut all = Vec::from_iter(
        state
            .buffers
            .reachable()
            .into_iter()
            .filter_map(whole)
            .filter(|(_, part)| !part.buffer.is_lost()),
    );
    all.sort_by_key(|(address, part)| (*address, part.range.end));
    all
}
