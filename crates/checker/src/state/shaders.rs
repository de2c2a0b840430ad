//! The record of a pipeline, a pipeline library or a shader object.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::vk::{self, Handle};
use spv_instrument_report::{Counts, Module, ModuleHash, Notice, Stage};
use spv_instrument_runtime::{FetchPlan, VertexInput};

use super::{code::Code, layouts::Layout, mappings::HeapMapping, push_constants::Mode};
use crate::{context::Context, names::Name, unchecked::Unchecked};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Pipeline,
    Library,
    ShaderObject,
}

/// Where a draw's vertex input state comes from.
#[derive(Clone, Default)]
pub enum VertexSource {
    #[default]
    Commands,
    Pipeline {
        input: VertexInput,
        dynamic_strides: bool,
    },
}

/// Which of the driver's objects stands for the application's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The one whose handle the application has.
    Own,
    /// One with the application's own code, for where no address can be pushed.
    Plain,
    /// One for the other [`Mode`], so that pushing its address invalidates nothing.
    OtherMode,
}

/// What is known of an instrumented stage besides its module.
#[derive(Clone)]
pub struct CheckedStage {
    /// The application's name for its code.
    pub name: Arc<Name>,
    pub layout: Option<Arc<Layout>>,
    pub mappings: Arc<[HeapMapping]>,
}

#[derive(Default)]
pub struct Shaders {
    pub kind: Kind,
    pub handle: u64,
    pub name: Arc<Name>,
    /// The instrumented stages.
    pub modules: Vec<Arc<Module>>,
    /// One for each of `modules`.
    pub stages: Vec<CheckedStage>,
    /// The name of every stage, checked or not, where the `only` setting needs them.
    pub stage_names: Vec<Arc<Name>>,
    /// Whether the hash of any stage matches that setting.
    pub selected_by_hash: bool,
    /// Whether some stage is not instrumented, as that setting names only other hashes.
    pub is_left_out: bool,
    /// `None` in a library that lacks this state.
    pub vertex_source: Option<VertexSource>,
    /// For [`VertexSource::Pipeline`].
    pub fetch_plan: FetchPlan,
    /// Whether robustness makes any vertex fetch legal.
    pub robust_fetch: bool,
    pub has_task_shader: bool,
    /// Whether some stage may write to buffers without logging that.
    pub has_unseen_writes: bool,
    /// Whether robustness took a check away.
    pub lost_checks: bool,
    /// Why at least one stage was not examined.
    pub unchecked: Option<Unchecked>,
    pub mode: Mode,
    /// Whether any stage uses a descriptor or a push constant. Known only where there are heaps.
    pub uses_resources: bool,
    /// Where its address is pushed.
    pub push_offset: u32,
    /// Whether it cannot run without one.
    pub needs_address: bool,
    /// Whether the application may push bytes of its own there.
    pub shares_slot: bool,
    /// Whether a stage that runs unchanged may read those.
    pub keeps_slot: bool,
    /// The sets of the stages that came instrumented for the set route, with the layout that has them.
    pub reserved_sets: Vec<(u32, vk::PipelineLayout)>,
    /// The handles of its other [variants](Variant).
    pub plain: Option<u64>,
    pub other_mode: Option<u64>,
    /// What a shader object gives as its binary.
    pub binary: Vec<u8>,
    pub warned: AtomicBool,
    /// These two are kept only for captures.
    pub originals: Vec<Arc<super::Original>>,
    pub fixed: Option<Box<super::Fixed>>,
}

impl Shaders {
    /// The name that findings give its pipeline. A shader object has no pipeline.
    pub fn pipeline_name(&self) -> Option<String> {
        self.name.get().filter(|_| self.kind != Kind::ShaderObject)
    }

    /// Lets the `only` setting select it by `code`.
    pub fn identify(&mut self, context: &Context, code: &Code) {
        if let Some(only) = &context.settings.only {
            self.stage_names.push(Arc::clone(&code.name));
            self.selected_by_hash |= only.is_match(&ModuleHash::of(&code.words).to_string());
            self.is_left_out = !self.is_selected() && names_only_hashes(only.as_str());
        }
    }

    /// Takes over the stages of a library that is linked in.
    pub fn add_library(&mut self, library: &Self) {
        self.modules.extend_from_slice(&library.modules);
        self.stages.extend_from_slice(&library.stages);
        self.stage_names.extend_from_slice(&library.stage_names);
        self.selected_by_hash |= library.selected_by_hash;
        self.is_left_out |= library.is_left_out;
        self.robust_fetch |= library.robust_fetch;
        self.has_task_shader |= library.has_task_shader;
        self.originals.extend_from_slice(&library.originals);
        if let Some(fixed) = &library.fixed {
            self.fixed.get_or_insert_default().overlay(fixed);
        }
        self.has_unseen_writes |= library.has_unseen_writes;
        self.lost_checks |= library.lost_checks;
        self.uses_resources |= library.uses_resources;
        self.needs_address |= library.needs_address;
        self.shares_slot |= library.shares_slot;
        self.keeps_slot |= library.keeps_slot;
        self.unchecked = self.unchecked.take().or_else(|| library.unchecked.clone());
    }

    /// Leaves every stage as the application wrote it.
    pub fn give_up(&mut self, why: Unchecked) {
        self.modules.clear();
        self.stages.clear();
        (self.needs_address, self.keeps_slot) = (false, self.shares_slot);
        self.unchecked = Some(why);
    }

    pub fn variant(&self, variant: Variant) -> Option<u64> {
        match variant {
            Variant::Own => Some(self.handle),
            Variant::Plain => self.plain.or((!self.needs_address).then_some(self.handle)),
            Variant::OtherMode => self.other_mode,
        }
    }

    /// Call it when the application destroys its own.
    pub fn destroy_variants(&self, context: &Context) {
        for handle in [self.plain, self.other_mode].into_iter().flatten() {
            // SAFETY: it was made with no allocator, and is in use only while the application's is.
            unsafe {
                match context
                    .destroy_shader
                    .filter(|_| self.kind == Kind::ShaderObject)
                {
                    Some(destroy) => destroy(
                        context.ash.handle(),
                        Handle::from_raw(handle),
                        std::ptr::null(),
                    ),
                    None => context.ash.destroy_pipeline(Handle::from_raw(handle), None),
                }
            }
        }
    }

    /// Call it when the application destroys it.
    pub fn retire(&self, context: &Context) {
        self.destroy_variants(context);
        self.warn_if_unchecked(context);
    }

    /// How many sets its instrumented stages may check.
    pub fn set_count(&self) -> usize {
        let layouts = self.stages.iter().filter_map(|stage| stage.layout.as_ref());
        layouts.map(|layout| layout.sets.len()).max().unwrap_or(0)
    }

    /// The input locations whose fetches its vertex shader checks.
    pub fn vertex_inputs(modules: &[Arc<Module>]) -> &[u32] {
        let mut entries = modules.iter().map(|module| module.entry());
        let vertex = entries.find(|entry| entry.stage == Stage::Vertex);
        vertex.map_or(&[], |entry| &entry.vertex_inputs)
    }

    /// Whether it matches the `only` setting.
    pub fn is_selected(&self) -> bool {
        let mut names = self.stage_names.iter().chain([&self.name]);
        self.selected_by_hash || names.any(|name| name.is_selected())
    }

    /// Whether that setting leaves it out unless it is given a name that matches.
    pub fn may_be_filtered(&self, context: &Context) -> bool {
        context.settings.only.is_some() && !self.is_selected()
    }

    /// Adds it to the summary's counts. A library counts as part of what it is linked into.
    pub fn count(&self, counts: &mut Counts) {
        match (self.kind, &self.unchecked) {
            (Kind::Library, _) => {}
            (_, Some(_)) => counts.unchecked += 1,
            (_, None) => {
                counts.checked += 1;
                counts.robust += u64::from(self.lost_checks);
            }
        }
    }

    /// Its handle, for want of a name.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::ShaderObject => format!("VkShaderEXT {:#x}", self.handle),
            _ => format!("VkPipeline {:#x}", self.handle),
        }
    }

    /// Its name, or else its handle and its shaders.
    pub fn describe(&self) -> String {
        let shader = |(module, stage): (&Arc<Module>, &CheckedStage)| {
            let manifest = module.manifest();
            let file = || {
                manifest
                    .sites
                    .iter()
                    .find_map(|site| Some(site.source.as_ref()?.file.to_string()))
            };
            stage
                .name
                .get()
                .or_else(file)
                .unwrap_or_else(|| manifest.shader_hash().to_string())
        };
        let shaders: Vec<_> = self
            .modules
            .iter()
            .zip(&self.stages)
            .take(4)
            .map(shader)
            .collect();
        match (self.name.get(), self.kind) {
            (Some(name), Kind::ShaderObject) => format!("shader object `{name}`"),
            (Some(name), _) => format!("pipeline `{name}`"),
            (None, _) if shaders.is_empty() => self.label(),
            (None, _) => format!("{} ({})", self.label(), shaders.join(" + ")),
        }
    }

    /// Says once that it is not checked. This waits for its first use or its end, since names are
    /// given after creation.
    pub fn warn_if_unchecked(&self, context: &Context) {
        let Some(why) = self
            .unchecked
            .as_ref()
            .filter(|_| self.kind != Kind::Library)
        else {
            return;
        };
        if self.warned.swap(true, Relaxed) {
            return;
        }
        let name = self.name.get();
        let subject = self.describe();
        let extent = if self.modules.iter().all(|module| module.demands.sites == 0) {
            "not"
        } else {
            "only partly"
        };
        let mut notice = Notice::new(format!("{subject} is {extent} checked: {why}"));
        notice.pipeline = name.or_else(|| Some(self.label()));
        context.observer.notice(notice);
        context.observer.flush();
    }
}

/// Any other pattern may match the name of a pipeline, which is given after it is made.
fn names_only_hashes(pattern: &str) -> bool {
    let mut choices = pattern
        .split('|')
        .map(|choice| choice.trim_matches(['^', '$', '(', ')']));
    choices.all(|choice| choice.len() >= 8 && choice.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
