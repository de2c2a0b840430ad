//! One view of the four structures that describe a pipeline.

use std::ffi::c_void;

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts};
use spv_instrument_runtime::VertexInput;

use crate::{
    ffi::{
        array,
        chain::{self, ChainCopy},
    },
    state::VertexSource,
};

use crate::state::{Fixed, State};

pub type StageInfo = vk::PipelineShaderStageCreateInfo<'static>;
pub type Flags = vk::PipelineCreateFlags2KHR;

/// What the checker reads. Members that Vulkan says to ignore, which may dangle, are left out.
pub struct View<'a> {
    pub flags: Flags,
    pub chain: *const c_void,
    pub layout: vk::PipelineLayout,
    /// False for a library of fixed-function state alone.
    pub has_shader_state: bool,
    pub stages: &'a [StageInfo],
    pub libraries: &'a [vk::Pipeline],
    pub vertex_source: Option<VertexSource>,
    /// Whether it can hold several shaders of one stage.
    pub traces_rays: bool,
    /// Whether its state lets fragments be tested before their shader runs.
    pub allows_early_tests: bool,
}

/// What the checker replaces, and the memory that the replacements lie in.
#[derive(Default)]
pub struct Edit {
    pub flags: Option<Flags>,
    pub layout: Option<vk::PipelineLayout>,
    pub stages: Option<Vec<StageInfo>>,
    pub libraries: Option<Vec<vk::Pipeline>>,
    chain: Option<ChainCopy>,
    library_info: Box<vk::PipelineLibraryCreateInfoKHR<'static>>,
}

pub trait PipelineInfo: Copy {
    /// # Safety
    /// The structure is valid.
    unsafe fn view(&self) -> View<'_>;

    /// Its fixed-function state, if it draws.
    ///
    /// # Safety
    /// The structure is valid.
    unsafe fn fixed(&self, _state: &State) -> Option<Fixed> {
        None
    }

    /// A copy that points into `edit`, which may move but not change while the copy is in use.
    ///
    /// # Safety
    /// The structure is valid.
    unsafe fn edited(self, edit: &mut Edit) -> Self;
}

impl Edit {
    /// Gives a structure the flags and the layout, and starts its chain anew.
    ///
    /// # Safety
    /// `p_next` is valid, and outlives the edit.
    unsafe fn apply(
        &mut self,
        flags: &mut vk::PipelineCreateFlags,
        layout: &mut vk::PipelineLayout,
        p_next: &mut *const c_void,
    ) {
        type Wide<'a> = vk::PipelineCreateFlags2CreateInfoKHR<'a>;
        *layout = self.layout.unwrap_or(*layout);
        // SAFETY: the chain outlives the copy.
        let chain = self.chain.insert(unsafe { ChainCopy::new(*p_next) });
        if let Some(wanted) = self.flags {
            match (
                chain.edit_dropping_unknown::<Wide<'_>>(),
                u32::try_from(wanted.as_raw()),
            ) {
                (Some(wide), _) => wide.flags = wanted,
                (None, Ok(narrow)) => *flags = vk::PipelineCreateFlags::from_raw(narrow),
                (None, Err(_)) => {
                    *flags = vk::PipelineCreateFlags::empty();
                    chain.prepend(Wide::default().flags(wanted));
                }
            }
        }
        *p_next = chain.head();
    }
}

impl<'a> View<'a> {
    /// # Safety
    /// `chain` is valid.
    unsafe fn new(
        flags: vk::PipelineCreateFlags,
        chain: *const c_void,
        layout: vk::PipelineLayout,
        stages: &'a [StageInfo],
    ) -> Self {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        let wide = unsafe { chain::find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(chain) };
        Self {
            flags: wide.map_or(Flags::from_raw(flags.as_raw().into()), |wide| wide.flags),
            chain,
            layout,
            has_shader_state: true,
            stages,
            libraries: &[],
            vertex_source: None,
            traces_rays: false,
            allows_early_tests: false,
        }
    }
}

/// # Safety
/// `info` is valid.
unsafe fn libraries<'a>(info: Option<&vk::PipelineLibraryCreateInfoKHR<'_>>) -> &'a [vk::Pipeline] {
    // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
    info.map_or(&[], |info| unsafe {
        array(info.p_libraries, info.library_count)
    })
}

impl PipelineInfo for vk::ComputePipelineCreateInfo<'static> {
    unsafe fn view(&self) -> View<'_> {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        unsafe {
            View::new(
                self.flags,
                self.p_next,
                self.layout,
                std::slice::from_ref(&self.stage),
            )
        }
    }

    unsafe fn edited(mut self, edit: &mut Edit) -> Self {
        // SAFETY: a valid structure has a valid chain.
        unsafe { edit.apply(&mut self.flags, &mut self.layout, &mut self.p_next) };
        self.stage = *edit.stages.iter().flatten().next().unwrap_or(&self.stage);
        self
    }
}

impl PipelineInfo for vk::RayTracingPipelineCreateInfoNV<'static> {
    unsafe fn view(&self) -> View<'_> {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        unsafe {
            View {
                traces_rays: true,
                ..View::new(
                    self.flags,
                    self.p_next,
                    self.layout,
                    array(self.p_stages, self.stage_count),
                )
            }
        }
    }

    unsafe fn edited(mut self, edit: &mut Edit) -> Self {
        // SAFETY: a valid structure has a valid chain.
        unsafe { edit.apply(&mut self.flags, &mut self.layout, &mut self.p_next) };
        self.p_stages = edit.stages.as_ref().map_or(self.p_stages, Vec::as_ptr);
        self
    }
}

impl PipelineInfo for vk::RayTracingPipelineCreateInfoKHR<'static> {
    unsafe fn view(&self) -> View<'_> {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says.
        unsafe {
            View {
                libraries: libraries(self.p_library_info.as_ref()),
                traces_rays: true,
                ..View::new(
                    self.flags,
                    self.p_next,
                    self.layout,
                    array(self.p_stages, self.stage_count),
                )
            }
        }
    }

    unsafe fn edited(mut self, edit: &mut Edit) -> Self {
        // SAFETY: a valid structure has a valid chain.
        unsafe { edit.apply(&mut self.flags, &mut self.layout, &mut self.p_next) };
        self.p_stages = edit.stages.as_ref().map_or(self.p_stages, Vec::as_ptr);
        if let Some(libraries) = &edit.libraries {
            edit.library_info.p_libraries = libraries.as_ptr();
            edit.library_info.library_count = libraries.len() as u32;
            self.p_library_info = &raw const *edit.library_info;
        }
        self
    }
}

/// The parts of a pipeline that `info` itself describes.
///
/// # Safety
/// `info` is valid.
unsafe fn parts(info: &vk::GraphicsPipelineCreateInfo<'_>, view: &View<'_>) -> Parts {
    // SAFETY: the chain of a valid `info` is valid.
    match unsafe { chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) } {
        Some(library) => library.flags,
        None if view.flags.contains(Flags::LIBRARY) || !view.libraries.is_empty() => Parts::empty(),
        None => !Parts::empty(),
    }
}

impl PipelineInfo for vk::GraphicsPipelineCreateInfo<'static> {
    unsafe fn fixed(&self, state: &State) -> Option<Fixed> {
        // SAFETY: the structure and its chain are valid, as this function requires.
        unsafe {
            let (view, rendering) = (
                self.view(),
                chain::find::<vk::PipelineRenderingCreateInfo<'_>>(self.p_next),
            );
            let (parts, stages) = (
                parts(self, &view),
                view.stages
                    .iter()
                    .fold(Default::default(), |all: vk::ShaderStageFlags, stage| {
                        all | stage.stage
                    }),
            );
            let has_depth = match state.render_passes.get(self.render_pass) {
                Some(pass) => pass
                    .targets(self.subpass, &[])
                    .is_some_and(|targets| targets.depth.or(targets.stencil).is_some()),
                None => {
                    !parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE)
                        || rendering.is_some_and(|formats| {
                            [
                                formats.depth_attachment_format,
                                formats.stencil_attachment_format,
                            ] != [vk::Format::UNDEFINED; 2]
                        })
                }
            };
            Some(Fixed::of_pipeline(self, parts, stages, has_depth))
        }
    }

    unsafe fn view(&self) -> View<'_> {
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says. `parts` says which members are not ignored.
        unsafe {
            let mut view = View::new(self.flags, self.p_next, self.layout, &[]);
            view.libraries = libraries(chain::find(self.p_next));
            let parts = parts(self, &view);
            view.has_shader_state =
                parts.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER);
            if view.has_shader_state {
                view.stages = array(self.p_stages, self.stage_count);
            }
            let has_mesh = view
                .stages
                .iter()
                .any(|stage| stage.stage == vk::ShaderStageFlags::MESH_EXT);
            if parts.contains(Parts::VERTEX_INPUT_INTERFACE) && !has_mesh {
                view.vertex_source = Some(vertex_source(self));
            }
            view.allows_early_tests = parts
                .contains(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE)
                && allows_early_tests(self, parts, view.flags);
            view
        }
    }

    unsafe fn edited(mut self, edit: &mut Edit) -> Self {
        // SAFETY: a valid structure has a valid chain.
        unsafe { edit.apply(&mut self.flags, &mut self.layout, &mut self.p_next) };
        self.p_stages = edit.stages.as_ref().map_or(self.p_stages, Vec::as_ptr);
        if let Some((libraries, chain)) = edit.libraries.as_ref().zip(edit.chain.as_mut()) {
            // Instrumented libraries with no address would crash, which is worse than a lost structure.
            if let Some(info) =
                chain.edit_dropping_unknown::<vk::PipelineLibraryCreateInfoKHR<'_>>()
            {
                info.p_libraries = libraries.as_ptr();
            }
            self.p_next = chain.head();
        }
        self
    }
}

/// # Safety
/// `info` is valid.
unsafe fn dynamic_states<'a>(info: &vk::GraphicsPipelineCreateInfo<'a>) -> &'a [DynamicState] {
    // SAFETY: a valid structure has arrays as long as it says.
    unsafe {
        info.p_dynamic_state.as_ref().map_or(&[], |all| {
            array(all.p_dynamic_states, all.dynamic_state_count)
        })
    }
}

/// # Safety
/// `info` is valid, and `parts` include both of the fragment's.
unsafe fn allows_early_tests(
    info: &vk::GraphicsPipelineCreateInfo<'_>,
    parts: Parts,
    flags: Flags,
) -> bool {
    // SAFETY: the multisample state is read only where neither a discard nor dynamic state lets it dangle.
    unsafe {
        let dynamic = dynamic_states(info);
        let discards = parts.contains(Parts::PRE_RASTERIZATION_SHADERS)
            && !dynamic.contains(&DynamicState::RASTERIZER_DISCARD_ENABLE)
            && info
                .p_rasterization_state
                .as_ref()
                .is_none_or(|raster| raster.rasterizer_discard_enable != 0);
        !discards
            && !flags.contains(Flags::DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_EXT)
            && !dynamic.contains(&DynamicState::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT)
            && !dynamic.contains(&DynamicState::ALPHA_TO_COVERAGE_ENABLE_EXT)
            && info
                .p_multisample_state
                .as_ref()
                .is_some_and(|samples| samples.alpha_to_coverage_enable == 0)
    }
}

/// # Safety
/// `info` is valid, and includes vertex input state.
unsafe fn vertex_source(info: &vk::GraphicsPipelineCreateInfo<'_>) -> VertexSource {
    // SAFETY: a valid structure has a valid chain, and arrays as long as it says. The state is read only where it is not dynamic.
    unsafe {
        let dynamic = dynamic_states(info);
        if dynamic.contains(&DynamicState::VERTEX_INPUT_EXT) {
            return VertexSource::Commands;
        }
        let mut input = VertexInput::default();
        if let Some(state) = info.p_vertex_input_state.as_ref() {
            let divisors =
                chain::find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_>>(state.p_next)
                    .map_or(&[][..], |all| {
                        array(
                            all.p_vertex_binding_divisors,
                            all.vertex_binding_divisor_count,
                        )
                    });
            for binding in array(
                state.p_vertex_binding_descriptions,
                state.vertex_binding_description_count,
            ) {
                let divisor = divisors
                    .iter()
                    .find(|divisor| divisor.binding == binding.binding);
                input.add_binding(*binding, divisor.map_or(1, |divisor| divisor.divisor));
            }
            for attribute in array(
                state.p_vertex_attribute_descriptions,
                state.vertex_attribute_description_count,
            ) {
                input.add_attribute(*attribute);
            }
        }
        VertexSource::Pipeline {
            input,
            dynamic_strides: dynamic.contains(&DynamicState::VERTEX_INPUT_BINDING_STRIDE),
        }
    }
}
