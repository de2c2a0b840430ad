//! Divides workgroup memory into cells: the largest pieces of which no access touches just a part.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Id, Module, Type};

use super::touches::Touch;
use crate::emit::is_block;
use crate::{
    analysis::{Path, PathStep, StepKind},
    emit::At,
};

/// The value of an array's length.
pub(super) type Length<'a> = &'a dyn Fn(Id) -> Option<u64>;

pub(super) struct Cells {
    pub count: u32,
    measure: Measure,
}

enum Measure {
    /// The cells in each type that some access indexes into. Any other type is one cell.
    Types(FxHashMap<Id, u32>),
    /// The bytes in a cell of explicitly laid out memory.
    Bytes(u32),
}

impl Cells {
    /// Gives `None` for a size that is unknown or absurd.
    pub fn new(input: &Module, touches: &[Touch], length: Length<'_>) -> Option<Self> {
        let root = touches.first()?.path.root;
        if is_block(input, root) {
            return Self::of_blocks(input, touches, length);
        }
        let steps = touches.iter().flat_map(|touch| &touch.path.steps);
        let indexed = steps.map(|step| step.container).collect();
        let mut counts = FxHashMap::default();
        let count = count(
            input,
            input.variable_type(root)?.1,
            &indexed,
            length,
            &mut counts,
        )?;
        let measure = Measure::Types(counts);
        Some(Self { count, measure })
    }

    /// The first cell that `path` leads to.
    pub fn first(&self, at: &mut At<'_, '_>, path: &Path) -> Id {
        let zero = at.uint(0);
        path.steps.iter().fold(zero, |cell, step| {
            let distance = self.offset_or_stride(at.input, step);
            let offset = match step.kind {
                StepKind::Member(_) => at.uint(distance),
                _ => {
                    let (index, stride) = (at.index_word(step.index), at.uint(distance));
                    at.mul(index, stride)
                }
            };
            at.add(cell, offset)
        })
    }

    /// How many cells an access through `path` covers.
    pub fn span(&self, input: &Module, path: &Path) -> u32 {
        match &self.measure {
            Measure::Types(counts) => counts.get(&path.target.ty).copied().unwrap_or(1),
            Measure::Bytes(bytes) => target_bytes(input, path) / bytes,
        }
    }

    fn offset_or_stride(&self, input: &Module, step: &PathStep) -> u32 {
        let counts = match &self.measure {
            Measure::Types(counts) => counts,
            Measure::Bytes(bytes) => return step.bytes / bytes,
        };
        let cells = |ty| counts.get(&ty).copied().unwrap_or(1);
        match (step.kind, input.ty(step.container)) {
            (StepKind::Member(member), Type::Struct { members }) => {
                let earlier = members.iter().take(member as usize);
                earlier
                    .map(|&ty| cells(Id(ty)))
                    .fold(0, u32::saturating_add)
            }
            _ => cells(step.part.ty),
        }
    }

    fn of_blocks(input: &Module, touches: &[Touch], length: Length<'_>) -> Option<Self> {
        let (mut cell, mut size) = (0, 0);
        for Touch { path, .. } in touches {
            let distances = path.steps.iter().map(|step| step.bytes);
            cell = distances.fold(gcd(cell, target_bytes(input, path)), gcd);
            size = size.max(input.extent(input.variable_type(path.root)?.1.into(), &length)?);
        }
        let cell = cell.max(1);
        Some(Self {
            count: u32::try_from(size).ok()?.div_ceil(cell),
            measure: Measure::Bytes(cell),
        })
    }
}

fn count(
    input: &Module,
    ty: Id,
    indexed: &FxHashSet<Id>,
    length: Length<'_>,
    known: &mut FxHashMap<Id, u32>,
) -> Option<u32> {
    if !indexed.contains(&ty) {
        return Some(1);
    } else if let Some(&cells) = known.get(&ty) {
        return Some(cells);
    }
    let mut count = |part| count(input, part, indexed, length, known);
    let cells = match input.ty(ty) {
        Type::Struct { members } => {
            (members.iter()).try_fold(0u32, |sum, &member| sum.checked_add(count(Id(member))?))?
        }
        Type::Vector { count: parts, .. } => parts,
        Type::Matrix {
            column,
            count: parts,
        } => count(column)?.checked_mul(parts)?,
        Type::Array {
            element,
            length: parts,
        }
        | Type::IdVector {
            component: element,
            count: parts,
        } => count(element)?.checked_mul(length(parts)?.try_into().ok()?)?,
        _ => return None,
    };
    known.insert(ty, cells);
    Some(cells)
}

fn target_bytes(input: &Module, path: &Path) -> u32 {
    input.extent(path.target, &|_| None).unwrap_or(0) as u32
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
