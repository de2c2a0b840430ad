//! Records a step's draw, dispatch or trace.

use ash::vk;

use super::Resources;
use super::rays::Tables;
use super::vertices::VertexState;
use crate::scenario::{Action, Draw, Grid, Indirect, Launch, Vertices};

pub(super) struct StepCommands<'a> {
    pub resources: &'a Resources<'a>,
    pub commands: vk::CommandBuffer,
    pub vertices: &'a VertexState,
    pub tables: &'a Tables,
}

impl StepCommands<'_> {
    /// # Safety
    /// The command buffer is recording, with the step's pipeline and sets bound, and inside its
    /// render pass if it draws.
    pub unsafe fn record(&self, action: &Action) {
        // SAFETY: all that the action needs is bound.
        unsafe {
            match action {
                Action::Draw(draw) => {
                    self.bind_buffers(draw);

                    self.draw(draw);
                }
                &Action::Launch(launch, grid) => self.launch(launch, grid),
            }
        }
    }

    unsafe fn bind_buffers(&self, draw: &Draw) {
        let (device, commands) = (self.resources.device, self.commands);
        for (description, &(buffer, offset, size)) in
            self.vertices.bindings.iter().zip(&self.vertices.ranges)
        {
            // SAFETY: as for `record`. The range was checked against the buffer.
            unsafe {
                device.cmd_bind_vertex_buffers2(
                    commands,
                    description.binding,
                    &[buffer],
                    &[offset],
                    Some(&[size]),
                    None,
                )
            };
        }
        if let Some(checking) = &device.checking {
            for &(binding, stride) in &self.vertices.zeroed_strides {
                // SAFETY: as for `record`.
                unsafe { checking.checker.assume_stride(commands, binding, stride) };
            }
        }
        if let Some(indices) = draw.indices {
            let ty = match indices.width {
                1 => vk::IndexType::UINT8_KHR,
                2 => vk::IndexType::UINT16,
                _ => vk::IndexType::UINT32,
            };
            // SAFETY: as above.
            unsafe {
                device.cmd_bind_index_buffer(
                    commands,
                    self.resources.handle(indices.range.buffer),
                    indices.range.offset,
                    ty,
                )
            };
        }
    }

    unsafe fn draw(&self, draw: &Draw) {
        let (device, commands, indexed) =
            (self.resources.device, self.commands, draw.indices.is_some());
        // SAFETY: as for `record`. Each range was checked against its buffer.
        unsafe {
            match draw.vertices {
                Vertices::Direct(all) if indexed => {
                    device.cmd_draw_indexed(
                        commands,
                        all.index_count,
                        all.instance_count,
                        all.first_index,
                        all.vertex_offset,
                        all.first_instance,
                    );
                }
                Vertices::Direct(all) => device.cmd_draw(
                    commands,
                    all.index_count,
                    all.instance_count,
                    all.first_index,
                    all.first_instance,
                ),
                Vertices::Indirect(Indirect {
                    range,
                    draw_count,
                    stride,
                    count_buffer: None,
                }) => {
                    let command = if indexed {
                        ash::Device::cmd_draw_indexed_indirect
                    } else {
                        ash::Device::cmd_draw_indirect
                    };
                    command(
                        device,
                        commands,
                        self.resources.handle(range.buffer),
                        range.offset,
                        draw_count,
                        stride,
                    );
                }
                Vertices::Indirect(Indirect {
                    range,
                    draw_count,
                    stride,
                    count_buffer: Some(count),
                }) => {
                    let command = if indexed {
                        ash::Device::cmd_draw_indexed_indirect_count
                    } else {
                        ash::Device::cmd_draw_indirect_count
                    };
                    let [buffer, count_buffer] =
                        [range, count].map(|range| self.resources.handle(range.buffer));
                    command(
                        device,
                        commands,
                        buffer,
                        range.offset,
                        count_buffer,
                        count.offset,
                        draw_count,
                        stride,
                    );
                }
            }
        }
    }

    unsafe fn launch(&self, launch: Launch, grid: Grid) {
        let (resources, device, commands) = (self.resources, self.resources.device, self.commands);
        let mesh = || device.extension(ash::ext::mesh_shader::Device::new);
        let rays = || device.extension(ash::khr::ray_tracing_pipeline::Device::new);
        let [generation, miss, hit, callable] = self.tables;
        // SAFETY: as for `record`. The pipeline's stages made the plan enable their extension.
        unsafe {
            match (launch, grid) {
                (Launch::Dispatch, Grid::Direct([x, y, z])) => {
                    device.cmd_dispatch(commands, x, y, z)
                }
                (Launch::Mesh, Grid::Direct([x, y, z])) => {
                    mesh().cmd_draw_mesh_tasks(commands, x, y, z)
                }
                (Launch::Rays, Grid::Direct([x, y, z])) => {
                    rays().cmd_trace_rays(commands, generation, miss, hit, callable, x, y, z)
                }
                (Launch::Dispatch, Grid::Indirect(range)) => device.cmd_dispatch_indirect(
                    commands,
                    resources.handle(range.buffer),
                    range.offset,
                ),
                (Launch::Mesh, Grid::Indirect(range)) => mesh().cmd_draw_mesh_tasks_indirect(
                    commands,
                    resources.handle(range.buffer),
                    range.offset,
                    1,
                    12,
                ),
                (Launch::Rays, Grid::Indirect(range)) => {
                    let address = resources.address(range.buffer) + range.offset;
                    rays().cmd_trace_rays_indirect(
                        commands, generation, miss, hit, callable, address,
                    );
                }
            }
        }
    }
}
