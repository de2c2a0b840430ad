//! The loads, stores and atomics by address that shaders/address_route.wgsl leaves to be written.

use spv_instrument_ir::{
    Id, Section,
    spirv::{AddressingModel, Capability, Decoration, MemoryAccess, Op, Scope, StorageClass},
};
use spv_instrument_report::Route;

use super::{At, Context};

const PRIMITIVES: [(&str, Op); 7] = [
    ("store_quad_by_address", Op::Store),
    ("load_pair_by_address", Op::Load),
    ("load_quad_by_address", Op::Load),
    ("load_word_by_address", Op::AtomicLoad),
    ("store_word_by_address", Op::AtomicStore),
    ("add_to_word_by_address", Op::AtomicIAdd),
    ("or_into_word_by_address", Op::AtomicOr),
];

impl Context<'_> {
    /// Gives a body to each that was linked, and lets the module use physical pointers.
    pub fn write_primitives(&mut self) {
        if self.options.route == Route::Set || self.manifest.entry_points.is_empty() {
            return;
        }
        self.require_feature("bufferDeviceAddress");
        let module = &mut self.module;
        module.require_capability(Capability::PhysicalStorageBufferAddresses);
        if module.version() < (1, 5) {
            module.require_extension("SPV_KHR_physical_storage_buffer");
        }
        let model = module
            .section(Section::MemoryModel)
            .next()
            .map(|model| model.inst());
        if let Some(model) = model {
            module.set_operand(model, 0, AddressingModel::PhysicalStorageBuffer64 as u32);
        }
        for (name, op) in PRIMITIVES {
            self.write_primitive(name, op);
        }
    }

    fn write_primitive(&mut self, name: &str, op: Op) -> Option<()> {
        let function = self.module.function(self.linker.linked(name)?)?;
        let parameters: Vec<_> = self.module.parameters(function).collect();
        let (&[memory, index], value) = parameters.split_first_chunk()?;
        let end = self
            .module
            .terminator(self.module.blocks(function).last()?)
            .inst();
        let (uint, mut at) = (self.module.uint_type(), self.before(end));
        if let (Op::Store, &[value]) = (op, value) {
            let pointer = at.element_by_address(memory, index, at.module.type_of(value), false);
            at.cursor()
                .emit(op, &[pointer.0, value.0, MemoryAccess::ALIGNED.bits(), 16]);
            return Some(());
        }
        let result = if op == Op::Load {
            let ty = at.module.type_of(at.module.function_id(function));
            let bytes = at.module.components(ty).map_or(4, |(_, count)| 4 * count);
            let pointer = at.element_by_address(memory, index, ty, true);
            at.cursor()
                .value_of_words(op, ty, &[pointer.0, MemoryAccess::ALIGNED.bits(), bytes])
        } else {
            // Under the Vulkan memory model Device scope needs a feature, and QueueFamily does not.
            let scope = if at.module.has_vulkan_memory_model() {
                Scope::QueueFamily
            } else {
                Scope::Device
            };
            let place = [
                at.element_by_address(memory, index, uint, false),
                at.uint(scope as u32),
                at.uint(0),
            ];
            let operands = [&place, value].concat();
            if op == Op::AtomicStore {
                at.cursor()
                    .emit(op, &Vec::from_iter(operands.iter().map(|id| id.0)));
                return Some(());
            }
            at.value(op, uint, &operands)
        };
        self.module.set_operand(end, 0, result.0);
        Some(())
    }
}

impl At<'_, '_> {
    /// A pointer to element `index` of an array at the address `memory`.
    fn element_by_address(&mut self, memory: Id, index: Id, element: Id, is_read_only: bool) -> Id {
        let module = &mut self.module;
        let words = module.components(element).map_or(1, |(_, count)| count);
        let array = module.add_global(Op::TypeRuntimeArray, None, &[element.0]);
        module.decorate(array, Decoration::ArrayStride, &[4 * words]);
        let block = module.add_global(Op::TypeStruct, None, &[array.0]);
        module.decorate(block, Decoration::Block, &[]);
        module.decorate_member(block, 0, Decoration::Offset, &[0]);
        if is_read_only {
            module.decorate_member(block, 0, Decoration::NonWritable, &[]);
        }
        let [block, element] =
            [block, element].map(|ty| module.pointer_type(StorageClass::PhysicalStorageBuffer, ty));
        let (base, first) = (self.value(Op::Bitcast, block, &[memory]), self.uint(0));
        self.value(Op::AccessChain, element, &[base, first, index])
    }
}
