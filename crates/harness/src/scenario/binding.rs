//! A step's `bindings`.

use ash::vk::ImageViewType as View;
use spv_instrument_report::Format;

use super::node::{Node, Table};
use super::{BufferRange, Context, ImageId, Sampler, StructureId};
use crate::error::{Place, Result, ensure};

/// The most descriptors in one binding.
const MAX_COUNT: usize = 1 << 20;

const BUFFER_KEYS: &str = "offset range dynamic_offset format";
const IMAGE_KEYS: &str = "level levels layer layers view";
const DESCRIPTOR_KEYS: &str = "buffer|buffers image|images sampler|samplers acceleration_structure \
     offset range dynamic_offset format level levels layer layers view";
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
    /// The array's first elements.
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
    pub place: Place,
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
        let descriptors = match table.at_most_one("array buffer image acceleration_structure")? {
            Some(("array", array)) => {
                table.forbid(
                    &format!("sampler {BUFFER_KEYS} {IMAGE_KEYS}"),
                    "beside `array`; give it to each element",
                )?;
                array
                    .list(|element| descriptors(&element.table(&[DESCRIPTOR_KEYS])?, context))?
                    .concat()
            }
            _ => descriptors(&table, context)?,
        };
        let count = table.optional("count", Node::positive)?;
        let given = descriptors.len();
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
        let alone = |sampler| Descriptor {
            resource: None,
            sampler: Some(sampler),
            view: None,
            place: table.place,
        };
        return Ok(samplers.into_iter().map(alone).collect());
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
            place: name.place,
        })
    };
    names.into_iter().enumerate().map(descriptor).collect()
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
