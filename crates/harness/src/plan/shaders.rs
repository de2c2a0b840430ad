//! Chooses a step's entry points, specializes them, and finds what will be checked in them.

use std::rc::Rc;
use std::sync::Arc;

use spv_instrument_core::Options;
use spv_instrument_ir::{EntryPoint, Interface};
use spv_instrument_report::{Manifest, Route, Stage};

use super::Planner;
use super::constants::{Constants, check_constants_exist};
use super::library::Loaded;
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
    /// What is checked in it, if anything is asked for.
    pub manifest: Option<Arc<Manifest>>,
    pub(super) loaded: Rc<Loaded>,
}

impl Shader {
    /// Its manifest, if it came instrumented.
    pub fn stored_manifest(&self) -> Option<&Arc<Manifest>> {
        self.loaded.manifest.as_ref()
    }

    /// Whether its entry point can report.
    pub fn is_checked(&self) -> bool {
        self.manifest
            .as_ref()
            .is_some_and(|manifest| manifest.entry_point(&self.entry, self.stage).is_some())
    }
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
                words: Rc::clone(&loaded.words),
                manifest: None,
                loaded: Rc::clone(loaded),
            });
        }
        check_constants_exist(&step.constants, &shaders)?;
        self.check_sets(&chosen, &shaders)?;
        self.check_push_offsets(&chosen)?;
        for (chosen, shader) in chosen.iter().zip(&mut shaders) {
            let used = (
                shader.entry.clone(),
                shader.stage,
                shader.constants.bits.clone(),
                options.clone(),
            );
            shader.manifest =
                self.library
                    .manifest(chosen.file, &self.adapter.target, used, &mut self.needs)?;
            shader
                .manifest
                .iter()
                .flat_map(|manifest| &manifest.requires)
                .for_each(|feature| self.needs.add(feature));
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

    /// The device must have the shaders' sets, and also the one of each that came instrumented.
    fn check_sets(&self, chosen: &[Chosen<'_>], shaders: &[Shader]) -> Result<()> {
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
        let free = (0..limit.min(8))
            .rev()
            .chain(8..limit)
            .find(|set| !used.contains(set));
        for Chosen { file, loaded, .. } in chosen {
            let stored = loaded
                .manifest
                .as_ref()
                .filter(|manifest| manifest.route == Route::Set);
            let Some(set) = stored.map(|manifest| manifest.set) else {
                continue;
            };
            let option = free.map_or("--route address".to_owned(), |free| format!("--set {free}"));
            let (name, advice) = (&file.name, format!("instrument it again with {option}"));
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
        Ok(())
    }

    /// The shaders that came instrumented for the address route share one address.
    fn check_push_offsets(&self, chosen: &[Chosen<'_>]) -> Result<()> {
        let (limit, mut first) = (self.adapter.limits.max_push_constants_size, None);
        for Chosen { file, loaded, .. } in chosen {
            let Some(offset) = loaded
                .manifest
                .as_ref()
                .and_then(|manifest| manifest.route.push_offset())
            else {
                continue;
            };
            let wanted = *first.get_or_insert(offset.min(limit - 8));
            ensure!(
                offset == wanted,
                file.place,
                "{} reads its address at byte {offset}, which this step cannot give it; instrument it again with --push-offset {wanted}",
                file.name
            );
        }
        Ok(())
    }
}

fn check_slots(chosen: &[Chosen<'_>], shaders: &[Shader]) -> Result<()> {
    let mut taken = Vec::new();
    // The checker keeps the ray tracing shaders that it instruments out of the others' slots.
    let is_fixed = |(_, shader): &(_, &Shader)| {
        shader.stored_manifest().is_some() || !stages_of(Some(Launch::Rays)).contains(&shader.stage)
    };
    for (chosen, shader) in chosen.iter().zip(shaders).filter(is_fixed) {
        let Some(manifest) = &shader.manifest else {
            continue;
        };
        let Some(entry) = manifest.entry_point(&shader.entry, shader.stage) else {
            continue;
        };
        let (slot, hash) = (entry.slot, manifest.hash);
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
