//! Finds the blocks and inputs by whose names a scenario can give data.

use std::rc::Rc;

use spv_instrument_ir::{Id, Interface, Module, ResourceKind, Section, Type, spirv::StorageClass};
use spv_instrument_report::Stage;

use super::{Library, constants::Constants, stages_of};
use crate::error::Result;
use crate::scenario::{Action, Block, Layouts, Resource, Scenario, Step, StepLayout};

/// Calls `alive` before each step, whose shaders may take a while to compile.
pub(crate) fn layouts_of(
    scenario: &Scenario,
    library: &mut Library,
    mut alive: impl FnMut(),
) -> Result<Layouts> {
    let mut layouts = Layouts::default();
    for step in &scenario.steps {
        alive();
        let own = add_step(step, library, &mut layouts)?;
        layouts.steps.push(own);
    }
    Ok(layouts)
}

fn add_step(step: &Step, library: &mut Library, layouts: &mut Layouts) -> Result<StepLayout> {
    let (mut own, stages) = (
        StepLayout::default(),
        stages_of(if let Action::Launch(launch, _) = step.action {
            Some(launch)
        } else {
            None
        }),
    );
    for file in &step.shaders {
        let loaded = library.load(file)?;
        let module = &loaded.module;
        for (stage, entry) in loaded.entry_points() {
            if !stages.contains(&stage)
                || !file.entries.is_empty() && !file.entries.contains(&entry.name)
            {
                continue;
            }
            let constants = Constants::new(&step.constants, &Interface::of(module, &entry))?.bits;
            let block = |ty, variable: Option<Id>| {
                let names = [Some(ty), variable]
                    .into_iter()
                    .flatten()
                    .filter_map(|id| module.name(id))
                    .filter(|name| !name.is_empty());
                Block {
                    module: Rc::clone(module),
                    ty,
                    names: names.collect(),
                    constants: constants.clone(),
                }
            };
            let interface = loaded.interface(&entry, &constants);
            for resource in interface.resources.iter().filter(|resource| {
                matches!(
                    resource.kind,
                    ResourceKind::UniformBuffer | ResourceKind::StorageBuffer
                )
            }) {
                let given = step
                    .bindings
                    .iter()
                    .filter(|given| (given.set, given.binding) == (resource.set, resource.binding));
                for descriptor in given.flat_map(|given| &given.descriptors) {
                    if let Some(Resource::Buffer { range, .. }) = descriptor.resource {
                        add(
                            layouts.bound.entry(range.buffer.0).or_default(),
                            block(resource.ty, Some(resource.variable)),
                        );
                    }
                }
            }
            for variable in module.used_variables(&entry) {
                if let Some((StorageClass::PushConstant, ty)) = module.variable_type(variable) {
                    add(&mut own.push_constants, block(ty, Some(variable)));
                }
            }
            pointees(module).for_each(|ty| add(&mut layouts.addressed, block(ty, None)));
            if stage == Stage::Vertex {
                own.inputs = interface.inputs;
            }
        }
    }
    Ok(own)
}

fn add(blocks: &mut Vec<Block>, new: Block) {
    if !blocks.iter().any(|known| {
        Rc::ptr_eq(&known.module, &new.module)
            && (known.ty, &known.constants) == (new.ty, &new.constants)
    }) {
        blocks.push(new);
    }
}

/// The structs that physical pointers point at.
fn pointees(module: &Module) -> impl Iterator<Item = Id> {
    module
        .section(Section::Globals)
        .filter_map(|def| match module.ty(def.result()?) {
            Type::Pointer {
                class: StorageClass::PhysicalStorageBuffer,
                pointee,
            } => pointee.filter(|&ty| matches!(module.ty(ty), Type::Struct { .. })),
            _ => None,
        })
}
