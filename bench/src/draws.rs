//! The graphics workloads. Each gives its timing and the picture.

use anyhow::{Result, anyhow};
use ash::vk;

use crate::{
    Timing,
    gpu::{Buffer, Gpu, noise},
    pipelines::Layout,
    textures::Table,
    timed,
};

const SIDE: u32 = 512;
const MESHES: usize = 16;
const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
const FRAMES: u32 = 5;

struct Scene<'g> {
    gpu: &'g Gpu,
    layout: Layout<'g>,
    pipeline: vk::Pipeline,
    image: vk::Image,
    view: vk::ImageView,
    depth: Option<vk::ImageView>,
    /// Set 1, if the shaders have one.
    table: Option<vk::DescriptorSet>,
    indices: Buffer,
    /// Small quads, each with its own vertex buffer and set.
    meshes: Vec<(Buffer, vk::DescriptorSet)>,
}

impl<'g> Scene<'g> {
    /// The scene after one draw, which compiles the pipeline on some drivers.
    fn new(gpu: &'g Gpu, fragment: &str) -> Result<Self> {
        Self::with(gpu, fragment, None, None)
    }

    fn with(
        gpu: &'g Gpu,
        fragment: &str,
        table: Option<&Table<'_>>,
        depth: Option<vk::ImageView>,
    ) -> Result<Self> {
        let (layout, data) = (
            Layout::new(gpu, table.map(|table| table.layout))?,
            gpu.buffer(&noise(512))?,
        );
        let image = gpu.image(SIDE, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
        let mesh = |number: usize| {
            let (low, high) = (number as f32 / 20.0, number as f32 / 20.0 + 0.01);
            Ok((
                gpu.buffer(&[low, low, high, low, low, high, high, high])?,
                layout.set([data; 3])?,
            ))
        };
        let meshes = (0..MESHES).map(mesh).collect::<Result<_>>()?;
        let (pipeline, indices) = (
            layout.graphics(fragment, SIDE, depth.is_some())?,
            gpu.buffer(&[0u16, 1, 2, 2, 1, 3])?,
        );
        let scene = Self {
            gpu,
            layout,
            pipeline,
            image,
            view: gpu.view(image)?,
            depth,
            table: table.map(|table| table.set),
            indices,
            meshes,
        };
        gpu.run(|commands| scene.small_draws(commands, 1))?;
        Ok(scene)
    }

    fn pass(&self, commands: vk::CommandBuffer, draws: impl FnOnce()) {
        let device = &self.gpu.device;
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let far = vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue {
                depth: 1.0,
                stencil: 0,
            },
        };
        let depth = attachments[0]
            .image_view(self.depth.unwrap_or_default())
            .clear_value(far);
        let area = vk::Extent2D {
            width: SIDE,
            height: SIDE,
        }
        .into();
        self.layout.push(commands, &[8]);
        // SAFETY: the command buffer is recording, and the view is in the general layout.
        unsafe {
            device.cmd_begin_rendering(
                commands,
                &vk::RenderingInfo::default()
                    .render_area(area)
                    .layer_count(1)
                    .color_attachments(&attachments)
                    .depth_attachment(&depth),
            );
            device.cmd_bind_pipeline(commands, GRAPHICS, self.pipeline);
            device.cmd_bind_index_buffer(commands, self.indices.handle, 0, vk::IndexType::UINT16);
            if let Some(table) = self.table {
                device.cmd_bind_descriptor_sets(
                    commands,
                    GRAPHICS,
                    self.layout.handle,
                    1,
                    &[table],
                    &[],
                );
            }
            draws();
            device.cmd_end_rendering(commands);
        }
    }

    fn bind(&self, commands: vk::CommandBuffer, (vertices, set): (Buffer, vk::DescriptorSet)) {
        // SAFETY: the command buffer is recording, and the set has this layout.
        unsafe {
            self.gpu
                .device
                .cmd_bind_vertex_buffers(commands, 0, &[vertices.handle], &[0]);
            self.gpu.device.cmd_bind_descriptor_sets(
                commands,
                GRAPHICS,
                self.layout.handle,
                0,
                &[set],
                &[],
            );
        }
    }

    fn small_draws(&self, commands: vk::CommandBuffer, count: u32) {
        self.pass(commands, || {
            for &mesh in self.meshes.iter().cycle().take(count as usize) {
                self.bind(commands, mesh);
                // SAFETY: everything that the draw reads is bound and large enough.
                unsafe { self.gpu.device.cmd_draw_indexed(commands, 6, 1, 0, 0, 0) };
            }
        });
    }

    /// Times one draw of the triangles in `positions`.
    fn time_draw(&self, positions: &[f32]) -> Result<(Timing, Vec<u8>)> {
        let mesh = (self.gpu.buffer(positions)?, self.meshes[0].1);
        let draw = |commands| {
            self.pass(commands, || {
                self.bind(commands, mesh);
                // SAFETY: the buffer holds this many vertices.
                unsafe {
                    self.gpu
                        .device
                        .cmd_draw(commands, positions.len() as u32 / 2, 1, 0, 0)
                };
            });
        };
        Ok((timed(|| self.gpu.run(draw))?, self.picture()?))
    }

    fn picture(&self) -> Result<Vec<u8>> {
        let pixels = self.gpu.empty_buffer((4 * SIDE * SIDE) as usize)?;
        let layer = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(1);
        let region = [vk::BufferImageCopy::default()
            .image_subresource(layer)
            .image_extent(vk::Extent3D {
                width: SIDE,
                height: SIDE,
                depth: 1,
            })];
        // SAFETY: the buffer holds the whole image, which is in the general layout.
        self.gpu.run(|commands| unsafe {
            self.gpu.device.cmd_copy_image_to_buffer(
                commands,
                self.image,
                vk::ImageLayout::GENERAL,
                pixels.handle,
                &region,
            );
        })?;
        self.gpu.read(pixels)
    }
}

/// Records `count` draws on each thread: once, or `again` and again as frames do.
pub fn record(gpu: &Gpu, count: u32, threads: usize, again: bool) -> Result<(Timing, Vec<u8>)> {
    let scene = &Scene::new(gpu, "plain.frag")?;
    let buffers = (0..threads)
        .map(|_| gpu.commands())
        .collect::<Result<Vec<_>>>()?;
    let frames = |frames: u32| {
        let record = move |commands| {
            (0..frames)
                .try_for_each(|_| gpu.record(commands, || scene.small_draws(commands, count)))
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = buffers[1..]
                .iter()
                .map(|&commands| scope.spawn(move || record(commands)))
                .collect();
            record(buffers[0])?;
            others
                .into_iter()
                .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread failed"))?)
        })
    };
    if again {
        frames(1)?;
    }
    let timing = timed(|| frames(if again { FRAMES } else { 1 }))?;
    gpu.submit_and_wait(&buffers)?;
    Ok((timing, scene.picture()?))
}

pub fn submit(gpu: &Gpu, count: u32) -> Result<(Timing, Vec<u8>)> {
    let scene = Scene::new(gpu, "plain.frag")?;
    Ok((
        timed(|| gpu.run(|commands| scene.small_draws(commands, count)))?,
        scene.picture()?,
    ))
}

/// Frames of `draws` draws, each with a texture of its own from a table in which 100 are rewritten.
pub fn bindless(gpu: &Gpu, textures: u32, draws: u32) -> Result<(Timing, Vec<u8>)> {
    let (table, commands) = (Table::new(gpu, textures)?, gpu.commands()?);
    let scene = Scene::with(gpu, "bindless.frag", Some(&table), None)?;
    let scattered = |number: u32| number.wrapping_mul(7919) % textures;
    let frame = |frame: u32| {
        (100 * frame..100 * (frame + 1))
            .for_each(|number| table.write(scattered(number), number + 1));
        gpu.record(commands, || {
            scene.pass(commands, || {
                scene.bind(commands, scene.meshes[0]);
                for number in 0..draws {
                    scene.layout.push(commands, &[scattered(number)]);
                    // SAFETY: everything that the draw reads is bound and large enough.
                    unsafe { gpu.device.cmd_draw_indexed(commands, 6, 1, 0, 0, 0) };
                }
            })
        })?;
        gpu.submit_and_wait(&[commands])
    };
    Ok((timed(|| (0..FRAMES).try_for_each(frame))?, scene.picture()?))
}

/// Frames of `count` indirect draws, each a command of its own.
pub fn indirect(gpu: &Gpu, count: u32) -> Result<(Timing, Vec<u8>)> {
    let (scene, commands) = (Scene::new(gpu, "plain.frag")?, gpu.commands()?);
    let arguments = gpu.buffer(&[6u32, 1, 0, 0, 0].repeat(count as usize))?;
    let frame = |_| {
        gpu.record(commands, || {
            scene.pass(commands, || {
                for (number, &mesh) in (0..count).zip(scene.meshes.iter().cycle()) {
                    scene.bind(commands, mesh);
                    // SAFETY: the arguments lie in their buffer, and name only what is bound.
                    unsafe {
                        gpu.device.cmd_draw_indexed_indirect(
                            commands,
                            arguments.handle,
                            20 * u64::from(number),
                            1,
                            0,
                        )
                    };
                }
            })
        })?;
        gpu.submit_and_wait(&[commands])
    };
    Ok((timed(|| (0..FRAMES).try_for_each(frame))?, scene.picture()?))
}

/// Triangles of about a pixel, all over the target.
pub fn vertices(gpu: &Gpu, count: u32) -> Result<(Timing, Vec<u8>)> {
    let triangle = |number: u32| {
        let (x, y) = (
            (number % 800) as f32 / 410.0 - 0.99,
            (number / 800 % 800) as f32 / 410.0 - 0.99,
        );
        [x, y, x + 0.004, y, x, y + 0.004]
    };
    Scene::new(gpu, "plain.frag")?.time_draw(&(0..count / 3).flat_map(triangle).collect::<Vec<_>>())
}

pub fn overdraw(gpu: &Gpu, layers: u32) -> Result<(Timing, Vec<u8>)> {
    Scene::new(gpu, "lights.frag")?
        .time_draw(&[-1.0, -1.0, 3.0, -1.0, -1.0, 3.0].repeat(layers as usize))
}

/// Layers at one depth, of which only the first passes the test.
pub fn hidden(gpu: &Gpu, layers: u32) -> Result<(Timing, Vec<u8>)> {
    Scene::with(gpu, "hidden.frag", None, Some(gpu.depth_view(SIDE)?))?
        .time_draw(&[-1.0, -1.0, 0.0, -1.0, -1.0, 0.0].repeat(layers as usize))
}
