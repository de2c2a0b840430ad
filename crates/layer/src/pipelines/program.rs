//! The layer's record of a pipeline, a pipeline library or a shader object.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::vk;
use spv_instrument_layer_api::{Counts, Report};
use spv_instrument_report::{Check, Notice, Stage};
use spv_instrument_runtime::{FetchPlan, Module, VertexInput};

use super::{
    Unchecked,
    code::{Code, Prepared, Usage},
};
use crate::{device::Device, layouts::Layout, names::Name, reporter::Reporter};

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

#[derive(Default)]
pub struct Program {
    pub kind: Kind,
    pub handle: u64,
    pub name: Arc<Name>,
    pub layout: Option<Arc<Layout>>,
    /// False for a library of fixed-function state alone.
    pub has_shader_state: bool,
    /// The instrumented stages.
    pub modules: Vec<Arc<Module>>,
    /// The application's name for each of `modules`.
    pub module_names: Vec<Arc<Name>>,
    /// The name of every stage, checked or not, where the `only` setting needs them.
    pub stage_names: Vec<Arc<Name>>,
    /// Whether the hash of any stage matches that setting.
    pub selected_by_hash: bool,
    /// `None` in a library that lacks this state.
    pub vertex_source: Option<VertexSource>,
    /// For [`VertexSource::Pipeline`].
    pub fetch_plan: FetchPlan,
    /// Whether robustness makes any vertex fetch legal.
    pub robust_fetch: bool,
    /// Whether robustness took a check away.
    pub lost_checks: bool,
    /// Why at least one stage was not examined.
    pub unchecked: Option<Unchecked>,
    /// Where a library was made with its layout's twin: the library that the application described,
    /// for links that must run unchanged.
    pub plain_library: Option<vk::Pipeline>,
    /// In a library of independent sets that was padded with empty ones: the number of its own.
    pub padded_from: Option<usize>,
    /// What a shader object gives as its binary.
    pub binary: Vec<u8>,
    pub warned: AtomicBool,
}

impl Program {
    pub fn add_stage(&mut self, stage: &Prepared, name: &Arc<Name>, usage: &Usage<'_>) {
        self.robust_fetch |=
            usage.stage == vk::ShaderStageFlags::VERTEX && usage.legal.contains(Check::VertexFetch);
        self.lost_checks |= stage.lost_checks;

        if let Some(module) = &stage.module {
            self.modules.push(Arc::clone(module));
            self.module_names.push(Arc::clone(name));
        }
    }

    /// Lets the `only` setting select it by `code`.
    pub fn identify(&mut self, device: &Device, code: &Code) {
        self.stage_names.push(Arc::clone(&code.name));
        self.selected_by_hash |= code.is_selected_by_hash(device);
    }

    /// Takes over the stages of a library that is linked in.
    pub fn add_library(&mut self, library: &Self) {
        self.modules.extend_from_slice(&library.modules);
        self.module_names.extend_from_slice(&library.module_names);

        self.robust_fetch |= library.robust_fetch;
        self.lost_checks |= library.lost_checks;
        self.unchecked = self.unchecked.take().or_else(|| library.unchecked.clone());
    }

    /// Leaves every stage as the application wrote it.
    pub fn give_up(&mut self, why: Unchecked) {
        self.modules.clear();
        self.module_names.clear();
        self.unchecked = Some(why);
    }

    /// Call it when the application destroys the library.
    pub fn destroy_plain_library(&self, device: &Device) {
        if let Some(plain) = self.plain_library {
            // SAFETY: it was made with no allocator, and is in use only while the application's is.
            unsafe { device.ash.destroy_pipeline(plain, None) };
        }
    }

    /// The input locations whose fetches its vertex shader checks.
    pub fn vertex_inputs(modules: &[Arc<Module>]) -> &[u32] {
        let mut entries = modules.iter().map(|module| module.entry());
        let vertex = entries.find(|entry| entry.stage == Stage::Vertex);
        vertex.map_or(&[], |entry| &entry.vertex_inputs)
    }

    pub fn has_index_set(&self) -> bool {
        self.layout
            .as_ref()
            .is_some_and(|layout| layout.has_index_set)
    }

    /// Whether it matches the `only` setting.
    pub fn is_selected(&self) -> bool {
        let mut names = self.stage_names.iter().chain([&self.name]);
        self.selected_by_hash || names.any(|name| name.is_selected())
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
        let shader = |(module, name): (&Arc<Module>, &Arc<Name>)| {
            let manifest = module.manifest();
            let file = || {
                manifest
                    .sites
                    .iter()
                    .find_map(|site| Some(site.source.as_ref()?.file.to_string()))
            };
            name.get()
                .or_else(file)
                .unwrap_or_else(|| manifest.shader_hash().to_string())
        };
        let shaders: Vec<_> = self
            .modules
            .iter()
            .zip(&self.module_names)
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
    pub fn warn_if_unchecked(&self, reporter: &Reporter) {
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
        let extent = if self.modules.is_empty() {
            "not"
        } else {
            "only partly"
        };
        let mut notice = Notice::new(format!("{subject} is {extent} checked: {why}"));
        notice.pipeline = name.or_else(|| Some(self.label()));
        reporter.deliver(Report {
            lines: vec![notice.into()],
            ..Report::default()
        });
    }
}
