//! The function that stands in for each instrumented entry point.
//!
//! It reads the stage's built-ins, calls the original and then does what is due at the exit. So any
//! number of returns need one copy of that code, and one function can serve several stages.

use spv_instrument_ir::{
    Id, Linker, Type,
    spirv::{BuiltIn, Decoration, Op, StorageClass},
};
use spv_instrument_report::{EntryPoint, Stage};

use super::{At, Context, pending::Wrapper, push_blocks::PushBlocks};
use crate::analysis::Entry;

impl<'m> Context<'m> {
    /// Where code runs before the entry point's own.
    pub fn prologue(&mut self, entry: &Entry) -> At<'_, 'm> {
        let call = self.wrapper(entry).call;
        self.before(call)
    }

    /// Where code runs after the entry point has returned. Other ways out are an [`Exit`](crate::analysis::Exit).
    pub fn epilogue(&mut self, entry: &Entry) -> At<'_, 'm> {
        let end = self.wrapper(entry).end;
        self.before(end)
    }

    /// What the manifest will say of the entry point.
    pub fn listing(&mut self, entry: &Entry) -> &mut EntryPoint {
        &mut self.wrapper(entry).listing
    }

    pub fn finish_entries(&mut self, mut push_blocks: Option<PushBlocks>) {
        let manifest = &self.manifest;
        let writes = !manifest.sites.is_empty() || !manifest.coverage.is_empty();
        let entries = &self.program.all_entries;
        // A function that a wrapper calls can no longer be any entry point itself.
        for entry in entries
            .iter()
            .filter(|entry| self.entries.0.contains_key(&entry.point.inst))
        {
            self.touched[entry.point.function.index()] = true;
        }
        for entry in entries {
            if entry
                .functions
                .iter()
                .any(|function| self.touched[function.index()])
            {
                self.wrapper(entry);
            }
            let Some(wrapper) = self.entries.0.remove(&entry.point.inst) else {
                continue;
            };
            self.module
                .redirect_entry_point(&entry.point, wrapper.function);
            self.manifest.entry_points.push(wrapper.listing);
            if let Some(push_blocks) = &mut push_blocks {
                self.read_block_address(push_blocks, entry, wrapper.function);
            }
            match entry.stage {
                _ if !writes => {}
                Stage::Vertex
                | Stage::TessellationControl
                | Stage::TessellationEvaluation
                | Stage::Geometry => {
                    self.require_feature("vertexPipelineStoresAndAtomics");
                }
                Stage::Fragment => {
                    self.require_feature("fragmentStoresAndAtomics");
                    self.keep_early_tests(entry, wrapper.function);
                }
                _ => {}
            }
        }
    }

    fn wrapper(&mut self, entry: &Entry) -> &mut Wrapper {
        let key = entry.point.inst;
        if !self.entries.0.contains_key(&key) {
            let call = self.add_wrapper(entry).call;
            self.before(call).enter(entry);
        }
        self.add_wrapper(entry)
    }

    fn add_wrapper(&mut self, entry: &Entry) -> &mut Wrapper {
        let module = &mut self.module;
        self.entries.0.entry(entry.point.inst).or_insert_with(|| {
            let (function, block) = module.add_function(&[]);
            module.set_name(
                module.function_id(function),
                &format!("{}entry", Linker::PREFIX),
            );
            let words = [
                module.void_type(),
                module.fresh_id(),
                module.function_id(entry.point.function),
            ];
            Wrapper {
                function,
                call: module
                    .at_end(block)
                    .emit(Op::FunctionCall, &words.map(|id| id.0)),
                end: module.terminator(block).inst(),
                listing: EntryPoint::new(entry.point.name.clone(), entry.stage, entry.slot),
                built_ins: Vec::new(),
            }
        })
    }
}

impl At<'_, '_> {
    /// An integer built-in as unsigned numbers, or `FragCoord` as the pixel's. Only for a prologue
    /// or epilogue, since code that stages share cannot read a stage's built-ins.
    pub fn built_in(&mut self, entry: &Entry, built_in: BuiltIn) -> Vec<Id> {
        let mut value = self.built_in_value(entry, built_in);
        if built_in == BuiltIn::FragCoord {
            let uint = self.module.uint_type();
            let pixel = self.module.vector_type(uint, 4);
            value = self.value(Op::ConvertFToU, pixel, &[value]);
        }
        self.words(value).into_vec()
    }

    /// The same in the type that it is declared with.
    pub fn built_in_value(&mut self, entry: &Entry, built_in: BuiltIn) -> Id {
        let pointer = self
            .declared_built_in(entry, built_in)
            .unwrap_or_else(|| self.added_built_in(entry, built_in));
        self.load(pointer)
    }

    /// The three coordinates by which a finding names the invocation.
    pub fn invocation(&mut self) -> Id {
        let variable = self.helper("invocation");
        self.load(variable)
    }

    fn enter(&mut self, entry: &Entry) {
        let built_ins: &[_] = match entry.stage {
            Stage::Vertex => &[BuiltIn::VertexIndex, BuiltIn::InstanceIndex],
            Stage::Fragment => &[BuiltIn::FragCoord],
            Stage::TessellationControl | Stage::Geometry => {
                &[BuiltIn::PrimitiveId, BuiltIn::InvocationId]
            }
            Stage::TessellationEvaluation => &[BuiltIn::PrimitiveId],
            Stage::Compute | Stage::Task | Stage::Mesh => &[BuiltIn::GlobalInvocationId],
            _ => &[BuiltIn::LaunchIdKHR],
        };
        let mut arguments = vec![self.uint((entry.stage as u32) << 16 | u32::from(entry.slot.0))];
        for &built_in in built_ins {
            arguments.extend(self.built_in(entry, built_in));
        }
        arguments.truncate(1 + entry.stage.coordinates());
        arguments.resize(4, self.uint(0));
        self.call_helper("enter", &arguments);
    }

    /// An interface may hold a built-in only once, so the module's own is used, whatever its type.
    fn declared_built_in(&mut self, entry: &Entry, built_in: BuiltIn) -> Option<Id> {
        let (input, wanted) = (self.input, Some(&[built_in as u32][..]));
        entry.point.interface.iter().find_map(|&variable| {
            let (_, ty) = input
                .variable_type(variable)
                .filter(|&(class, _)| class == StorageClass::Input)?;
            if input.decoration(variable, Decoration::BuiltIn) == wanted {
                return Some(variable);
            }
            let Type::Struct { members } = input.ty(ty) else {
                return None;
            };
            let (&member, index) = members.iter().zip(0..).find(|&(_, index)| {
                input.member_decoration(ty, index, Decoration::BuiltIn) == wanted
            })?;
            let (pointer, index) = (
                self.module.pointer_type(StorageClass::Input, Id(member)),
                self.uint(index),
            );
            Some(self.value(Op::AccessChain, pointer, &[variable, index]))
        })
    }

    fn added_built_in(&mut self, entry: &Entry, built_in: BuiltIn) -> Id {
        if let Some(&(_, variable)) = self
            .add_wrapper(entry)
            .built_ins
            .iter()
            .find(|(known, _)| *known == built_in)
        {
            return variable;
        }
        let module = &mut self.module;
        let (component, count) = match built_in {
            BuiltIn::FragCoord => (module.float_type(32), 4),
            BuiltIn::GlobalInvocationId | BuiltIn::LocalInvocationId | BuiltIn::LaunchIdKHR => {
                (module.uint_type(), 3)
            }
            BuiltIn::HelperInvocation => (module.bool_type(), 1),
            BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups => (module.uint_type(), 3),
            _ => (module.uint_type(), 1),
        };
        let ty = module.vector_type(component, count);
        let variable = module.add_variable(StorageClass::Input, ty, None);
        module.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.add_wrapper(entry).built_ins.push((built_in, variable));
        variable
    }
}
