//! The fixed-function state and the targets of a draw, as far as a capture holds them.

use ash::vk::{self, DynamicState as Dynamic};

use crate::ffi::array;

macro_rules! fixed_state {
    ($($name:ident: $ty:ty),* $(,)?) => {
        /// Each is `None` until a pipeline or a command sets it.
        #[derive(Clone, Copy, Default)]
        pub struct Fixed {
            $(pub $name: Option<$ty>,)*
            /// For front and back faces.
            pub stencil: [Stencil; 2],
        }

        impl Fixed {
            /// Takes what `other` has.
            pub fn overlay(&mut self, other: &Self) {
                $(self.$name = other.$name.or(self.$name);)*
                for (own, other) in self.stencil.iter_mut().zip(other.stencil) {
                    own.ops = other.ops.or(own.ops);
                    own.numbers = std::array::from_fn(|index| other.numbers[index].or(own.numbers[index]));
                }
            }
        }
    };
}

fixed_state! {
    topology: vk::PrimitiveTopology,
    restart: bool,
    patch_points: u32,
    viewport: vk::Viewport,
    scissor: vk::Rect2D,
    discards: bool,
    cull: vk::CullModeFlags,
    front_face: vk::FrontFace,
    depth_test: bool,
    depth_write: bool,
    depth_compare: vk::CompareOp,
    stencil_test: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Stencil {
    /// For a failure, a pass and a failed depth test, with the comparison.
    pub ops: Option<([vk::StencilOp; 3], vk::CompareOp)>,
    /// The compare mask, the write mask and the reference.
    pub numbers: [Option<u32>; 3],
}

#[derive(Clone, Copy)]
pub struct Target {
    pub format: vk::Format,
    pub samples: u32,
    /// What the pass clears it to. For depth and stencil, the first two words.
    pub clear: Option<[u32; 4]>,
}

#[derive(Clone, Default)]
pub struct Targets {
    pub colors: Vec<Option<Target>>,
    pub depth: Option<Target>,
    pub stencil: Option<Target>,
}

/// A render pass's attachments, and the indices of each subpass's colour and depth attachments.
pub struct RenderPass {
    /// With whether the stencil is cleared. `clear` only says whether the rest is.
    pub attachments: Vec<(Target, bool)>,
    pub subpasses: Vec<(Vec<u32>, Option<u32>)>,
    pub dependencies: Vec<SubpassDependency>,
}

/// A subpass dependency's two subpasses and their stages.
pub type SubpassDependency = ([u32; 2], [vk::PipelineStageFlags2; 2]);

impl RenderPass {
    pub fn targets(&self, subpass: u32, clears: &[[u32; 4]]) -> Option<Targets> {
        let (colors, depth) = self.subpasses.get(subpass as usize)?;
        let target = |index: u32, of_stencil: bool| {
            let &(target, clears_stencil) = self.attachments.get(index as usize)?;
            let is_cleared = subpass == 0
                && if of_stencil {
                    clears_stencil
                } else {
                    target.clear.is_some()
                };
            Some(Target {
                clear: clears.get(index as usize).copied().filter(|_| is_cleared),
                ..target
            })
        };
        let has = |target: &Target, part| {
            spv_instrument_report::Format(target.format.as_raw() as u32)
                .name()
                .is_some_and(|name| name.contains(part))
        };
        Some(Targets {
            colors: colors.iter().map(|&index| target(index, false)).collect(),
            depth: depth
                .and_then(|index| target(index, false))
                .filter(|target| has(target, "D")),
            stencil: depth
                .and_then(|index| target(index, true))
                .filter(|target| has(target, "S8")),
        })
    }
}

impl Fixed {
    /// The static state of the `parts` of a pipeline. `has_depth` says whether it has such a target.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_pipeline(
        info: &vk::GraphicsPipelineCreateInfo<'_>,
        parts: vk::GraphicsPipelineLibraryFlagsEXT,
        stages: vk::ShaderStageFlags,
        has_depth: bool,
    ) -> Self {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        let mut fixed = Self::default();
        // SAFETY: each structure is read only where Vulkan does not say that it is ignored.
        unsafe {
            let dynamic = info.p_dynamic_state.as_ref().map_or(&[][..], |all| {
                array(all.p_dynamic_states, all.dynamic_state_count)
            });
            let is_static = |state| !dynamic.contains(&state);
            if parts.contains(Parts::VERTEX_INPUT_INTERFACE)
                && !stages.contains(vk::ShaderStageFlags::MESH_EXT)
                && let Some(state) = info.p_input_assembly_state.as_ref()
            {
                fixed.topology = is_static(Dynamic::PRIMITIVE_TOPOLOGY).then_some(state.topology);
                fixed.restart = is_static(Dynamic::PRIMITIVE_RESTART_ENABLE)
                    .then_some(state.primitive_restart_enable != 0);
            }
            if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
                if stages.contains(vk::ShaderStageFlags::TESSELLATION_CONTROL)
                    && is_static(Dynamic::PATCH_CONTROL_POINTS_EXT)
                {
                    fixed.patch_points = info
                        .p_tessellation_state
                        .as_ref()
                        .map(|state| state.patch_control_points);
                }
                if let Some(state) = info.p_rasterization_state.as_ref() {
                    fixed.discards = is_static(Dynamic::RASTERIZER_DISCARD_ENABLE)
                        .then_some(state.rasterizer_discard_enable != 0);
                    fixed.cull = is_static(Dynamic::CULL_MODE).then_some(state.cull_mode);
                    fixed.front_face = is_static(Dynamic::FRONT_FACE).then_some(state.front_face);
                }
                if fixed.discards != Some(true)
                    && let Some(state) = info.p_viewport_state.as_ref()
                {
                    if is_static(Dynamic::VIEWPORT) && is_static(Dynamic::VIEWPORT_WITH_COUNT) {
                        fixed.viewport = array(state.p_viewports, state.viewport_count)
                            .first()
                            .copied();
                    }
                    if is_static(Dynamic::SCISSOR) && is_static(Dynamic::SCISSOR_WITH_COUNT) {
                        fixed.scissor = array(state.p_scissors, state.scissor_count)
                            .first()
                            .copied();
                    }
                }
            }
            if parts.contains(Parts::FRAGMENT_SHADER)
                && has_depth
                && fixed.discards != Some(true)
                && let Some(state) = info.p_depth_stencil_state.as_ref()
            {
                fixed.take_tests(state, is_static);
            }
        }
        fixed
    }

    fn take_tests(
        &mut self,
        state: &vk::PipelineDepthStencilStateCreateInfo<'_>,
        is_static: impl Fn(Dynamic) -> bool,
    ) {
        self.depth_test =
            is_static(Dynamic::DEPTH_TEST_ENABLE).then_some(state.depth_test_enable != 0);
        self.depth_write =
            is_static(Dynamic::DEPTH_WRITE_ENABLE).then_some(state.depth_write_enable != 0);
        self.depth_compare = is_static(Dynamic::DEPTH_COMPARE_OP).then_some(state.depth_compare_op);
        self.stencil_test =
            is_static(Dynamic::STENCIL_TEST_ENABLE).then_some(state.stencil_test_enable != 0);
        self.stencil = [state.front, state.back].map(|face| Stencil {
            ops: is_static(Dynamic::STENCIL_OP).then_some((
                [face.fail_op, face.pass_op, face.depth_fail_op],
                face.compare_op,
            )),
            numbers: [
                (Dynamic::STENCIL_COMPARE_MASK, face.compare_mask),
                (Dynamic::STENCIL_WRITE_MASK, face.write_mask),
                (Dynamic::STENCIL_REFERENCE, face.reference),
            ]
            .map(|(state, number)| is_static(state).then_some(number)),
        });
    }

    pub fn faces(&mut self, faces: vk::StencilFaceFlags) -> impl Iterator<Item = &mut Stencil> {
        let named = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]
            .map(|face| faces.contains(face));
        self.stencil
            .iter_mut()
            .zip(named)
            .filter_map(|(face, is_named)| is_named.then_some(face))
    }
}
