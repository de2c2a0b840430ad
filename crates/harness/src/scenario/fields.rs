//! Data that is given by the names of a shader's own fields, and takes its layout from that shader.

use std::{collections::HashMap, rc::Rc};

use spv_instrument_ir::{Id, Module, Placed, StageVariable, Type};

use super::node::{Node, one_of};
use super::{BufferId, Context, Data, MAX_BYTES};
use crate::error::{Result, Stop, ensure};
use crate::scalar::{Scalar, class_of};

/// The most values in one `fields`.
const MAX_FIELDS: usize = 1 << 20;

/// A buffer's or push constants' type in one shader.
#[derive(Clone)]
pub(crate) struct Block {
    pub module: Rc<Module>,
    pub ty: Id,
    /// What `block` can call it: its type's name, or its variable's.
    pub names: Vec<String>,
    /// The step's specialization constants, on which the lengths of arrays can depend.
    pub constants: Vec<(u32, u64)>,
}

#[derive(Default)]
pub(crate) struct StepLayout {
    pub push_constants: Vec<Block>,
    pub inputs: Vec<StageVariable>,
}

#[derive(Default)]
pub(crate) struct Layouts {
    /// The blocks as which each buffer is bound, by its index.
    pub bound: HashMap<usize, Vec<Block>>,
    /// Those that shaders reach by address.
    pub addressed: Vec<Block>,
    pub steps: Vec<StepLayout>,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Buffer(BufferId),
    PushConstants,
    Image,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    pub offset: usize,
    pub data: Data,
}

/// The values in `node`, and the bytes of their block. Of several blocks, the one that has such fields counts.
pub(super) fn read(
    node: Node<'_>,
    wanted: Option<Node<'_>>,
    context: &Context<'_>,
) -> Result<(Vec<Field>, usize)> {
    context.uses_names.set(true);
    let (all, unknown) = match (context.owner.get(), context.layouts) {
        (Owner::Image, _) => return Err(node.place.mistake("an image has no fields")),
        (_, None) => return Ok((Vec::new(), 0)),
        (Owner::Buffer(buffer), Some(layouts)) => {
            let bound = layouts.bound.get(&buffer.0).map_or(&[][..], Vec::as_slice);
            let addressed = layouts
                .addressed
                .iter()
                .filter(|_| bound.is_empty() || wanted.is_some());
            (
                Vec::from_iter(bound.iter().chain(addressed)),
                "no shader has this buffer as a block, so its layout is not known",
            )
        }
        (Owner::PushConstants, Some(layouts)) => (
            Vec::from_iter(&layouts.steps[context.step].push_constants),
            "the step's shaders have no push constants",
        ),
    };
    ensure!(!all.is_empty(), node.place, "{unknown}");
    let name = wanted.map(Node::string).transpose()?;
    let (mut found, mut mistake) = (None::<(&Block, Packer<'_, '_>)>, None::<Stop>);
    for block in all
        .iter()
        .filter(|block| name.is_none_or(|name| block.names.iter().any(|own| own == name)))
    {
        let mut packer = Packer {
            module: &block.module,
            length: Box::new(block.module.specialize(&block.constants)),
            context,
            fields: Vec::new(),
            end: 0,
        };
        match (packer.pack_block(block.ty, node), &mut found) {
            // The mistake furthest on is that of the block which fits best.
            (Err(stop), _) => {
                mistake = mistake.into_iter().chain([stop]).max_by_key(|stop| {
                    if let Stop::Mistake(place, _) = stop {
                        place.0
                    } else {
                        0
                    }
                })
            }
            (Ok(()), Some((first, earlier))) => {
                let places = |packer: &Packer<'_, '_>| {
                    Vec::from_iter(
                        packer
                            .fields
                            .iter()
                            .map(|field| (field.offset, field.data.size)),
                    )
                };
                ensure!(
                    places(earlier) == places(&packer),
                    node.place,
                    "these fields lie differently in {} and {}; choose with `block`",
                    title(first),
                    title(block)
                );
                earlier.end = earlier.end.max(packer.end);
            }
            (Ok(()), None) => found = Some((block, packer)),
        }
    }
    let names = || {
        one_of(
            all.iter()
                .flat_map(|block| &block.names)
                .map(String::as_str),
        )
    };
    let (_, packer) = found
        .ok_or_else(|| mistake.unwrap_or_else(|| wanted.unwrap_or(node).expected(&names())))?;
    Ok((packer.fields, packer.end))
}

fn title(block: &Block) -> String {
    block
        .names
        .first()
        .map_or("a block without a name".to_owned(), |name| {
            format!("`{name}`")
        })
}

struct Packer<'a, 'c> {
    module: &'a Module,
    length: Box<dyn Fn(Id) -> Option<u64> + 'a>,
    context: &'a Context<'c>,
    fields: Vec<Field>,
    end: usize,
}

impl Packer<'_, '_> {
    fn pack_block(&mut self, ty: Id, node: Node<'_>) -> Result<()> {
        self.reach(
            self.module.extent(ty.into(), &self.length).unwrap_or(0),
            node,
        )?;
        self.pack(ty.into(), 0, "", node)?;
        // Of two values for one place the later counts, as an element's does after `all`.
        self.fields.reverse();
        self.fields.sort_by_key(|field| field.offset);
        self.fields.dedup_by_key(|field| field.offset);
        Ok(())
    }

    fn reach(&mut self, end: u64, node: Node<'_>) -> Result<()> {
        ensure!(
            end <= MAX_BYTES as u64,
            node.place,
            "this is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        );
        self.end = self.end.max(end as usize);
        Ok(())
    }

    fn pack(&mut self, placed: Placed, offset: u64, name: &str, node: Node<'_>) -> Result<()> {
        let data = match self.module.ty(placed.ty) {
            Type::Struct { members } => {
                return self.pack_struct(placed.ty, members.len() as u32, offset, name, node);
            }
            Type::Pointer { .. } => self.address(node)?,
            Type::Scalar(scalar) => {
                let scalar = Scalar {
                    class: class_of(scalar),
                    bits: scalar.width(),
                };
                ensure!(
                    matches!(scalar.bits, 8 | 16 | 32 | 64),
                    node.place,
                    "`{name}` has a type that scenarios cannot write"
                );
                match node.value {
                    value if value.is_array() => {
                        return Err(node.expected(&format!("one {scalar} for `{name}`")));
                    }
                    value if value.is_table() && scalar.bits == 64 => self.address(node)?,
                    _ => Data::of_values(scalar, node)?,
                }
            }
            _ => return self.pack_elements(placed, offset, name, node),
        };
        ensure!(
            self.fields.len() < MAX_FIELDS,
            node.place,
            "this is past the limit of {MAX_FIELDS} values; load large data with `file`"
        );
        self.reach(offset + data.size as u64, node)?;
        self.fields.push(Field {
            name: name.to_owned(),
            offset: offset as usize,
            data,
        });
        Ok(())
    }

    /// A buffer's name, a table with `address`, or a number such as 0.
    fn address(&self, node: Node<'_>) -> Result<Data> {
        if node.value.is_integer() {
            return Data::of_values(
                Scalar {
                    class: crate::scalar::Class::Unsigned,
                    bits: 64,
                },
                node,
            );
        }
        let table = node.table_or("address", &["address offset"])?;
        Ok(Data::of_address(
            self.context.buffer(table.required("address")?)?,
            table.or("offset", 0, Node::integer)?,
            node.place,
        ))
    }

    fn pack_struct(
        &mut self,
        ty: Id,
        count: u32,
        offset: u64,
        name: &str,
        node: Node<'_>,
    ) -> Result<()> {
        let module = self.module;
        let names = Vec::from_iter((0..count).map(|index| {
            module
                .member_name(ty, index)
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| index.to_string())
        }));
        // Compilers wrap arrays and matrices in structs that the user never wrote, and that need not be named.
        if let ([only], Some(member)) = (&names[..], module.member(ty, 0))
            && !(node.has_key(only)
                && (only != "0" || matches!(module.ty(member.part.ty), Type::Scalar(_))))
            && (!node.value.is_table()
                || matches!(only.as_str(), "0" | "__member0")
                || node.has_key("all")
                || node.has_key("length"))
        {
            let name = if name.is_empty() && !matches!(only.as_str(), "0" | "__member0") {
                only
            } else {
                name
            };
            return self.pack(member.part, offset + u64::from(member.offset), name, node);
        }
        let subject = if name.is_empty() {
            "the block".to_owned()
        } else {
            format!("`{name}`")
        };
        let known = || one_of(names.iter().map(String::as_str));
        for entry in node
            .entries()
            .map_err(|_| node.expected(&format!("a table of the fields of {subject}")))?
        {
            let index = names
                .iter()
                .position(|own| own == entry.key)
                .map(|index| index as u32)
                .or_else(|| entry.key.parse().ok());
            let member = index.and_then(|index| module.member(ty, index));
            let member = member.ok_or_else(|| {
                entry.place.mistake(format!(
                    "{subject} has no field `{}`; expected {}",
                    entry.key,
                    known()
                ))
            })?;
            let inner = if name.is_empty() {
                entry.key.to_owned()
            } else {
                format!("{name}.{}", entry.key)
            };
            self.pack(
                member.part,
                offset + u64::from(member.offset),
                &inner,
                entry.node,
            )?;
        }
        Ok(())
    }

    /// A list of the first elements, or a table with `length`, `all` and single elements by their index.
    fn pack_elements(
        &mut self,
        placed: Placed,
        offset: u64,
        name: &str,
        node: Node<'_>,
    ) -> Result<()> {
        let ty = self.module.ty(placed.ty);
        let step = self.module.element(placed).ok_or_else(|| {
            node.place
                .mistake(format!("`{name}` has a type that scenarios cannot write"))
        })?;
        let fixed = match ty {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => Some(count.into()),
            Type::Array { length, .. } => (self.length)(length),
            _ => None,
        };
        let letters = if matches!(ty, Type::Vector { .. }) {
            &["x", "y", "z", "w"][..]
        } else {
            &[]
        };
        let (mut given, mut all, mut length) = (Vec::new(), None, None);
        match node.entries() {
            Err(_) if node.value.is_array() => given.extend((0..).zip(node.items())),
            Err(_) => return Err(node.expected(&format!("a list for `{name}`"))),
            Ok(entries) => {
                for entry in entries {
                    match (entry.key, entry.key.parse().ok().or(letters.iter().position(|&letter| letter == entry.key).map(|index| index as u64))) {
                        ("all", _) => all = Some(entry.node),
                        ("length", _) => length = Some(entry.node.integer::<u32>()?.into()),
                        (_, Some(index)) => given.push((index, entry.node)),
                        (key, None) => return Err(entry.place.mistake(format!("`{name}` has elements, so expected an index, `all` or `length`, found `{key}`"))),
                    }
                }
            }
        }
        let used = given
            .iter()
            .map(|&(index, _)| index.saturating_add(1))
            .chain(length)
            .max()
            .unwrap_or(0);
        let count = fixed.or(length).unwrap_or(used);
        let parts = if matches!(ty, Type::Matrix { .. }) {
            "lists, one for each column"
        } else {
            "elements"
        };
        ensure!(
            used <= count,
            node.place,
            "`{name}` has {count} {parts}, not {used}"
        );
        ensure!(
            all.is_none() || fixed.or(length).is_some(),
            node.place,
            "`{name}` has no length of its own, so `all` needs `length`"
        );
        if fixed.is_none() {
            self.reach(
                offset.saturating_add(count.saturating_mul(step.stride.into())),
                node,
            )?;
        }
        let repeated = all
            .into_iter()
            .flat_map(|all| (0..length.unwrap_or(count)).map(move |index| (index, all)));
        for (index, item) in repeated.chain(given) {
            let (before, inner) = (
                self.fields.len(),
                letters.get(index as usize).map_or_else(
                    || format!("{name}[{index}]"),
                    |letter| format!("{name}.{letter}"),
                ),
            );
            self.pack(
                step.part,
                offset.saturating_add(index.saturating_mul(step.stride.into())),
                &inner,
                item,
            )?;
            ensure!(
                self.fields.len() > before || all.is_none_or(|all| all.place != item.place),
                item.place,
                "`all` gives no value"
            );
        }
        Ok(())
    }
}
