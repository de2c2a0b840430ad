//! A step's `bindings`.

use ash::vk::{self, ImageViewType as View};
use spv_instrument_report::Format;

use super::node::{Node, Table};
use super::{BufferRange, Context, ImageId, Sampler, StructureId};
use crate::error::{Place, Result, ensure};

/// The most descriptors in one binding.
const MAX_COUNT: usize = 1 << 20;

const BUFFER_KEYS: &str = "offset range dynamic_offset format";
const IMAGE_KEYS: &str = "level levels layer layers view swizzle unfit";
const DESCRIPTOR_KEYS: &str = "buffer|buffers image|images sampler|samplers acceleration_structure \
     offset range dynamic_offset format level levels layer layers view swizzle unfit null destroyed";
const VIEWS: &[(&str, View)] = &[
    ("1d", View::TYPE_1D),
    ("2d", View::TYPE_2D),
    ("3d", View::TYPE_3D),
    ("cube", View::CUBE),
    ("1d-array", View::TYPE_1D_ARRAY),
    ("2d-array", View::TYPE_2D_ARRAY),
    ("cube-array", View::CUBE_ARRAY),
];

#[derive(Debug)]
pub(crate) struct Binding {
    pub set: u32,
    pub binding: u32,
    /// In the order of their elements. Any others are unwritten.
    pub descriptors: Vec<Descriptor>,
    /// The layout's count, where the scenario gives one.
    pub count: Option<u32>,
    pub variable_count: bool,
    pub partially_bound: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub resource: Option<Resource>,
    pub sampler: Option<Sampler>,
    /// Chooses among the types as which aliased variables could take an image.
    pub view: Option<View>,
    pub swizzle: vk::ComponentMapping,
    pub element: u32,
    pub state: State,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Valid,
    Null,
    /// Its resource is destroyed once it is written.
    Destroyed,
    /// It is written as given, although that may not suit the shader.
    Unfit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    /// `range` includes the dynamic offset.
    Buffer {
        range: BufferRange,
        dynamic_offset: Option<u32>,
        format: Option<Format>,
    },
    Image(ImageRange),
    Structure(StructureId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageRange {
    pub image: ImageId,
    pub level: u32,
    pub levels: u32,
    pub layer: u32,
    pub layers: u32,
}

impl ImageRange {
    /// Reads `level`, `levels`, `layer` and `layers`. The counts default to all the rest.
    pub(super) fn read(image: ImageId, table: &Table<'_>, context: &Context<'_>) -> Result<Self> {
        let span = |first_key, count_key, total: u32| {
            let first = table.or(first_key, 0, Node::integer)?;
            let count = table.or(count_key, total.saturating_sub(first), Node::positive)?;
            ensure!(
                first < total && count <= total - first,
                table.place,
                "the image has only {total} {first_key}(s)"
            );
            Ok((first, count))
        };
        let (level, levels) = span("level", "levels", context.objects[image].levels)?;
        let (layer, layers) = span("layer", "layers", context.objects[image].layers)?;
        Ok(Self {
            image,
            level,
            levels,
            layer,
            layers,
        })
    }
}

impl Binding {
    pub(super) fn read(node: Node<'_>, context: &Context<'_>) -> Result<Self> {
        let table = node.table(&[
            "set binding",
            DESCRIPTOR_KEYS,
            "array count variable_count partially_bound",
        ])?;
        let descriptors =
            match table.at_most_one("array buffer image acceleration_structure")? {
                Some(("array", array)) => {
                    table.forbid(
                        &format!("sampler {BUFFER_KEYS} {IMAGE_KEYS}"),
                        "beside `array`; give it to each element",
                    )?;
                    let mut all = Vec::<Descriptor>::new();
                    for item in array.items() {
                        let (table, next) = (
                            item.table(&[DESCRIPTOR_KEYS, "element"])?,
                            all.last().map_or(0, |last| last.element + 1),
                        );
                        let first = table.or("element", next, Node::integer)?;
                        ensure!(
                            first >= next && first as usize <= MAX_COUNT,
                            item.place,
                            "elements rise, up to the limit of {MAX_COUNT} descriptors"
                        );
                        all.extend(descriptors(&table, context)?.into_iter().map(|each| {
                            Descriptor {
                                element: first + each.element,
                                ..each
                            }
                        }));
                    }
                    all
                }
                _ => descriptors(&table, context)?,
            };
        let count = table.optional("count", Node::positive)?;
        let given = descriptors
            .last()
            .map_or(0, |last| last.element as usize + 1);
        ensure!(
            given > 0 || count.is_some(),
            node.place,
            "expected at least one descriptor, or a `count`"
        );
        ensure!(
            count.is_none_or(|count| count as usize >= given),
            node.place,
            "`count` is less than the {given} descriptors given"
        );
        ensure!(
            count.map_or(given, |count| count as usize) <= MAX_COUNT,
            node.place,
            "this binding is past the limit of {MAX_COUNT} descriptors"
        );
        Ok(Self {
            set: table.or("set", 0, Node::integer)?,
            binding: table.required("binding")?.integer()?,
            descriptors,
            count,
            variable_count: table.or("variable_count", false, Node::boolean)?,
            partially_bound: table.or("partially_bound", false, Node::boolean)?,
            place: node.place,
        })
    }
}

/// One descriptor for each name in `table`.
fn descriptors(table: &Table<'_>, context: &Context<'_>) -> Result<Vec<Descriptor>> {
    let samplers = table.list("sampler", |node| context.sampler(node))?;
    let state = match table.at_most_one("null destroyed unfit")? {
        Some((key, node)) if node.boolean()? => match key {
            "null" => State::Null,
            "destroyed" => State::Destroyed,
            _ => State::Unfit,
        },
        _ => State::Valid,
    };
    let blank = Descriptor {
        resource: None,
        sampler: None,
        view: None,
        swizzle: table.or("swizzle", Default::default(), swizzle)?,
        element: 0,
        state,
        place: table.place,
    };
    if state == State::Null {
        table.forbid(
            &format!("buffer image acceleration_structure {BUFFER_KEYS} {IMAGE_KEYS}"),
            "with `null`",
        )?;
        return Ok(vec![Descriptor {
            sampler: samplers.first().copied(),
            ..blank
        }]);
    } else if table.get("buffer").or(table.get("image")).is_none() {
        table.forbid("destroyed", "without `buffer` or `image`")?;
    }
    let resource = table.at_most_one("buffer image acceleration_structure")?;
    let kind = resource.map(|(kind, _)| kind);
    if kind != Some("buffer") {
        table.forbid(BUFFER_KEYS, "without `buffer`")?;
    }
    if kind != Some("image") {
        table.forbid(IMAGE_KEYS, "without `image`")?;
    }
    let Some((kind, names)) = resource else {
        if table.get("sampler").is_none() {
            table.exactly_one("buffer image sampler acceleration_structure")?;
        }
        let alone = |(sampler, element)| Descriptor {
            sampler: Some(sampler),
            element,
            ..blank
        };
        return Ok(samplers.into_iter().zip(0..).map(alone).collect());
    };
    if kind != "image" {
        table.forbid("sampler", "without `image`")?;
    }
    let names = names.items();
    ensure!(
        samplers.len() <= 1 || samplers.len() == names.len(),
        table.place,
        "expected one sampler, or one for each image"
    );
    let descriptor = |(index, name): (usize, Node<'_>)| {
        let resource = match kind {
            "buffer" => buffer(name, table, context)?,
            "image" => Resource::Image(ImageRange::read(context.image(name)?, table, context)?),
            _ => Resource::Structure(context.structure(name)?),
        };
        let sampler = samplers.get(index).or(samplers.first()).copied();
        Ok(Descriptor {
            resource: Some(resource),
            sampler,
            view: table.optional("view", |node| node.choice(VIEWS))?,
            element: index as u32,
            place: name.place,
            ..blank
        })
    };
    names.into_iter().enumerate().map(descriptor).collect()
}

/// Four of `r`, `g`, `b`, `a`, `0` and `1`.
fn swizzle(node: Node<'_>) -> Result<vk::ComponentMapping> {
    let channel = |letter: char| {
        Some(vk::ComponentSwizzle::from_raw(
            "01rgba".find(letter.to_ascii_lowercase())? as i32 + 1,
        ))
    };
    let channels: Option<Vec<_>> = node.string()?.trim().chars().map(channel).collect();
    let Some(&[r, g, b, a]) = channels.as_deref() else {
        return Err(node.expected("four of r, g, b, a, 0 and 1, such as \"rrr1\""));
    };
    Ok(vk::ComponentMapping { r, g, b, a })
}

fn buffer(name: Node<'_>, table: &Table<'_>, context: &Context<'_>) -> Result<Resource> {
    let dynamic_offset: Option<u32> = table.optional("dynamic_offset", Node::integer)?;
    let offset = table
        .or("offset", 0u64, Node::integer)?
        .saturating_add(dynamic_offset.unwrap_or(0).into());
    let range = context.range(
        name,
        offset,
        table.optional("range", Node::positive)?.map(u64::from),
    )?;
    Ok(Resource::Buffer {
        range,
        dynamic_offset,
        format: table.optional("format", Node::format)?,
    })
}
