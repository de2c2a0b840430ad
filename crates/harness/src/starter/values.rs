//! Values for a block's fields with which a shader is likely to do something. A zero count or
//! matrix would make it do nothing.

use spv_instrument_ir::{self as ir, Id, Module, Type};

/// Past this depth or so many fields, the rest is left zero.
const MAX_DEPTH: usize = 16;
const MAX_FIELDS: usize = 4096;

pub(super) struct Filler<'a> {
    pub module: &'a Module,
    /// The length of each runtime-sized array.
    pub elements: u64,
    /// The value of fields that count something. In a buffer that the shader fills, they start at 0.
    pub count: u64,
    /// Makes a buffer for the pointer of this name, and gives the buffer's.
    pub pointee: &'a mut dyn FnMut(&str) -> String,
    pub fields: usize,
}

/// A key as TOML spells it.
pub(super) fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare {
        name.to_owned()
    } else {
        toml::Value::from(name).to_string()
    }
}

fn has_any(name: &str, parts: &[&str]) -> bool {
    let name = name.to_lowercase();
    parts.iter().any(|part| name.contains(part))
}

impl Filler<'_> {
    /// The value of the field `name`, whose type is `ty`.
    pub fn value(&mut self, ty: Id, name: &str, depth: usize) -> Option<String> {
        self.fields += 1;
        (depth <= MAX_DEPTH && self.fields <= MAX_FIELDS).then_some(())?;
        let module = self.module;
        Some(match module.ty(ty) {
            Type::Scalar(scalar) => self.number(scalar, name)?.to_string(),
            Type::Pointer { .. } => toml::Value::from((self.pointee)(name)).to_string(),
            Type::Vector { component, count } => format!(
                "[{}]",
                vec![self.value(component, name, depth + 1)?; count as usize].join(", ")
            ),
            Type::Matrix { column, count } => identity(count, module.components(column)?.1),
            Type::Array { element, .. } => {
                format!("{{ all = {} }}", self.value(element, name, depth + 1)?)
            }
            Type::RuntimeArray { element } => {
                let all = self.value(element, name, depth + 1)?;
                format!("{{ length = {}, all = {all} }}", self.elements)
            }
            Type::Struct { members } => return self.members(ty, members, name, depth),
            _ => return None,
        })
    }

    fn members(&mut self, ty: Id, members: &[u32], name: &str, depth: usize) -> Option<String> {
        let module = self.module;
        let own_name = |index: u32| {
            module
                .member_name(ty, index)
                .filter(|name| !name.is_empty())
        };
        if let &[only] = members {
            // Slang keeps a matrix as an array of vectors in a struct of its own.
            if let (true, Type::Array { element, length }) = (
                module
                    .name(ty)
                    .is_some_and(|name| name.starts_with("_MatrixStorage")),
                module.ty(Id(only)),
            ) {
                return Some(identity(
                    module.constant(length)?.min(4) as u32,
                    module.components(element)?.1,
                ));
            } else if own_name(0).is_none_or(|name| name == "__member0") {
                return self.value(Id(only), name, depth + 1);
            }
        }
        let mut fields = Vec::<(String, String)>::new();
        for (&member, index) in members.iter().zip(0..) {
            let name = own_name(index)
                .filter(|name| fields.iter().all(|(known, _)| known != name))
                .unwrap_or_else(|| index.to_string());
            fields.extend(
                self.value(Id(member), &name, depth + 1)
                    .map(|value| (name, value)),
            );
        }
        let fields = Vec::from_iter(
            fields
                .iter()
                .map(|(name, value)| format!("{} = {value}", key(name))),
        );
        (!fields.is_empty()).then(|| format!("{{ {} }}", fields.join(", ")))
    }

    /// A count covers the arrays, what is added or indexes is 0, and the rest is 1.
    fn number(&self, scalar: ir::Scalar, name: &str) -> Option<u64> {
        let is_integer = matches!(scalar, ir::Scalar::Int { .. });
        (is_integer || matches!(scalar, ir::Scalar::Float { .. })).then_some(())?;
        Some(
            if has_any(
                name,
                &[
                    "offset", "index", "indices", "first", "base", "origin", "pos", "translat",
                    "center", "centre", "bias",
                ],
            ) {
                0
            } else if is_integer
                && scalar.width() >= 32
                && (name.eq_ignore_ascii_case("n")
                    || has_any(name, &["count", "num", "size", "length"]))
            {
                self.count
            } else {
                1
            },
        )
    }
}

pub(super) fn identity(columns: u32, rows: u32) -> String {
    format!(
        "{:?}",
        Vec::from_iter(
            (0..columns).map(|column| Vec::from_iter((0..rows).map(|row| u8::from(row == column))))
        )
    )
}

/// Three vertices for `input`: a triangle if it is the position, and else values that differ if they are floats.
pub(super) fn vertices(input: &ir::StageVariable, is_position: bool) -> Option<String> {
    let (scalar, components) = input.components?;
    let locations = input.locations.len().min(64) as u32
        / if scalar.width() == 64 && components > 2 {
            2
        } else {
            1
        };
    let corners = match scalar {
        _ if locations > 1 => {
            return Some(format!(
                "[{}]",
                vec![identity(locations, components); 3].join(", ")
            ));
        }
        ir::Scalar::Float { .. } if is_position => [[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1, 0, 1]],
        ir::Scalar::Float { .. } => [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]],
        _ => [[0; 4]; 3],
    };
    Some(format!(
        "{:?}",
        corners.map(|corner| corner[..components.min(4) as usize].to_vec())
    ))
}

/// The input that is named like a position, or else the first.
pub(super) fn position(inputs: &[&ir::StageVariable]) -> usize {
    inputs
        .iter()
        .position(|input| {
            input
                .name
                .as_deref()
                .is_some_and(|name| has_any(name, &["pos"]))
        })
        .unwrap_or(0)
}
