//! The shaders that most tests run, and recording and submitting.

use ash::vk::{
    self, CommandBuffer, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage,
    GraphicsPipelineLibraryFlagsEXT as Parts, PipelineBindPoint, ShaderStageFlags as Stages,
};

use super::{Buffer, Gpu, Stage};

/// The push constant at which the shaders here reach a break.
pub const BREAKS: u32 = 13;

/// It reads two words a vertex.
pub const VERTEX: &str = "layout(location = 0) in vec2 position;
    void main() { gl_Position = vec4(position, 0, 1); gl_PointSize = 1; }";

pub const FRAGMENT: &str = "layout(push_constant) uniform Push { uint value; };
    void main() { if (value == 13) debugBreak(); }";

/// A compute shader that adds its push constant to the first word of a buffer.
pub fn kernel_source(set: u32, binding: u32) -> String {
    format!(
        "layout(push_constant) uniform Push {{ uint value; }};
        layout(set = {set}, binding = {binding}) buffer Sum {{ uint sum; }};
        void main() {{ atomicAdd(sum, value); if (value == 13) debugBreak(); }}"
    )
}

/// That shader, with all that it needs.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub stage: Stage,
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub pipeline: vk::Pipeline,
    pub set: vk::DescriptorSet,
    pub sum: Buffer,
}

impl Kernel {
    pub unsafe fn new(gpu: &Gpu) -> Self {
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let stage = gpu.stage(Stages::COMPUTE, &kernel_source(0, 0));
        let set_layout = gpu.set_layout(Default::default(), &[ty]);
        let (layout, sum) = (gpu.layout(&[set_layout]), gpu.buffer(&[0]));
        let (pipeline, set) = (
            gpu.compute(layout, stage),
            gpu.set(set_layout, ty, &sum.range(4)),
        );
        Self {
            stage,
            set_layout,
            layout,
            pipeline,
            set,
            sum,
        }
    }

    pub unsafe fn bind(&self, gpu: &Gpu, commands: CommandBuffer, value: u32) {
        gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, self.pipeline);
        gpu.cmd_bind_descriptor_sets(
            commands,
            PipelineBindPoint::COMPUTE,
            self.layout,
            0,
            &[self.set],
            &[],
        );
        gpu.push(commands, self.layout, value);
    }

    pub unsafe fn dispatch(&self, gpu: &Gpu, commands: CommandBuffer, value: u32) {
        self.bind(gpu, commands, value);
        gpu.cmd_dispatch(commands, 1, 1, 1);
    }

    /// Runs it once, and checks what it wrote.
    #[track_caller]
    pub unsafe fn run(&self, gpu: &Gpu, value: u32) {
        self.sum.words()[0] = 0;
        gpu.run(|commands| self.dispatch(gpu, commands, value));
        assert_eq!(self.sum.words(), [value]);
    }
}

/// A pipeline that draws points from binding 0, with no attachment.
#[derive(Clone, Default)]
pub struct Graphics {
    pub layout: vk::PipelineLayout,
    pub stages: Vec<Stage>,
    pub dynamic: Vec<vk::DynamicState>,
    /// Makes the binding per instance.
    pub divisor: Option<u32>,
    /// Makes it a library.
    pub parts: Parts,
    pub robust: bool,
    pub alpha_to_coverage: bool,
    pub render_pass: vk::RenderPass,
    pub allocator: Option<vk::AllocationCallbacks<'static>>,
}

const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D {
        width: 1,
        height: 1,
    },
};
const VIEWPORT: vk::Viewport = vk::Viewport {
    x: 0.0,
    y: 0.0,
    width: 1.0,
    height: 1.0,
    min_depth: 0.0,
    max_depth: 1.0,
};

impl Graphics {
    /// With [`VERTEX`] alone.
    pub unsafe fn new(gpu: &Gpu) -> Self {
        let stages = vec![gpu.stage(Stages::VERTEX, VERTEX)];
        Self {
            layout: gpu.layout(&[]),
            stages,
            ..Self::default()
        }
    }

    pub unsafe fn build(&self, gpu: &Gpu) -> vk::Pipeline {
        let input_rate = self.divisor.map_or(vk::VertexInputRate::VERTEX, |_| {
            vk::VertexInputRate::INSTANCE
        });
        let bindings = [vk::VertexInputBindingDescription {
            binding: 0,
            stride: 8,
            input_rate,
        }];
        let attributes =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32_SFLOAT)];
        let divisors = [vk::VertexInputBindingDivisorDescriptionKHR {
            binding: 0,
            divisor: self.divisor.unwrap_or(1),
        }];
        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
            .vertex_binding_divisors(&divisors);
        let mut input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        if self.divisor.is_some() {
            input = input.push_next(&mut divisors);
        }
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::POINT_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&[VIEWPORT])
            .scissors(&[AREA]);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1)
            .alpha_to_coverage_enable(self.alpha_to_coverage);
        let (depth, dynamic) = (
            Default::default(),
            vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&self.dynamic),
        );
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .layout(self.layout)
            .render_pass(self.render_pass)
            .stages(&self.stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .dynamic_state(&dynamic);
        let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(self.parts);
        if !self.parts.is_empty() {
            let flags = vk::PipelineCreateFlags::LIBRARY_KHR
                | vk::PipelineCreateFlags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT;
            info = info.flags(flags).push_next(&mut parts);
        }
        let mut robustness = vk::PipelineRobustnessCreateInfoEXT::default()
            .vertex_inputs(vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS);
        if self.robust {
            info = info.push_next(&mut robustness);
        }
        let allocator = self.allocator;
        let made = gpu.create_graphics_pipelines(Default::default(), &[info], allocator.as_ref());
        let pipeline = made.unwrap()[0];
        gpu.defer(move |gpu| gpu.destroy_pipeline(pipeline, allocator.as_ref()));
        pipeline
    }
}

impl Gpu {
    pub unsafe fn push(&self, commands: CommandBuffer, layout: vk::PipelineLayout, value: u32) {
        self.cmd_push_constants(commands, layout, Stages::ALL, 0, &value.to_ne_bytes());
    }

    /// Orders all earlier writes before all that follows.
    pub unsafe fn barrier(&self, commands: CommandBuffer) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        self.cmd_pipeline_barrier(commands, all, all, Default::default(), &[barrier], &[], &[]);
    }

    /// Binds `pipeline`, and a buffer of four vertices.
    pub unsafe fn bind_points(&self, commands: CommandBuffer, pipeline: vk::Pipeline) {
        self.cmd_bind_pipeline(commands, PipelineBindPoint::GRAPHICS, pipeline);
        self.cmd_bind_vertex_buffers(
            commands,
            0,
            &[self.name(self.buffer(&[0; 8]).handle, "corners")],
            &[0],
        );
    }

    pub unsafe fn set_viewport(&self, commands: CommandBuffer) {
        self.cmd_set_viewport_with_count(commands, &[VIEWPORT]);
        self.cmd_set_scissor_with_count(commands, &[AREA]);
    }

    pub unsafe fn rendering(
        &self,
        commands: CommandBuffer,
        flags: vk::RenderingFlags,
        draw: impl FnOnce(),
    ) {
        self.cmd_begin_rendering(
            commands,
            &vk::RenderingInfo::default()
                .flags(flags)
                .render_area(AREA)
                .layer_count(1),
        );
        draw();
        self.cmd_end_rendering(commands);
    }

    pub unsafe fn record(&self, record: impl FnOnce(CommandBuffer)) -> CommandBuffer {
        self.record_as(Level::PRIMARY, Usage::empty(), record)
    }

    pub unsafe fn record_as(
        &self,
        level: Level,
        usage: Usage,
        record: impl FnOnce(CommandBuffer),
    ) -> CommandBuffer {
        let (_, commands) = self.commands(level);
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let inherited = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let mut info = vk::CommandBufferBeginInfo::default().flags(usage);
        if level == Level::SECONDARY {
            info = info.inheritance_info(&inherited);
        }
        self.begin_command_buffer(commands, &info).unwrap();
        record(commands);
        self.end_command_buffer(commands).unwrap();
        commands
    }

    pub unsafe fn submit(&self, commands: &[CommandBuffer], fence: vk::Fence) {
        self.queue_submit(
            self.queue,
            &[vk::SubmitInfo::default().command_buffers(commands)],
            fence,
        )
        .unwrap();
    }

    /// Submits work that waits for one value of `semaphore` and signals another after `stages`.
    pub unsafe fn submit_between(
        &self,
        commands: CommandBuffer,
        semaphore: vk::Semaphore,
        values: [u64; 2],
        stages: vk::PipelineStageFlags2,
    ) {
        let at = |value| {
            [vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
                .stage_mask(stages)]
        };
        let [wait, signal] = values.map(at);
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&wait)
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(&signal);
        self.queue_submit2(self.queue, &[info], vk::Fence::null())
            .unwrap();
    }

    pub unsafe fn signal(&self, semaphore: vk::Semaphore, value: u64) {
        self.signal_semaphore(
            &vk::SemaphoreSignalInfo::default()
                .semaphore(semaphore)
                .value(value),
        )
        .unwrap();
    }

    pub unsafe fn wait_for(&self, semaphore: vk::Semaphore, value: u64) {
        self.wait_semaphores(
            &vk::SemaphoreWaitInfo::default()
                .semaphores(&[semaphore])
                .values(&[value]),
            u64::MAX,
        )
        .unwrap();
    }

    pub unsafe fn finish(&self, commands: &[CommandBuffer]) {
        let fence = self.fence();
        self.submit(commands, fence);
        self.wait_for_fences(&[fence], true, u64::MAX).unwrap();
    }

    pub unsafe fn run(&self, record: impl FnOnce(CommandBuffer)) {
        self.finish(&[self.record(record)]);
    }

    /// Runs one render pass.
    pub unsafe fn draw(&self, draw: impl FnOnce(CommandBuffer)) {
        self.run(|commands| self.rendering(commands, Default::default(), || draw(commands)));
    }
}
