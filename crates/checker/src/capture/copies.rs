//! Copies of buffers and images in memory that the host can read.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk::{
    self, AccessFlags as Access, Handle, ImageAspectFlags as Aspects, ImageLayout as Layout,
    PipelineStageFlags as Stages,
};
use rustc_hash::FxHashMap;
use spv_instrument_report::{Format, Memory};
use spv_instrument_runtime::Scratch;

use crate::state::{Details, Image, Lease, Object, Place, State, View};

const TOO_LARGE: &str = "the copies of pending commands pass --capture-bytes; raise that, or narrow the capture with --only";
const NO_SOURCE: &str = "no transfer can read it";

/// A copy, or why there is none.
pub type Outcome = Result<Arc<Copy>, &'static str>;

pub struct Copy {
    source: Source,
    memory: Scratch,
    bytes: u64,
    is_recorded: AtomicBool,
    total: Arc<AtomicU64>,
    _leases: Vec<Arc<Lease>>,
}

enum Source {
    Buffer(vk::Buffer, Range<u64>),
    /// With where each level starts in the copy.
    Image(
        vk::Image,
        Layout,
        vk::ImageSubresourceRange,
        Vec<(vk::BufferImageCopy, u64)>,
    ),
}

/// What a view shows, as an image of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub format: Format,
    pub size: [u32; 3],
    pub aspect: Aspects,
    /// The first and the count of each.
    pub levels: (u32, u32),
    pub layers: (u32, u32),
}

/// The copies that are made at one place in a command buffer.
#[derive(Default)]
pub struct Copies {
    buffers: FxHashMap<u64, Vec<Arc<Copy>>>,
    images: FxHashMap<(u64, Shape), Outcome>,
    /// Those that are still to be recorded.
    pub waiting: Vec<Arc<Copy>>,
}

impl Shape {
    pub fn of(view: &View, image: &Image) -> Self {
        let range = view.subresources;
        let format = match range.aspect_mask {
            Aspects::STENCIL => Format(vk::Format::R8_UINT.as_raw() as u32),
            _ => view.format,
        };
        let span = |first: u32, count: u32, total: u32| {
            (first, count.min(total.saturating_sub(first)).max(1))
        };
        Self {
            format,
            size: image.level_size(range.base_mip_level, range.aspect_mask),
            aspect: range.aspect_mask,
            levels: span(range.base_mip_level, range.level_count, image.levels),
            layers: span(range.base_array_layer, range.layer_count, image.layers),
        }
    }
}

impl Copies {
    pub fn buffer(&mut self, state: &State, buffer: &Arc<Object>, range: Range<u64>) -> Outcome {
        let (handle, known) = (
            vk::Buffer::from_raw(buffer.handle),
            self.buffers.entry(buffer.serial).or_default(),
        );
        if let Some(copy) = known.iter().rev().take(16).find(|copy| copy.holds(&range)) {
            return Ok(Arc::clone(copy));
        }
        let (.., size) = state
            .buffers
            .copyable(Place::Buffer(handle, 0))
            .ok_or(NO_SOURCE)?;
        let range = range.start..range.end.min(size);
        let copy = Copy::new(
            state,
            buffer,
            range.end.saturating_sub(range.start),
            Source::Buffer(handle, range),
        )?;
        known.push(Arc::clone(&copy));
        self.waiting.push(Arc::clone(&copy));
        Ok(copy)
    }

    /// The image is in `layout` wherever these copies are recorded.
    pub fn image(
        &mut self,
        state: &State,
        image: &Arc<Object>,
        shape: Shape,
        layout: Layout,
    ) -> Outcome {
        let copy = || {
            Copy::of_image(state, image, shape, layout)
                .inspect(|copy| self.waiting.push(Arc::clone(copy)))
        };
        self.images
            .entry((image.serial, shape))
            .or_insert_with(copy)
            .clone()
    }

    /// A copy that has been made of all of `range`.
    pub fn find(&self, buffer: &Object, range: &Range<u64>) -> Option<Arc<Copy>> {
        self.buffers
            .get(&buffer.serial)?
            .iter()
            .find(|copy| copy.holds(range))
            .cloned()
    }
}

impl Copy {
    fn new(state: &State, object: &Arc<Object>, bytes: u64, source: Source) -> Outcome {
        let leases = state
            .leases
            .take(object)
            .filter(|_| bytes > 0)
            .ok_or("it is empty, sparse or destroyed")?;
        let (total, most) = (
            Arc::clone(&state.copied_bytes),
            state.context.settings.capture_bytes.unwrap_or(0),
        );
        total
            .fetch_update(Relaxed, Relaxed, |used| {
                used.checked_add(bytes).filter(|&used| used <= most.into())
            })
            .map_err(|_| TOO_LARGE)?;
        let memory = state
            .context
            .runtime()
            .and_then(|runtime| runtime.large_scratch(bytes.div_ceil(4) as usize, 0).ok());
        let memory = memory
            .ok_or("there is no memory for a copy")
            .inspect_err(|_| _ = total.fetch_sub(bytes, Relaxed))?;
        Ok(Arc::new(Self {
            source,
            memory,
            bytes,
            is_recorded: AtomicBool::new(false),
            total,
            _leases: leases,
        }))
    }

    fn of_image(state: &State, object: &Arc<Object>, shape: Shape, layout: Layout) -> Outcome {
        let Details::Image(image) = object.details else {
            return Err(NO_SOURCE);
        };
        let own = image
            .plane(shape.aspect)
            .map_or(image.format(), |(format, _)| format)
            .block();
        let (block_bytes, [across, down]) = match shape.aspect {
            Aspects::STENCIL => (1, [1, 1]),
            Aspects::DEPTH => (
                if image
                    .format()
                    .name()
                    .is_some_and(|name| name.starts_with("D16"))
                {
                    2
                } else {
                    4
                },
                [1, 1],
            ),
            _ => own
                .filter(|_| own == shape.format.block())
                .ok_or("its view converts it to another kind of format")?,
        };
        if image.samples > 1 {
            return Err("it is multisampled");
        } else if !image.usage.contains(vk::ImageUsageFlags::TRANSFER_SRC)
            || shape.aspect.as_raw().count_ones() != 1
            || layout == Layout::UNDEFINED
        {
            return Err(NO_SOURCE);
        }
        // Each level starts at a multiple of its block's bytes and of 4, wherever the copy lies.
        let (mut levels, mut end) = (Vec::new(), 0);
        for level in (shape.levels.0..).take(shape.levels.1 as usize) {
            let [width, height, depth] = image.level_size(level, shape.aspect);
            let layers = vk::ImageSubresourceLayers {
                aspect_mask: shape.aspect,
                mip_level: level,
                base_array_layer: shape.layers.0,
                layer_count: shape.layers.1,
            };
            let bytes = [
                width.div_ceil(across),
                height.div_ceil(down),
                depth,
                shape.layers.1,
                block_bytes,
            ]
            .into_iter()
            .fold(1, |all: u64, more| all.saturating_mul(more.into()));
            levels.push((
                vk::BufferImageCopy::default()
                    .image_subresource(layers)
                    .image_extent(vk::Extent3D {
                        width,
                        height,
                        depth,
                    }),
                bytes,
            ));
            end = bytes
                .saturating_add(end)
                .saturating_add(4 * u64::from(block_bytes));
        }
        let aspect_mask = match image.format().name() {
            Some(name) if name.starts_with('D') && name.contains("S8") => {
                Aspects::DEPTH | Aspects::STENCIL
            }
            _ if image.plane(shape.aspect).is_some() && image.is_measurable => Aspects::COLOR,
            _ => shape.aspect,
        };
        let range = vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level: shape.levels.0,
            level_count: shape.levels.1,
            base_array_layer: shape.layers.0,
            layer_count: shape.layers.1,
        };
        let mut copy = Self::new(
            state,
            object,
            end,
            Source::Image(vk::Image::from_raw(object.handle), layout, range, levels),
        )?;
        if let Some(Self {
            source: Source::Image(.., levels),
            memory,
            ..
        }) = Arc::get_mut(&mut copy)
        {
            levels
                .iter_mut()
                .fold(memory.place().1, |start, (level, bytes)| {
                    level.buffer_offset = start.next_multiple_of(4 * u64::from(block_bytes));
                    level.buffer_offset + *bytes
                });
        }
        Ok(copy)
    }

    fn holds(&self, wanted: &Range<u64>) -> bool {
        matches!(&self.source, Source::Buffer(_, range) if range.start <= wanted.start && wanted.end <= range.end)
    }

    /// These bytes of its buffer, or with `None` all of its image. Call it once the device has made it.
    pub fn read(&self, wanted: Option<&Range<u64>>) -> Result<Vec<u8>, &'static str> {
        if !self.is_recorded.load(Relaxed) {
            return Err("its render pass ends in another command buffer");
        }
        let part = |start: u64, bytes: u64| {
            let mut words = vec![0; (start % 4 + bytes).div_ceil(4) as usize];
            self.memory.load((start / 4) as usize, &mut words);
            bytemuck::cast_slice(&words)[(start % 4) as usize..][..bytes as usize].to_vec()
        };
        match (&self.source, wanted) {
            (Source::Buffer(_, range), Some(wanted)) if self.holds(wanted) => {
                Ok(part(wanted.start - range.start, wanted.end - wanted.start))
            }
            (Source::Image(.., levels), None) => Ok(levels
                .iter()
                .flat_map(|(level, bytes)| {
                    part(level.buffer_offset - self.memory.place().1, *bytes)
                })
                .collect()),
            _ => Err("it was bound after the command was recorded"),
        }
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

/// Records `copies` between two barriers on everything.
///
/// # Safety
/// `commands` is recording, outside any render pass, and holds the copies for as long as it can run.
pub unsafe fn record(device: &ash::Device, commands: vk::CommandBuffer, copies: &[Arc<Copy>]) {
    if copies.is_empty() {
        return;
    }
    let (any, readable) = (Access::MEMORY_READ | Access::MEMORY_WRITE, |layout| {
        if layout == Layout::GENERAL {
            layout
        } else {
            Layout::TRANSFER_SRC_OPTIMAL
        }
    });
    let barrier = |images: &[vk::ImageMemoryBarrier<'_>]| {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(any | Access::HOST_READ);
        // SAFETY: the command buffer is recording, and each image is in the layout that its barrier says.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                Stages::ALL_COMMANDS,
                Stages::ALL_COMMANDS | Stages::HOST,
                Default::default(),
                &[memory],
                &[],
                images,
            )
        };
    };
    barrier(&[]);
    for copy in copies {
        let (target, dst_offset) = copy.memory.place();
        copy.is_recorded.store(true, Relaxed);
        match &copy.source {
            // SAFETY: the lease keeps the buffer, and the range lies in both.
            Source::Buffer(buffer, range) => unsafe {
                device.cmd_copy_buffer(
                    commands,
                    *buffer,
                    target,
                    &[vk::BufferCopy {
                        src_offset: range.start,
                        dst_offset,
                        size: copy.bytes,
                    }],
                )
            },
            &Source::Image(image, layout, range, ref levels) => {
                // Two views can overlap, so each is moved to its layout and back on its own.
                let transition = |from, to| {
                    let (ignored, change) = (
                        vk::QUEUE_FAMILY_IGNORED,
                        vk::ImageMemoryBarrier::default()
                            .image(image)
                            .subresource_range(range)
                            .dst_access_mask(any),
                    );
                    if from != to {
                        barrier(&[change
                            .old_layout(from)
                            .new_layout(to)
                            .src_access_mask(Access::MEMORY_WRITE)
                            .src_queue_family_index(ignored)
                            .dst_queue_family_index(ignored)]);
                    }
                };
                transition(layout, readable(layout));
                // SAFETY: the lease keeps the image, and the copy has room for each level.
                unsafe {
                    device.cmd_copy_image_to_buffer(
                        commands,
                        image,
                        readable(layout),
                        target,
                        &Vec::from_iter(levels.iter().map(|(level, _)| *level)),
                    )
                };
                transition(readable(layout), layout);
            }
        }
    }
    barrier(&[]);
}
