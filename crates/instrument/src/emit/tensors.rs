//! The extent of a cooperative-matrix access through a tensor layout (SPV_NV_tensor_addressing).
//!
//! A layout is opaque, so each operation on one is mirrored on plain numbers.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Instruction, Module, Type,
    spirv::{Op, StorageClass, TensorClampMode},
};

use super::{
    At, Bounded, Context,
    tensor_layouts::{Axis, Mirrors},
};
use crate::analysis::Access;

const MAX_DIMENSIONS: u64 = 5;

impl At<'_, '_> {
    /// The bytes up to the end of the last element that the access is sure to touch.
    pub(super) fn tensor_bytes(&mut self, access: &Access<'_>) -> Option<Bounded> {
        let (input, layout) = (self.input, access.instruction.id(2));
        if self.tensors.is_none() {
            self.tensors = Some(self.mirror_layouts());
        }
        let axes = self.tensors.as_ref()?.0.get(&layout)?.clone();
        let mode = input.constant(input.def(input.type_of(layout))?.id(1))?;
        let clamped = self
            .module
            .boolean(mode != TensorClampMode::Undefined as u64);
        let Type::CooperativeMatrix {
            component,
            rows,
            columns,
        } = input.ty(access.ty)
        else {
            return None;
        };
        let element = decoded_type(input, access.instruction).unwrap_or(component);
        let element = self
            .extent(element.into())
            .filter(|bytes| bytes.most < u32::MAX)?;

        // A matrix that is smaller than the slice is only sure to touch its first element.
        let [rows, columns] = [rows, columns].map(|count| self.index_word(count));
        let (one, matrix) = (self.uint(1), self.mul(rows, columns));
        let slice = axes.iter().fold(one, |all, axis| self.mul(all, axis.span));
        let is_partial = self.less(matrix, slice);

        let (mut last, mut touches) = (self.exactly(0), self.module.boolean(true));
        for axis in axes {
            let span = self.select(is_partial, one, axis.span);
            let blocks = self.call_helper(
                "tensor_blocks",
                &[axis.block_size, axis.dimension, axis.offset, span, clamped],
            );
            let (is_empty, before_last, stride) = (
                self.is_zero(blocks),
                self.one_less(blocks),
                self.bounded(axis.stride, u32::MAX),
            );
            let (has_blocks, skipped) = (self.not(is_empty), self.product(before_last, stride));
            (touches, last) = (self.and(touches, has_blocks), self.sum(last, skipped));
        }
        let (end, nothing) = (self.scaled_sum(last, element.most, element), self.uint(0));
        Some(Bounded {
            id: self.select(touches, end.id, nothing),
            most: u32::MAX,
        })
    }

    /// The axes after `operation`, from those of the layout that it starts from.
    fn mirror(&mut self, operation: Instruction<'_>, mut axes: Vec<Axis>) -> Vec<Axis> {
        let arguments: Vec<_> = operation.ids_from(1).map(|id| self.bits(id)).collect();
        let (zero, one) = (self.uint(0), self.uint(1));
        let each = axes.iter_mut().zip(arguments.iter().copied());
        match operation.op() {
            Op::TensorLayoutSetBlockSizeNV => each.for_each(|(axis, size)| axis.block_size = size),
            Op::TensorLayoutSetStrideNV => each.for_each(|(axis, stride)| axis.stride = stride),
            Op::TensorLayoutSetDimensionNV => {
                let mut stride = one;
                for (axis, dimension) in each.rev() {
                    *axis = Axis {
                        dimension,
                        stride,
                        offset: zero,
                        span: dimension,
                        ..*axis
                    };
                    stride = self
                        .call_helper("tensor_outer_stride", &[axis.block_size, dimension, stride]);
                }
            }
            Op::TensorLayoutSliceNV => {
                for (axis, slice) in axes.iter_mut().zip(arguments.chunks_exact(2)) {
                    (axis.offset, axis.span) = (self.add(axis.offset, slice[0]), slice[1]);
                }
            }
            _ => {}
        }
        axes
    }
}

impl Context<'_> {
    fn mirror_layouts(&mut self) -> Mirrors {
        let input = self.input;
        let mut mirrors = FxHashMap::<Id, Vec<Axis>>::default();
        if !self
            .program
            .instructions()
            .all(|instruction| is_mirrored(input, instruction))
        {
            return Mirrors(mirrors);
        }
        let (zero, one) = (self.module.uint(0), self.module.uint(1));
        let new = Axis {
            block_size: one,
            dimension: zero,
            stride: zero,
            offset: zero,
            span: zero,
        };
        let may_mirror = |instruction: &Instruction<'_>| match instruction.op() {
            Op::Variable | Op::CreateTensorLayoutNV | Op::Load | Op::Store => true,
            op => changes_layout(op),
        };
        for instruction in self.program.instructions().filter(may_mirror) {
            let (result, from) = (
                instruction.result().unwrap_or_default(),
                mirrors.get(&instruction.id(0)).cloned(),
            );
            let mut at = self.before(instruction.inst());
            let axes = match (instruction.op(), from) {
                (Op::Variable, _) => input
                    .pointee_of(result)
                    .and_then(|(_, ty)| dimensions(input, ty))
                    .map(|count| {
                        (0..count)
                            .map(|_| new.map(|initial| at.private_variable("tensor", initial)))
                            .collect()
                    }),
                (Op::CreateTensorLayoutNV, _) => {
                    dimensions(input, input.type_of(result)).map(|count| vec![new; count])
                }
                (Op::Load, Some(variables)) => Some(
                    variables
                        .iter()
                        .map(|axis| axis.map(|field| at.load(field)))
                        .collect(),
                ),
                (Op::Store, Some(variables)) => {
                    let values = mirrors
                        .get(&instruction.id(1))
                        .into_iter()
                        .flatten()
                        .flat_map(|axis| axis.fields());
                    let fields = variables.iter().flat_map(|axis| axis.fields());
                    fields
                        .zip(values)
                        .for_each(|(field, value)| at.store(field, value));
                    None
                }
                (op, Some(axes)) if changes_layout(op) => Some(at.mirror(instruction, axes)),
                _ => None,
            };
            mirrors.extend(axes.map(|axes| (result, axes)));
        }
        Mirrors(mirrors)
    }
}

fn dimensions(module: &Module, ty: Id) -> Option<usize> {
    let layout = module
        .def(ty)
        .filter(|def| def.op() == Op::TypeTensorLayoutNV)?;
    module
        .constant(layout.id(0))
        .filter(|&count| count <= MAX_DIMENSIONS)
        .map(|count| count as usize)
}

fn changes_layout(op: Op) -> bool {
    matches!(
        op,
        Op::TensorLayoutSetBlockSizeNV
            | Op::TensorLayoutSetDimensionNV
            | Op::TensorLayoutSetStrideNV
            | Op::TensorLayoutSliceNV
            | Op::TensorLayoutSetClampValueNV
    )
}

/// Layouts must stay in one function's variables, and views may only permute.
fn is_mirrored(module: &Module, instruction: Instruction<'_>) -> bool {
    let is_layout = |ty| {
        module
            .def(ty)
            .is_some_and(|def| def.op() == Op::TypeTensorLayoutNV)
    };
    let holds_layout = |id| module.pointee_of(id).is_some_and(|(_, ty)| is_layout(ty));
    let result = instruction.result().unwrap_or_default();
    match instruction.op() {
        Op::TensorViewSetClipNV | Op::TensorViewSetDimensionNV | Op::TensorViewSetStrideNV => false,
        Op::Variable | Op::CreateTensorLayoutNV => true,
        Op::Load if holds_layout(instruction.id(0)) => {
            matches!(
                module.variable_type(instruction.id(0)),
                Some((StorageClass::Function, _))
            )
        }
        Op::CopyMemory => !holds_layout(instruction.id(0)),
        op => changes_layout(op) || !(is_layout(module.type_of(result)) || holds_layout(result)),
    }
}

/// The block that a load's decode function is given a pointer to, if it has one.
fn decoded_type(module: &Module, load: Instruction<'_>) -> Option<Id> {
    let function = load
        .id_operands()
        .find_map(|index| module.function(load.id(index)))?;
    Some(module.pointee_of(module.parameters(function).next()?)?.1)
}
