//! A scenario's resources, and the names by which its steps find them.

use super::fields::{Layouts, Owner};
use std::cell::Cell;
use std::collections::HashMap;

use super::node::{Entry, Node, Table, one_of};
use super::{
    Buffer, BufferId, BufferRange, Data, Image, ImageId, MAX_BYTES, Objects, Sampler, Structure,
    StructureId,
};
use crate::error::{Place, Result, ensure};

/// What has been read so far, and the names that the rest may use.
pub(super) struct Context<'a> {
    pub layouts: Option<&'a Layouts>,
    pub uses_names: Cell<bool>,
    /// The step that is being read, and what the data that is being read belongs to.
    pub step: usize,
    pub owner: Cell<Owner>,
    pub objects: Objects,
    buffers: Vec<Entry<'a>>,
    images: Vec<Entry<'a>>,
    samplers: Vec<Entry<'a>>,
    structures: Vec<Entry<'a>>,
    pub freed: Vec<BufferId>,
    loaded_bytes: Cell<u64>,
}

impl<'a> Context<'a> {
    /// The scenario's own table comes last. Its resources take the place of imported ones of the same name.
    pub fn new(tables: &[Table<'a>], layouts: Option<&'a Layouts>) -> Result<Self> {
        let entries = |key| {
            let (mut all, mut places) = (Vec::<Entry<'a>>::new(), HashMap::new());
            for (table, is_own) in tables
                .iter()
                .zip(1..)
                .map(|(table, number)| (table, number == tables.len()))
            {
                for entry in table.or(key, Vec::new(), Node::entries)? {
                    let place = *places.entry(entry.key).or_insert(all.len());
                    match all.get_mut(place) {
                        Some(imported) if is_own => *imported = entry,
                        Some(other) => {
                            return Err(entry.place.mistake(format!(
                                "{} also has `{}` in [{key}]",
                                other.node.part.path.display(),
                                entry.key
                            )));
                        }
                        None => all.push(entry),
                    }
                }
            }
            Ok(all)
        };
        Ok(Self {
            layouts,
            uses_names: Cell::new(false),
            step: 0,
            owner: Cell::new(Owner::Image),
            objects: Objects::default(),
            buffers: entries("buffers")?,
            images: entries("images")?,
            samplers: entries("samplers")?,
            structures: entries("acceleration_structures")?,
            freed: Vec::new(),
            loaded_bytes: Cell::new(0),
        })
    }

    pub fn read_resources(&mut self) -> Result<()> {
        for &Entry { key, node, .. } in &self.buffers {
            self.owner
                .set(Owner::Buffer(BufferId(self.objects.buffers.len())));
            let (data, is_uninitialized) = match node.has_key("uninitialized") {
                true => {
                    let table = node.table(&["size uninitialized"])?;
                    (
                        Data::zeroes(table.required("size")?)?,
                        table.required("uninitialized")?.boolean()?,
                    )
                }
                false => (Data::read_with(node, self, "old_address")?, false),
            };
            ensure!(
                data.size > 0,
                node.place,
                "a buffer needs at least one byte: give it data or a `size`"
            );
            self.objects.buffers.push(Buffer {
                name: key.to_owned(),
                data,
                is_uninitialized,
                old_address: node
                    .value
                    .get("old_address")
                    .map(|value| Node::new(value, node.part).integer())
                    .transpose()?,
            });
        }
        self.owner.set(Owner::Image);
        for &Entry { key, node, .. } in &self.images {
            let image = Image::read(key, node, self)?;
            self.objects.images.push(image);
        }
        for entry in &self.samplers {
            Sampler::read(entry.node)?;
        }
        for entry in &self.structures {
            self.objects.structures.push(Structure::read(entry.node)?);
        }
        Ok(())
    }

    /// Keeps many large files from filling memory before the scenario's total is known.
    pub fn count_loaded(&self, bytes: u64, place: Place) -> Result<()> {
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

    pub fn buffer(&self, node: Node<'_>) -> Result<BufferId> {
        position(&self.buffers, node, "buffers").map(BufferId)
    }

    /// A buffer that no step so far has freed.
    pub fn live_buffer(&self, node: Node<'_>) -> Result<BufferId> {
        let buffer = self.buffer(node)?;
        ensure!(
            !self.freed.contains(&buffer),
            node.place,
            "this buffer has been freed; only its address can be used"
        );
        Ok(buffer)
    }

    /// `size` bytes of the buffer `name` from `offset`, or all the rest.
    pub fn range(&self, name: Node<'_>, offset: u64, size: Option<u64>) -> Result<BufferRange> {
        let buffer = self.live_buffer(name)?;
        let length = self.objects[buffer].data.size as u64;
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

    pub fn image(&self, node: Node<'_>) -> Result<ImageId> {
        position(&self.images, node, "images").map(ImageId)
    }

    pub fn structure(&self, node: Node<'_>) -> Result<StructureId> {
        position(&self.structures, node, "acceleration_structures").map(StructureId)
    }

    /// A sampler in place, one of `[samplers]`, or the name of a filter.
    pub fn sampler(&self, node: Node<'_>) -> Result<Sampler> {
        if node.value.is_table() {
            return Sampler::read(node);
        }
        match (
            position(&self.samplers, node, "samplers"),
            node.choice(Sampler::FILTERS),
        ) {
            (Ok(index), _) => Sampler::read(self.samplers[index].node),
            (_, Ok(filter)) => Ok(Sampler::filtering(filter)),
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
