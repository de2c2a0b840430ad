//! One `[[step]]`: a pipeline, what it reads and one command.

use spv_instrument_report::{Breakpoint, Checks};

use super::command::ASSEMBLY_KEYS;
use super::node::{Entry, Node, Table};
use super::{
    Action, Binding, BufferId, Compilation, Context, Data, Expectation, Raster, ShaderFile,
    VertexBuffer,
};
use crate::error::{Place, Result, ensure};
use crate::scalar::Number;

/// What a scenario sets for all its steps, and a step for itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inherited {
    pub checks: Option<Checks>,
    pub eager: Option<bool>,
    pub breakpoints: Vec<(Breakpoint, Place)>,
    pub compilation: Compilation,
}

impl Inherited {
    pub(super) const KEYS: &str = "checks eager break defines include target_env debug_info";

    pub(super) fn with(&self, table: &Table<'_>) -> Result<Self> {
        Ok(Self {
            checks: table.optional("checks", checks)?.or(self.checks),
            eager: table.optional("eager", Node::boolean)?.or(self.eager),
            breakpoints: [
                self.breakpoints.clone(),
                table.list("break", |node| Ok((node.parsed()?, node.place)))?,
            ]
            .concat(),
            compilation: self.compilation.with(table)?,
        })
    }
}

fn checks(node: Node<'_>) -> Result<Checks> {
    Ok(node
        .list(Node::parsed::<Checks>)?
        .into_iter()
        .fold(Checks::NONE, Checks::with))
}

/// The value of a specialization constant, by its id or its name.
#[derive(Debug)]
pub(crate) struct Constant {
    pub key: String,
    pub value: Number,
    pub place: Place,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub name: Option<String>,
    pub options: Inherited,
    /// Whether a barrier orders it after the step before.
    pub has_barrier: bool,
    /// Buffers that are destroyed before the command.
    pub free: Vec<BufferId>,
    pub shaders: Vec<ShaderFile>,
    pub constants: Vec<Constant>,
    pub bindings: Vec<Binding>,
    pub push_constants: Option<Data>,
    pub vertex_buffers: Vec<VertexBuffer>,
    pub action: Action,
    pub raster: Option<Raster>,
    pub expect: Vec<Expectation>,
    pub place: Place,
}

impl Step {
    pub(super) fn read(
        node: Node<'_>,
        inherited: &Inherited,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let table = node.table(&[
            "name shaders entry bindings push_constants specialization",
            "vertex_buffers vertex_data instance_data draw dispatch draw_mesh trace_rays expect free barrier",
            Raster::KEYS,
            ASSEMBLY_KEYS,
            Inherited::KEYS,
        ])?;
        let has_barrier = table.or("barrier", true, Node::boolean)?;
        if !has_barrier {
            table.forbid("free", "without a barrier, as earlier steps may still run")?;
        }
        let free = table.list("free", |name| context.live_buffer(name))?;
        context.freed.extend(&free);
        let options = inherited.with(&table)?;
        let entries = table.list("entry", Node::owned_string)?;
        let shader = |node| ShaderFile::read(node, &entries, &options.compilation);
        let shaders = table.required("shaders")?.list(shader)?;
        let mut vertex_buffers = VertexBuffer::read_all(&table, context)?;
        let vertices = super::vertex_data::read(&table, context, &mut vertex_buffers)?;
        let action = Action::read(&table, context, vertices)?;
        let raster = if action.rasterizes() {
            Some(Raster::read(&table, context)?)
        } else {
            table.forbid(Raster::KEYS, "in a step that draws nothing")?;
            None
        };
        Ok(Self {
            name: table.optional("name", Node::owned_string)?,
            options,
            has_barrier,
            free,
            shaders,
            constants: table.or("specialization", Vec::new(), constants)?,
            bindings: bindings(&table, context)?,
            push_constants: table.optional("push_constants", |node| {
                context.owner.set(super::fields::Owner::PushConstants);
                Data::read(node, context)
            })?,
            vertex_buffers,
            action,
            raster,
            expect: table.list("expect", |node| Expectation::read(node, context))?,
            place: node.place,
        })
    }
}

fn bindings(step: &Table<'_>, context: &Context<'_>) -> Result<Vec<Binding>> {
    let mut bindings = step.list("bindings", |node| Binding::read(node, context))?;
    bindings.sort_by_key(|binding| (binding.set, binding.binding));
    for (
        first,
        Binding {
            set,
            binding,
            place,
            ..
        },
    ) in bindings.iter().zip(bindings.iter().skip(1))
    {
        ensure!(
            (first.set, first.binding) != (*set, *binding),
            place,
            "set {set}, binding {binding} is given twice; an array takes a list of names"
        );
    }
    Ok(bindings)
}

/// `{ 0 = 4, NAME = 1.5 }`. The shader gives the types.
fn constants(node: Node<'_>) -> Result<Vec<Constant>> {
    let constant = |entry: Entry<'_>| {
        Ok(Constant {
            key: entry.key.to_owned(),
            value: entry.node.number()?,
            place: entry.place,
        })
    };
    node.entries()?.into_iter().map(constant).collect()
}
