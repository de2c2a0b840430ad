//! The compute workloads. Each gives its timing and its output.

use anyhow::Result;
use ash::vk;

use crate::{
    Timing,
    gpu::{Buffer, Gpu, noise},
    pipelines::Layout,
    timed,
};

/// Two operands and a zeroed result, bound as a set.
struct Operands<'g> {
    gpu: &'g Gpu,
    layout: Layout<'g>,
    buffers: [Buffer; 3],
    set: vk::DescriptorSet,
}

impl<'g> Operands<'g> {
    fn new(gpu: &'g Gpu, count: u32) -> Result<Self> {
        let (layout, values) = (Layout::new(gpu, None)?, noise(count));
        let buffers = [
            gpu.buffer(&values)?,
            gpu.buffer(&values)?,
            gpu.buffer(&vec![0u32; count as usize])?,
        ];
        Ok(Self {
            gpu,
            set: layout.set(buffers)?,
            layout,
            buffers,
        })
    }

    fn dispatch(&self, pipeline: vk::Pipeline, constants: &[u32], groups: u32) -> Result<()> {
        let (device, point) = (&self.gpu.device, vk::PipelineBindPoint::COMPUTE);
        self.gpu.run(|commands| {
            self.layout.push(commands, constants);
            // SAFETY: the pipeline and the set have this layout.
            unsafe {
                device.cmd_bind_pipeline(commands, point, pipeline);
                device.cmd_bind_descriptor_sets(
                    commands,
                    point,
                    self.layout.handle,
                    0,
                    &[self.set],
                    &[],
                );
                device.cmd_dispatch(commands, groups, groups, 1);
            }
        })
    }

    /// The first use compiles the pipeline on some drivers, so it is not timed.
    fn time_product(
        &self,
        shader: &str,
        constants: &[u32],
        size: u32,
    ) -> Result<(Timing, Vec<u8>)> {
        let pipeline = self.layout.compute(shader, 0)?;
        self.dispatch(pipeline, constants, 1)?;
        let timing = timed(|| self.dispatch(pipeline, constants, size / 8))?;
        Ok((timing, self.gpu.read(self.buffers[2])?))
    }
}

pub fn product(gpu: &Gpu, size: u32) -> Result<(Timing, Vec<u8>)> {
    Operands::new(gpu, size * size)?.time_product("product.comp", &[size], size)
}

/// `side` squared rows of 8 KiB of weights, which a transfer has written.
pub fn weights(gpu: &Gpu, side: u32) -> Result<(Timing, Vec<u8>)> {
    const ROW_BYTES: u32 = 8192;
    let mut operands = Operands::new(gpu, (side * side).max(ROW_BYTES))?;
    let weights = gpu.empty_buffer((side * side * ROW_BYTES) as usize)?;
    // SAFETY: the buffer can be a transfer's target.
    gpu.run(|commands| unsafe {
        gpu.device
            .cmd_fill_buffer(commands, weights.handle, 0, vk::WHOLE_SIZE, 0x0102_0304)
    })?;
    operands.buffers[0] = weights;
    operands.set = operands.layout.set(operands.buffers)?;
    operands.time_product("weights.comp", &[ROW_BYTES / 16], 8 * side)
}

pub fn addresses(gpu: &Gpu, size: u32, live_buffers: u32) -> Result<(Timing, Vec<u8>)> {
    let add_half = || {
        (0..live_buffers / 2)
            .try_for_each(|_| gpu.empty_buffer(256).map(|buffer| _ = gpu.address(buffer)))
    };
    add_half()?;
    let operands = Operands::new(gpu, size * size)?;
    add_half()?;
    let addresses = operands.buffers.map(|buffer| gpu.address(buffer));
    operands.time_product(
        "addresses.comp",
        &[bytemuck::cast_slice(&addresses), &[size][..]].concat(),
        size,
    )
}

pub fn pipelines(gpu: &Gpu, count: u32) -> Result<(Timing, Vec<u8>)> {
    let operands = Operands::new(gpu, 256)?;
    let first_use =
        |variant| operands.dispatch(operands.layout.compute("filter.comp", variant)?, &[32], 1);
    let timing = timed(|| (0..count).try_for_each(first_use))?;
    Ok((timing, gpu.read(operands.buffers[2])?))
}

/// Creates one kernel and runs it once.
pub fn first_use(gpu: &Gpu, shader: &str) -> Result<(Timing, Vec<u8>)> {
    let operands = Operands::new(gpu, 256)?;
    let addresses = operands.buffers.map(|buffer| gpu.address(buffer));
    let run = |shader| {
        let pipeline = operands.layout.compute(shader, 0)?;
        operands.dispatch(pipeline, bytemuck::cast_slice(&addresses), 1)
    };
    // The first of all starts the driver's compiler.
    operands
        .layout
        .compute("filter.comp", 0)
        .and_then(|pipeline| operands.dispatch(pipeline, &[1], 1))?;
    Ok((timed(|| run(shader))?, gpu.read(operands.buffers[2])?))
}
