//! The bytes of buffers, images, push constants and expectations.

use std::fs;

use super::fields::{self, Field};
use super::node::{Node, Table};
use super::{BufferId, Context, MAX_BYTES};
use crate::error::{Place, Result, ensure};
use crate::scalar::{Class, Scalar};

/// The keys that give contents. A table has at most one of them.
pub(super) const CONTENT_KEYS: &str =
    "u8 u16 u32 u64 i8 i16 i32 i64 f16 f32 f64 file address data fields";

const BYTE: Scalar = Scalar {
    class: Class::Unsigned,
    bits: 8,
};
const ADDRESS: Scalar = Scalar {
    class: Class::Unsigned,
    bits: 64,
};

/// Contents, `repeat` times over, then zeroes up to `size`.
#[derive(Debug, Default)]
pub(crate) struct Data {
    content: Content,
    repeat: usize,
    pub size: usize,
    pub place: Place,
}

#[derive(Debug)]
enum Content {
    Values(Scalar, Vec<u8>),
    File(Vec<u8>),
    Address {
        buffer: BufferId,
        offset: i64,
    },
    Parts(Vec<Data>),
    /// In the order of their offsets, with the bytes of the block that they are in.
    Fields(Vec<Field>, usize),
}

impl Default for Content {
    fn default() -> Self {
        Self::Parts(Vec::new())
    }
}

impl Content {
    fn size(&self) -> usize {
        match self {
            Self::Values(_, bytes) | Self::File(bytes) => bytes.len(),
            Self::Address { .. } => ADDRESS.bytes(),
            Self::Fields(_, bytes) => *bytes,
            Self::Parts(parts) => parts
                .iter()
                .fold(0, |sum, part| sum.saturating_add(part.size)),
        }
    }
}

impl Data {
    pub fn from_bytes(bytes: Vec<u8>, place: Place) -> Self {
        Self {
            size: bytes.len(),
            content: Content::File(bytes),
            repeat: 1,
            place,
        }
    }

    pub(super) fn zeroes(size: Node<'_>) -> Result<Self> {
        Self {
            size: size.integer()?,
            place: size.place,
            ..Self::default()
        }
        .within_limit()
    }

    /// Reads a table of data, or a list of them.
    pub(super) fn read(node: Node<'_>, context: &Context<'_>) -> Result<Self> {
        Self::read_with(node, context, "")
    }

    /// The same, where the table may also have the words `other_keys`.
    pub(super) fn read_with(
        node: Node<'_>,
        context: &Context<'_>,
        other_keys: &'static str,
    ) -> Result<Self> {
        if !node.value.is_table() && !node.value.is_array() {
            return Err(node.expected("data such as { u32 = [1, 2] }"));
        }
        let table = node.table_or(
            "data",
            &[CONTENT_KEYS, "block repeat size offset", other_keys],
        )?;
        if table.get("address").is_none() {
            table.forbid("offset", "without `address`")?;
        }
        let mut data = Self::contents(&table, context, table.or("offset", 0, Node::integer)?)?;
        if let Some(node) = table.get("size") {
            let size = node.integer()?;
            ensure!(
                size >= data.size || data.is_left_out(context),
                node.place,
                "the data takes {} bytes, more than this size",
                data.size
            );
            data.size = size;
        }
        data.within_limit()
    }

    /// Reads the content key and `repeat` of a table that has other keys too.
    pub(super) fn contents(
        table: &Table<'_>,
        context: &Context<'_>,
        address_offset: i64,
    ) -> Result<Self> {
        let content = match table.at_most_one(CONTENT_KEYS)? {
            None => Content::default(),
            Some(("fields", node)) => {
                let (fields, bytes) = fields::read(node, table.get("block"), context)?;
                Content::Fields(fields, bytes)
            }
            Some(("file", node)) => Content::File(read_file(node, context)?),
            Some(("address", node)) => Content::Address {
                buffer: context.buffer(node)?,
                offset: address_offset,
            },
            Some((key, node)) => match Scalar::from_key(key) {
                Some(scalar) => Content::Values(scalar, values(node, scalar)?),
                None => Content::Parts(parts(node, context)?),
            },
        };
        if table.get("fields").is_none() {
            table.forbid("block", "without `fields`")?;
        }
        let repeat = table.or("repeat", 1, Node::integer)?;
        Self {
            size: content.size().saturating_mul(repeat),
            content,
            repeat,
            place: table.place,
        }
        .within_limit_once_known(context)
    }

    /// Whether it has fields whose layout is not known yet.
    pub(super) fn is_left_out(&self, context: &Context<'_>) -> bool {
        context.layouts.is_none()
            && match &self.content {
                Content::Fields(..) => true,
                Content::Parts(parts) => parts.iter().any(|part| part.is_left_out(context)),
                _ => false,
            }
    }

    /// Until its layout is known it is as large as can be, so that every range fits.
    fn within_limit_once_known(self, context: &Context<'_>) -> Result<Self> {
        if self.is_left_out(context) {
            Ok(Self {
                size: MAX_BYTES,
                ..self
            })
        } else {
            self.within_limit()
        }
    }

    /// Leaves out what follows the last field that is given.
    pub(super) fn trim(&mut self) {
        if let (Content::Fields(fields, _), 1) = (&self.content, self.repeat) {
            self.size = fields.last().map_or(0, |last| last.offset + last.data.size);
        }
    }

    /// The name of the field that starts at `offset`, if it was given by one.
    pub fn field_at(&self, offset: usize) -> Option<&str> {
        let Content::Fields(fields, _) = &self.content else {
            return None;
        };
        Some(
            &fields[fields
                .binary_search_by_key(&offset, |field| field.offset)
                .ok()?]
            .name,
        )
    }

    pub(super) fn of_values(scalar: Scalar, node: Node<'_>) -> Result<Self> {
        let bytes = values(node, scalar)?;
        Ok(Self {
            size: bytes.len(),
            content: Content::Values(scalar, bytes),
            repeat: 1,
            place: node.place,
        })
    }

    pub(super) fn of_address(buffer: BufferId, offset: i64, place: Place) -> Self {
        Self {
            size: ADDRESS.bytes(),
            content: Content::Address { buffer, offset },
            repeat: 1,
            place,
        }
    }

    fn within_limit(self) -> Result<Self> {
        ensure!(
            self.size <= MAX_BYTES,
            self.place,
            "this is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        );
        Ok(self)
    }

    /// Calls `visit` with the offset, type and bytes of each run of values. Padding is left out.
    pub fn runs(
        &self,
        start: usize,
        address_of: &dyn Fn(BufferId) -> u64,
        visit: &mut dyn FnMut(usize, Scalar, &[u8]),
    ) {
        let length = self.content.size();
        let repeat = if length == 0 { 0 } else { self.repeat };
        for mut offset in (0..repeat).map(|copy| start + copy * length) {
            match &self.content {
                Content::Values(scalar, bytes) => visit(offset, *scalar, bytes),
                Content::File(bytes) => visit(offset, BYTE, bytes),
                Content::Address {
                    buffer,
                    offset: past,
                } => {
                    visit(
                        offset,
                        ADDRESS,
                        &address_of(*buffer).wrapping_add_signed(*past).to_le_bytes(),
                    );
                }
                Content::Fields(fields, _) => fields
                    .iter()
                    .for_each(|field| field.data.runs(offset + field.offset, address_of, visit)),
                Content::Parts(parts) => {
                    for part in parts {
                        part.runs(offset, address_of, visit);
                        offset += part.size;
                    }
                }
            }
        }
    }

    /// Writes the values into `zeroed`, which has room for [`Self::size`] bytes.
    pub fn write(&self, zeroed: &mut [u8], address_of: &dyn Fn(BufferId) -> u64) {
        self.runs(0, address_of, &mut |offset, _, bytes| {
            zeroed[offset..][..bytes.len()].copy_from_slice(bytes);
        });
    }

    /// The bytes of each value, if they are all integers of one type that can be an index.
    pub fn integer_width(&self) -> Option<u64> {
        match &self.content {
            Content::Values(scalar, _) => {
                (scalar.class != Class::Float && scalar.bits <= 32).then_some(scalar.bytes() as u64)
            }
            Content::Parts(parts) => parts
                .iter()
                .map(Self::integer_width)
                .reduce(|a, b| a.filter(|_| a == b))?,
            Content::File(_) | Content::Address { .. } | Content::Fields(..) => None,
        }
    }

    pub fn has_address(&self) -> bool {
        match &self.content {
            Content::Values(..) | Content::File(_) => false,
            Content::Address { .. } => true,
            Content::Fields(fields, _) => fields.iter().any(|field| field.data.has_address()),
            Content::Parts(parts) => parts.iter().any(Self::has_address),
        }
    }
}

fn parts(node: Node<'_>, context: &Context<'_>) -> Result<Vec<Data>> {
    node.list(|part| Data::read(part, context))
}

fn values(node: Node<'_>, scalar: Scalar) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in node.flat_items() {
        let encoded = scalar.encode(item.number()?);
        bytes.extend(encoded.ok_or_else(|| item.expected(&format!("a value that fits {scalar}")))?);
    }
    Ok(bytes)
}

fn read_file(node: Node<'_>, context: &Context<'_>) -> Result<Vec<u8>> {
    let path = node.path()?;
    let unreadable = |error| {
        node.place
            .mistake(format!("cannot read {}: {error}", path.display()))
    };
    let metadata = fs::metadata(&path).map_err(unreadable)?;
    ensure!(
        metadata.is_file(),
        node.place,
        "{} is not a file",
        path.display()
    );
    context.count_loaded(metadata.len(), node.place)?;
    fs::read(&path).map_err(unreadable)
}
