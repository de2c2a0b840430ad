//! A scenario's resources, and the names by which its steps find them.

use std::cell::Cell;
use std::path::Path;

use super::node::{Entry, Node, Table, one_of};
use super::{
    Buffer, BufferId, BufferRange, Data, Image, ImageId, MAX_BYTES, Objects, Sampler, Structure,
    StructureId,
};
use crate::error::{Place, Result, ensure};

/// What has been read so far, and the names that the rest may use.
pub(super) struct Context<'a> {
    pub folder: &'a Path,
    pub objects: Objects,
    buffers: Vec<Entry<'a>>,
    images: Vec<Entry<'a>>,
    samplers: Vec<Entry<'a>>,
    structures: Vec<Entry<'a>>,
    pub freed: Vec<BufferId>,
    loaded_bytes: Cell<u64>,
}

impl<'a> Context<'a> {
    pub fn new(table: &Table<'a>, folder: &'a Path) -> Result<Self> {
        let entries = |key| table.or(key, Vec::new(), Node::entries);
        Ok(Self {
            folder,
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
            let (data, is_uninitialized) = match node.has_key("uninitialized") {
                true => {
                    let table = node.table(&["size uninitialized"])?;
                    (
                        Data::zeroes(table.required("size")?)?,
                        table.required("uninitialized")?.boolean()?,
                    )
                }
                false => (Data::read(node, self)?, false),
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
            });
        }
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
            (_, Ok(filter)) => Ok(Sampler {
                filter,
                ..Sampler::default()
            }),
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
