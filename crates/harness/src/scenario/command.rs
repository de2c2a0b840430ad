//! A step's `draw`, `dispatch`, `draw_mesh` or `trace_rays`.

use ash::vk;
use spv_instrument_report::CommandKind;

use super::node::{Node, Table};
use super::{BufferRange, Context};
use crate::error::{Result, ensure};

/// The keys of a draw that may also stand in its step.
pub(super) const ASSEMBLY_KEYS: &str = "topology primitive_restart patch_points";

#[derive(Debug)]
pub(crate) enum Action {
    Draw(Draw),
    Launch(Launch, Grid),
}

/// The commands that take three counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launch {
    Dispatch,
    Mesh,
    Rays,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Grid {
    Direct([u32; 3]),
    Indirect(BufferRange),
}

#[derive(Debug)]
pub(crate) struct Draw {
    pub indices: Option<Indices>,
    pub vertices: Vertices,
    pub topology: Option<vk::PrimitiveTopology>,
    pub primitive_restart: bool,
    pub patch_points: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Indices {
    pub range: BufferRange,
    /// The bytes of one index.
    pub width: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Vertices {
    /// Without indices, `first_index` is the first vertex.
    Direct(vk::DrawIndexedIndirectCommand),
    Indirect(Indirect),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Indirect {
    pub range: BufferRange,
    pub draw_count: u32,
    pub stride: u32,
    pub count_buffer: Option<BufferRange>,
}

impl Action {
    /// `vertices` is how many the step's `vertex_data` has.
    pub(super) fn read(
        step: &Table<'_>,
        context: &Context<'_>,
        vertices: Option<u32>,
    ) -> Result<Self> {
        let (key, node) = step.exactly_one("draw dispatch draw_mesh trace_rays")?;
        let launch = match key {
            "draw" => return Draw::read(node, step, context, vertices).map(Self::Draw),
            "dispatch" => Launch::Dispatch,
            "draw_mesh" => Launch::Mesh,
            _ => Launch::Rays,
        };
        step.forbid(
            &format!("vertex_buffers vertex_data instance_data {ASSEMBLY_KEYS}"),
            "without `draw`",
        )?;
        if !node.value.is_table() {
            return Ok(Self::Launch(
                launch,
                Grid::Direct(node.up_to(1, Node::integer)?),
            ));
        }
        let table = node.table(&["indirect offset"])?;
        let range = words(
            table.required("indirect")?,
            table.get("offset"),
            12,
            context,
        )?;
        Ok(Self::Launch(launch, Grid::Indirect(range)))
    }

    pub fn rasterizes(&self) -> bool {
        matches!(self, Self::Draw(_) | Self::Launch(Launch::Mesh, _))
    }

    pub fn kind(&self) -> CommandKind {
        match self {
            Self::Draw(Draw {
                indices, vertices, ..
            }) => {
                let [plain, indexed] = match vertices {
                    Vertices::Direct(_) => [CommandKind::Draw, CommandKind::DrawIndexed],
                    Vertices::Indirect(Indirect {
                        count_buffer: None, ..
                    }) => [CommandKind::DrawIndirect, CommandKind::DrawIndexedIndirect],
                    Vertices::Indirect(_) => [
                        CommandKind::DrawIndirectCount,
                        CommandKind::DrawIndexedIndirectCount,
                    ],
                };
                if indices.is_some() { indexed } else { plain }
            }
            Self::Launch(Launch::Dispatch, Grid::Direct(_)) => CommandKind::Dispatch,
            Self::Launch(Launch::Dispatch, Grid::Indirect(_)) => CommandKind::DispatchIndirect,
            Self::Launch(Launch::Mesh, Grid::Direct(_)) => CommandKind::DrawMeshTasks,
            Self::Launch(Launch::Mesh, Grid::Indirect(_)) => CommandKind::DrawMeshTasksIndirect,
            Self::Launch(Launch::Rays, Grid::Direct(_)) => CommandKind::TraceRays,
            Self::Launch(Launch::Rays, Grid::Indirect(_)) => CommandKind::TraceRaysIndirect,
        }
    }
}

impl Draw {
    fn read(
        node: Node<'_>,
        step: &Table<'_>,
        context: &Context<'_>,
        given: Option<u32>,
    ) -> Result<Self> {
        let keys = [
            "count first_vertex instances first_instance",
            "indices index_type index_offset first_index vertex_offset",
            "indirect offset draw_count stride count_buffer count_offset",
            ASSEMBLY_KEYS,
        ];
        let table = node.table_or("count", &keys)?;
        let indices = table.optional("indices", |name| Indices::read(name, &table, context))?;
        match indices {
            Some(_) => table.forbid("first_vertex", "with `indices`; use `vertex_offset`")?,
            None => table.forbid(
                "index_type index_offset first_index vertex_offset",
                "without `indices`",
            )?,
        }
        let vertices = match table.get("indirect") {
            Some(name) => {
                Vertices::Indirect(Indirect::read(name, &table, indices.is_some(), context)?)
            }
            None => Vertices::Direct(direct(&table, indices, given)?),
        };
        let assembly = |key| table.get(key).or(step.get(key));
        Ok(Self {
            indices,
            vertices,
            topology: assembly("topology")
                .map(|node| node.choice(TOPOLOGIES))
                .transpose()?,
            primitive_restart: assembly("primitive_restart").map_or(Ok(false), Node::boolean)?,
            patch_points: assembly("patch_points").map_or(Ok(3), Node::positive)?,
        })
    }
}

fn direct(
    table: &Table<'_>,
    indices: Option<Indices>,
    given: Option<u32>,
) -> Result<vk::DrawIndexedIndirectCommand> {
    table.forbid(
        "offset draw_count stride count_buffer count_offset",
        "without `indirect`",
    )?;
    let first_index = table.or(
        if indices.is_some() {
            "first_index"
        } else {
            "first_vertex"
        },
        0,
        Node::integer,
    )?;
    let index_count = match indices {
        None => match given {
            Some(given) => table.or("count", given.saturating_sub(first_index), Node::integer)?,
            None => table.required("count")?.integer()?,
        },
        Some(Indices { range, width }) => {
            let held = (range.size / width) as u32;
            let count = table.or("count", held.saturating_sub(first_index), Node::integer)?;
            let end = u64::from(first_index) + u64::from(count);
            ensure!(
                end <= held.into(),
                table.place,
                "this draw reads {end} indices, but the index buffer holds {held}"
            );
            count
        }
    };
    Ok(vk::DrawIndexedIndirectCommand {
        index_count,
        first_index,
        instance_count: table.or("instances", 1, Node::integer)?,
        vertex_offset: table.or("vertex_offset", 0, Node::integer)?,
        first_instance: table.or("first_instance", 0, Node::integer)?,
    })
}

impl Indices {
    fn read(name: Node<'_>, table: &Table<'_>, context: &Context<'_>) -> Result<Self> {
        const WIDTHS: &[(&str, u64)] = &[("u8", 1), ("u16", 2), ("u32", 4)];
        let range = context.range(name, table.or("index_offset", 0, Node::integer)?, None)?;
        let declared = context.objects[range.buffer].data.integer_width();
        let width = table
            .optional("index_type", |node| node.choice(WIDTHS))?
            .or(declared);
        let width = width.ok_or_else(|| {
            name.place
                .mistake("this buffer is not of u8, u16 or u32 values; add `index_type`")
        })?;
        ensure!(
            range.offset % width == 0,
            table.place,
            "`index_offset` must be a multiple of {width}"
        );
        Ok(Self { range, width })
    }
}

impl Indirect {
    fn read(
        name: Node<'_>,
        table: &Table<'_>,
        indexed: bool,
        context: &Context<'_>,
    ) -> Result<Self> {
        table.forbid(
            "count first_vertex instances first_instance first_index vertex_offset",
            "with `indirect`, whose buffer gives it",
        )?;
        let command: u32 = if indexed { 20 } else { 16 };
        let stride = table.or("stride", command, Node::integer)?;
        ensure!(
            stride >= command && stride % 4 == 0,
            table.place,
            "`stride` must be a multiple of 4, and {command} or more"
        );
        let draw_count = table.or("draw_count", 1, Node::positive)?;
        let size = u64::from(draw_count - 1) * u64::from(stride) + u64::from(command);
        Ok(Self {
            range: words(name, table.get("offset"), size, context)?,
            draw_count,
            stride,
            count_buffer: table.optional("count_buffer", |name| {
                words(name, table.get("count_offset"), 4, context)
            })?,
        })
    }
}

/// `size` bytes of parameters that the device reads.
fn words(
    name: Node<'_>,
    offset: Option<Node<'_>>,
    size: u64,
    context: &Context<'_>,
) -> Result<BufferRange> {
    let offset = offset.map_or(Ok(0), Node::integer)?;
    ensure!(
        offset % 4 == 0,
        name.place,
        "the offset into this buffer must be a multiple of 4"
    );
    context.range(name, offset, Some(size))
}

#[rustfmt::skip]
const TOPOLOGIES: &[(&str, vk::PrimitiveTopology)] = &[
    ("point-list", vk::PrimitiveTopology::POINT_LIST),
    ("line-list", vk::PrimitiveTopology::LINE_LIST),
    ("line-strip", vk::PrimitiveTopology::LINE_STRIP),
    ("triangle-list", vk::PrimitiveTopology::TRIANGLE_LIST),
    ("triangle-strip", vk::PrimitiveTopology::TRIANGLE_STRIP),
    ("triangle-fan", vk::PrimitiveTopology::TRIANGLE_FAN),
    ("line-list-with-adjacency", vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY),
    ("line-strip-with-adjacency", vk::PrimitiveTopology::LINE_STRIP_WITH_ADJACENCY),
    ("triangle-list-with-adjacency", vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY),
    ("triangle-strip-with-adjacency", vk::PrimitiveTopology::TRIANGLE_STRIP_WITH_ADJACENCY),
    ("patch-list", vk::PrimitiveTopology::PATCH_LIST),
];
