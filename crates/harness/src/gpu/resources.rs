//! A scenario's buffers, images and acceleration structures on the device.

use ash::vk::{self, BufferUsageFlags as Usage};

use super::image::GpuImage;
use super::memory::{Buffer, Reader};
use super::{Device, Scope, structure};
use crate::error::Result;
use crate::plan::Plan;
use crate::scenario::{BufferId, BufferRange, ImageId};

/// Memory after the last buffer, so that a small overrun by an unchecked shader cannot fault.
const PADDING: u64 = 64 << 10;

pub(crate) struct Resources<'a> {
    pub(super) device: &'a Device<'a>,
    pub(super) buffers: Vec<Buffer>,
    pub(super) names: Vec<&'a str>,
    usage: Usage,
    /// The old addresses of captured buffers, in order, each with its new one.
    moves: Vec<(std::ops::Range<u64>, u64)>,
    pub(super) images: Vec<GpuImage<'a>>,
    pub(super) structures: Vec<vk::AccelerationStructureKHR>,
}

/// The bytes left free before all captured buffers together, and again after them.
const CAPTURED_ROOM: u64 = 32 << 20;

impl<'a> Resources<'a> {
    pub fn new(scope: &'a Scope<'a>, plan: &'a Plan) -> Result<Self> {
        let (device, objects) = (scope.device, &plan.scenario.objects);
        let mut usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER;
        usage |= Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        if device.adapter.support.has("bufferDeviceAddress") {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        // Captured buffers lie apart, so that an overrun of one does not land in the next.
        let captured = objects
            .buffers
            .iter()
            .filter(|buffer| buffer.old_address.is_some());
        let room = (CAPTURED_ROOM / captured.count().max(1) as u64).min(CAPTURED_ROOM / 8);
        let sizes: Vec<_> = objects
            .buffers
            .iter()
            .map(|buffer| {
                (
                    buffer.data.size as u64,
                    buffer.old_address.map_or(0, |_| room),
                )
            })
            .collect();
        let mut buffers = scope.buffers(&sizes, PADDING, usage, Reader::Device)?;
        let addresses: Vec<_> = buffers.iter().map(|buffer| buffer.address).collect();
        let address_of = |id: BufferId| addresses[id.0];
        let moved = objects
            .buffers
            .iter()
            .zip(&addresses)
            .filter_map(|(spec, &new)| {
                spec.old_address
                    .map(|old| (old..old.saturating_add(spec.data.size as u64), new))
            });
        let mut moves = Vec::from_iter(moved);
        moves.sort_by_key(|(old, _)| old.start);
        for (buffer, spec) in buffers.iter_mut().zip(&objects.buffers) {
            device.name(buffer.handle(), &spec.name)?;
            spec.data.write(buffer.bytes_mut(), &address_of);
            relocate(&moves, buffer.bytes_mut());
            if !spec.is_uninitialized {
                device.assume_written(buffer.handle());
            }
        }
        let mut images = Vec::new();
        for (spec, &usage) in objects.images.iter().zip(&plan.image_usage) {
            let image = GpuImage::new(scope, spec, usage)?;
            image.fill(device, &address_of)?;
            images.push(image);
        }
        let structures = objects
            .structures
            .iter()
            .map(|spec| structure::build(scope, spec));
        Ok(Self {
            device,
            buffers,
            usage,
            moves,
            names: objects
                .buffers
                .iter()
                .map(|spec| spec.name.as_str())
                .collect(),
            images,
            structures: structures.collect::<Result<_>>()?,
        })
    }

    /// Another buffer of the same name that reaches as far as `range`, and lives as long as `scope`.
    pub(super) fn stand_in(&self, scope: &Scope<'_>, range: BufferRange) -> Result<vk::Buffer> {
        let handle = scope
            .buffer(range.offset + range.size, 0, self.usage, Reader::Device)?
            .handle();
        self.device.name(handle, self.names[range.buffer.0])?;
        Ok(handle)
    }

    pub(super) fn relocate(&self, bytes: &mut [u8]) {
        relocate(&self.moves, bytes);
    }

    pub(super) fn handle(&self, buffer: BufferId) -> vk::Buffer {
        self.buffers[buffer.0].handle()
    }

    pub fn address(&self, buffer: BufferId) -> u64 {
        self.buffers[buffer.0].address
    }

    pub fn contents(&self, buffer: BufferId) -> &[u8] {
        self.buffers[buffer.0].bytes()
    }

    pub fn bytes(&self, range: BufferRange) -> &[u8] {
        &self.contents(range.buffer)[range.offset as usize..][..range.size as usize]
    }

    /// The texels of one level and layer of an image with one sample.
    pub fn texels(&self, image: ImageId, level: u32, layer: u32) -> Result<Vec<u8>> {
        self.images[image.0].read(self.device, level, layer)
    }
}

/// Makes each 64-bit value that points into a captured buffer, or just past it, point at its new place.
fn relocate(moves: &[(std::ops::Range<u64>, u64)], bytes: &mut [u8]) {
    let mut offset = 0;
    while let Some(value) = bytes
        .get_mut(offset..)
        .and_then(<[u8]>::first_chunk_mut)
        .filter(|_| !moves.is_empty())
    {
        let old = u64::from_le_bytes(*value);
        let holder = moves[..moves.partition_point(|(range, _)| range.start <= old)]
            .last()
            .filter(|(range, _)| old <= range.end);
        if let Some((range, new)) = holder {
            *value = (new + (old - range.start)).to_le_bytes();
        }
        offset += if holder.is_some() { 8 } else { 4 };
    }
}
