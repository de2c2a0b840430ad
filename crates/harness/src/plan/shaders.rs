//! Chooses a step's entry points, specializes them and instruments them.

use std::rc::Rc;
use std::sync::Arc;

use spv_instrument_core::Options;
use spv_instrument_ir::{self as ir, EntryPoint, Interface};
use spv_instrument_report::{Check, Manifest, Slot, Stage};
use spv_instrument_runtime::Module;

use super::Planner;
use super::constants::{Constants, check_constants_exist};
use super::library::{Loaded, adds_anything};
use crate::error::{Result, Stop, ensure};
use crate::scenario::{Action, Launch, ShaderFile, Step, one_of};
use crate::stages::{self, STAGES};

/// One stage of a pipeline.
pub(crate) struct Shader {
    pub name: String,
    pub entry: String,
    pub stage: Stage,
    pub interface: Interface,
    pub constants: Constants,
    pub words: Rc<[u32]>,
    pub manifest: Option<Arc<Manifest>>,
    /// Absent when this entry point has no site.
    pub module: Option<Arc<Module>>,
    pub came_instrumented: bool,
    pub(super) loaded: Rc<Loaded>,
}

struct Chosen<'a> {
    file: &'a ShaderFile,
    loaded: Rc<Loaded>,
    stage: Stage,
    entry: EntryPoint,
}

/// The stages that a command can run. It cannot do without the first.
pub(crate) fn stages_of(launch: Option<Launch>) -> &'static [Stage] {
    use Stage::*;
    match launch {
        None => &[
            Vertex,
            TessellationControl,
            TessellationEvaluation,
            Geometry,
            Fragment,
        ],
        Some(Launch::Dispatch) => &[Compute],
        Some(Launch::Mesh) => &[Mesh, Task, Fragment],
        Some(Launch::Rays) => &[
            RayGeneration,
            Miss,
            ClosestHit,
            AnyHit,
            Intersection,
            Callable,
        ],
    }
}

impl Planner<'_> {
    pub(super) fn shaders(&mut self, step: &Step, options: &Options) -> Result<Vec<Shader>> {
        let chosen = self.choose(step)?;
        let mut shaders = Vec::new();
        for Chosen {
            file,
            loaded,
            stage,
            entry,
        } in &chosen
        {
            loaded.add_needs(&mut self.needs);
            stages::names(*stage)
                .feature
                .iter()
                .for_each(|feature| self.needs.add(feature));
            let constants = Constants::new(&step.constants, &Interface::of(&loaded.module, entry))?;
            let interface = loaded.interface(entry, &constants.bits);
            shaders.push(Shader {
                name: file.name.clone(),
                entry: entry.name.clone(),
                stage: *stage,
                interface,
                constants,
                words: Rc::default(),
                manifest: None,
                module: None,
                came_instrumented: loaded.manifest.is_some(),
                loaded: Rc::clone(loaded),
            });
        }
        check_constants_exist(&step.constants, &shaders)?;
        let set = self.free_set(&chosen, &shaders, options)?;
        for (index, chosen) in chosen.iter().enumerate() {
            let is_first_of_stage = shaders[..index]
                .iter()
                .all(|other| other.stage != chosen.stage);
            let shader = &mut shaders[index];
            let mut options = options.clone();
            (options.set, options.entry, options.stage) =
                (set, Some(shader.entry.clone()), Some(shader.stage));
            options.slot = (!is_first_of_stage)
                .then(|| Slot(u16::try_from(STAGES.len() + index).unwrap_or(u16::MAX)));
            options.specialization = options
                .checks
                .contains(Check::SharedRace)
                .then(|| shader.constants.bits.clone());
            let code = self.library.code(chosen.file, options)?;
            shader.module = code
                .manifest
                .as_ref()
                .and_then(|manifest| Module::new(manifest, &shader.entry, shader.stage));
            code.manifest
                .iter()
                .flat_map(|manifest| &manifest.requires)
                .for_each(|feature| self.needs.add(feature));
            (shader.words, shader.manifest) = (code.words, code.manifest);
        }
        check_slots(&chosen, &shaders)?;
        Ok(shaders)
    }

    fn choose<'s>(&mut self, step: &'s Step) -> Result<Vec<Chosen<'s>>> {
        let launch = match step.action {
            Action::Draw(_) => None,
            Action::Launch(launch, _) => Some(launch),
        };
        let (stages, command) = (stages_of(launch), step.action.kind().name());
        let mut chosen = Vec::<Chosen<'_>>::new();
        for file in &step.shaders {
            let loaded = self.library.load(file)?;
            let all = loaded.entry_points();
            let listed = all
                .iter()
                .map(|(stage, entry)| format!("`{}` ({stage})", entry.name))
                .collect::<Vec<_>>()
                .join(", ");
            let is_wanted = |(stage, entry): &(Stage, EntryPoint)| {
                stages.contains(stage)
                    && file.stage.is_none_or(|wanted| wanted == *stage)
                    && (file.entries.is_empty() || file.entries.contains(&entry.name))
            };
            let before = chosen.len();
            for (stage, entry) in all.into_iter().filter(is_wanted) {
                let can_repeat = launch == Some(Launch::Rays) && stage != Stage::RayGeneration;
                ensure!(
                    can_repeat || chosen.iter().all(|other| other.stage != stage),
                    file.place,
                    "this step has more than one {stage} shader; choose with `entry`: {} has {listed}",
                    file.name
                );
                chosen.push(Chosen {
                    file,
                    loaded: Rc::clone(&loaded),
                    stage,
                    entry,
                });
            }
            let named = if file.entries.is_empty() {
                String::new()
            } else {
                format!(" named {}", one_of(file.entries.iter().map(String::as_str)))
            };
            ensure!(
                chosen.len() > before,
                file.place,
                "{} has no entry point{named} that {command} can run; it has {listed}",
                file.name
            );
        }
        for file in &step.shaders {
            for name in &file.entries {
                ensure!(
                    chosen.iter().any(|chosen| chosen.entry.name == *name),
                    file.place,
                    "this step's shaders have no entry point named `{name}` that {command} can run"
                );
            }
        }
        let has = |stage| chosen.iter().any(|chosen| chosen.stage == stage);
        ensure!(
            has(stages[0]),
            step.place,
            "{command} needs a {} shader",
            stages[0]
        );
        ensure!(
            has(Stage::TessellationControl) == has(Stage::TessellationEvaluation),
            step.place,
            "tessellation needs both a control and an evaluation shader"
        );
        Ok(chosen)
    }

    /// The set to reserve, after checking that of each shader that came instrumented.
    fn free_set(
        &self,
        chosen: &[Chosen<'_>],
        shaders: &[Shader],
        options: &Options,
    ) -> Result<Option<u32>> {
        let limit = self.adapter.limits.max_bound_descriptor_sets;
        let used: Vec<_> = shaders
            .iter()
            .flat_map(|shader| &shader.interface.resources)
            .map(|resource| resource.set)
            .collect();
        if let Some(set) = used.iter().max().filter(|&&set| set >= limit) {
            return Err(Stop::Lacks(format!(
                "{} descriptor sets",
                u64::from(*set) + 1
            )));
        }
        // A module's other entry points, and variables that it never uses, hold their sets too.
        let originals = chosen
            .iter()
            .filter(|chosen| chosen.loaded.manifest.is_none());
        let declared: Vec<_> = originals
            .flat_map(|chosen| declared_sets(&chosen.loaded.module))
            .collect();
        let is_free = |set: &u32| !used.contains(set) && !declared.contains(set);
        let free = (0..limit.min(8)).rev().chain(8..limit).find(is_free);
        let Some(free) = free else {
            let needs_none =
                !adds_anything(options) && shaders.iter().all(|shader| !shader.came_instrumented);
            return if needs_none {
                Ok(None)
            } else {
                Err(Stop::Lacks(format!(
                    "a descriptor set beside the shaders' own {limit}"
                )))
            };
        };
        for Chosen { file, loaded, .. } in chosen {
            let Some(set) = loaded.manifest.as_ref().map(|manifest| manifest.set) else {
                continue;
            };
            let (name, advice) = (&file.name, format!("instrument it again with --set {free}"));
            ensure!(
                set < limit,
                file.place,
                "{name} reports through set {set}, but the device has only {limit} descriptor sets; {advice}"
            );
            ensure!(
                !used.contains(&set),
                file.place,
                "{name} reports through set {set}, which another shader of this step uses; {advice}"
            );
        }
        Ok(Some(free))
    }
}

fn declared_sets(module: &ir::Module) -> impl Iterator<Item = u32> {
    let globals = module
        .section(ir::Section::Globals)
        .filter_map(ir::Instruction::result);
    globals.filter_map(|id| module.decoration_value(id, ir::spirv::Decoration::DescriptorSet))
}

fn check_slots(chosen: &[Chosen<'_>], shaders: &[Shader]) -> Result<()> {
    let mut taken = Vec::new();
    for (chosen, module) in chosen
        .iter()
        .zip(shaders)
        .filter_map(|(chosen, shader)| Some((chosen, shader.module.as_ref()?)))
    {
        let (slot, hash) = (module.entry().slot, module.manifest().hash);
        ensure!(
            taken
                .iter()
                .all(|&(other_slot, other_hash)| other_slot != slot || other_hash == hash),
            chosen.file.place,
            "another shader of this step reports through slot {}; instrument {} again with --slot {}",
            slot.0,
            chosen.file.name,
            STAGES.len() + taken.len()
        );
        taken.push((slot, hash));
    }
    Ok(())
}
