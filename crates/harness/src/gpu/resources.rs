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
    pub(super) images: Vec<GpuImage<'a>>,
    pub(super) structures: Vec<vk::AccelerationStructureKHR>,
}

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
        let sizes: Vec<_> = objects
            .buffers
            .iter()
            .map(|buffer| buffer.data.size as u64)
            .collect();
        let mut buffers = scope.buffers(&sizes, PADDING, usage, Reader::Device)?;
        let addresses: Vec<_> = buffers.iter().map(|buffer| buffer.address).collect();
        let address_of = |id: BufferId| addresses[id.0];
        for (buffer, spec) in buffers.iter_mut().zip(&objects.buffers) {
            device.name(buffer.handle(), &spec.name)?;
            spec.data.write(buffer.bytes_mut(), &address_of);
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
            names: objects
                .buffers
                .iter()
                .map(|spec| spec.name.as_str())
                .collect(),
            images,
            structures: structures.collect::<Result<_>>()?,
        })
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
